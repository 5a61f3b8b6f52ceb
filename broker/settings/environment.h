#pragma once

#include <string>
#include <vector>

#include "broker/settings/node_settings.h"

namespace baton::broker {

// What the process's BATON_* variables say. BATON_NUM_PARTITIONS sets num.partitions, and so on.
struct EnvironmentSettings {
  std::vector<Assignment> assignments;
  // Variables that mean nothing to Baton. They are no error, as Kubernetes adds such names by itself.
  std::vector<std::string> unknown_variables;
};

// Fails with kInvalidConfig if two variables are names of one setting.
Result<EnvironmentSettings> read_environment_settings();

}  // namespace baton::broker
