#pragma once

#include <filesystem>

#include "tools/cli/connection.h"

namespace baton::cli {

struct DumpOptions {
  std::filesystem::path file;
  bool batches_only = false;
};

// Prints a segment file, without a broker. Prints all that it can reach before it fails on damage.
void dump(const GlobalOptions& global, const DumpOptions& options);

}  // namespace baton::cli
