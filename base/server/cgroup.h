#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace baton {

// What the process's control groups, of either version, and their parents allow it.
struct CgroupLimits {
  // `root` stands for "/".
  static CgroupLimits read(const std::filesystem::path& root = "/");

  std::optional<std::int64_t> memory_bytes{};
  std::optional<std::int64_t> cores{};  // Rounded up.
};

// The cores that the process can keep busy. At least 1.
unsigned usable_cores();

}  // namespace baton
