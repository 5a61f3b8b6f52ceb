#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Reads a TOML file into assignments, in the file's order, each with its line. Dotted names, quoted names and
// tables all spell the same settings, and an array is a list. Fails with kInvalidConfig if the file cannot be
// read, is malformed, or gives one setting twice.
Result<std::vector<Assignment>> read_settings_file(const std::string& path);

}  // namespace baton::broker
