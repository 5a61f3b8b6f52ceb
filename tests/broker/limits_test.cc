#include <fstream>

#include "base/server/cgroup.h"
#include "broker/settings/fitted_defaults.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace baton::broker {
namespace {

CgroupLimits limits_among(const std::map<std::string, std::string>& files) {
  const test::TempDir root;
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root.path() / path).parent_path());
    std::ofstream(root.path() / path) << text << "\n";
  }
  return CgroupLimits::read(root.path());
}

TEST_CASE("The tightest limits of a cgroup and its parents count in both versions") {
  CHECK_FALSE(limits_among({}).memory_bytes);

  const CgroupLimits second = limits_among({{"proc/self/cgroup", "0::/pod/node"},
                                            {"sys/fs/cgroup/pod/memory.max", "1000"},
                                            {"sys/fs/cgroup/pod/cpu.max", "max 100000"},
                                            {"sys/fs/cgroup/pod/node/memory.max", "max"},
                                            {"sys/fs/cgroup/pod/node/cpu.max", "150000 100000"}});
  CHECK(second.memory_bytes == 1000);
  CHECK(second.cores == 2);

  const CgroupLimits first =
      limits_among({{"proc/self/cgroup", "4:memory:/docker/id\n2:cpu,cpuacct:/docker/id"},
                    {"sys/fs/cgroup/memory/memory.limit_in_bytes", "2000"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  CHECK(first.memory_bytes == 2000);
  CHECK_FALSE(first.cores);
}

TEST_CASE("Defaults shrink to fit a memory limit and never grow") {
  CHECK(defaults_fitted_to(std::numeric_limits<std::int64_t>::max()).empty());
  CHECK(test::ok(resolve_node_settings(defaults_fitted_to(256 << 20))).max_queued_bytes == 32 << 20);
  test::ok(resolve_node_settings(defaults_fitted_to(1)));
}

}  // namespace
}  // namespace baton::broker
