#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "base/result.h"

namespace baton {

// Reads settings or secrets whole. It does not seek, so the file can be a pipe. Fails with kInvalidConfig.
struct SmallFileReader {
  Result<std::string> read(const std::string& path) const;
  Result<std::string> read(std::FILE* file, const std::string& name) const;

  std::string_view kind;  // As in "a settings file".
  std::size_t max_bytes = std::size_t{1} << 20;
};

}  // namespace baton
