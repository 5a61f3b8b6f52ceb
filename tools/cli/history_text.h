#pragma once

#include <baton/admin.h>

#include <string>
#include <vector>

namespace baton::cli {

// What `baton group history` prints for people.
std::string history_text(const std::string& group, const std::vector<Rebalance>& history);

}  // namespace baton::cli
