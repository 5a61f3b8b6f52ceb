#pragma once

#include <optional>

#include "tools/cli/connection.h"

namespace baton::cli {

struct DemoOptions {
  std::optional<int> seconds;
};

// Feeds a small topic to a group whose members come and go, until it is stopped or its time is up.
void run_demo(const GlobalOptions& global, const DemoOptions& options);

}  // namespace baton::cli
