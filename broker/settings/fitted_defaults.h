#pragma once

#include <cstdint>
#include <vector>

#include "broker/settings/node_settings.h"

namespace baton::broker {

// Lowers the defaults that would not fit into `memory_bytes`. Apply these before the user's own assignments.
std::vector<Assignment> defaults_fitted_to(std::int64_t memory_bytes);

}  // namespace baton::broker
