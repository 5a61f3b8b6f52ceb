#include "base/server/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "base/text.h"

namespace baton {
namespace {

// The file's word at `position`. Nothing for "max", a negative number or a missing file, which all mean no
// limit.
std::optional<std::int64_t> limit_in(const std::filesystem::path& file, std::size_t position = 0) {
  std::string line;
  std::getline(std::ifstream(file), line);
  const std::vector<std::string_view> words = split_list(line, ' ');
  const std::int64_t number = position < words.size() ? parse_integer(words[position]).value_or(0) : 0;
  return number > 0 ? std::optional(number) : std::nullopt;
}

void tighten(std::optional<std::int64_t>& limit, std::optional<std::int64_t> other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

std::optional<std::int64_t> cores_of(std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
  return quota && period ? std::optional((*quota + *period - 1) / *period) : std::nullopt;
}

}  // namespace

CgroupLimits CgroupLimits::read(const std::filesystem::path& root) {
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::filesystem::path mount = root / "sys/fs/cgroup" / line.substr(first, second - first);
    // In a container the path may be the host's, and the mount's own folder the container's.
    for (std::filesystem::path group = line.substr(second + 1);; group = group.parent_path()) {
      const std::filesystem::path folder = mount / group.relative_path();
      tighten(limits.memory_bytes, limit_in(folder / "memory.max"));
      tighten(limits.memory_bytes, limit_in(folder / "memory.limit_in_bytes"));
      tighten(limits.cores, cores_of(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1)));
      tighten(limits.cores,
              cores_of(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us")));
      if (!group.has_relative_path()) break;
    }
  }
  return limits;
}

unsigned usable_cores() {
  static const auto cores = [] {
    const std::int64_t present = std::max(std::thread::hardware_concurrency(), 1U);
    return static_cast<unsigned>(std::min(present, CgroupLimits::read().cores.value_or(present)));
  }();
  return cores;
}

}  // namespace baton
