#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

struct CommandLine {
  // What to print instead of starting, for --help and --version.
  std::optional<std::string> answer{};
  std::optional<std::string> defaults_file{};
  std::optional<std::string> settings_file{};
  // From the flags, then from --set.
  std::vector<Assignment> assignments{};

  // With any of the first three, batond does that job instead of running a node.
  bool only_checks = false;
  std::optional<std::string> export_file{};
  std::vector<std::string> recovery_paths{};
  std::vector<std::int32_t> lost_nodes{};
};

Result<CommandLine> parse_command_line(int argc, const char* const* argv);

}  // namespace baton::broker
