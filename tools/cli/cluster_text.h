#pragma once

#include <baton/cluster.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/cli/reports.h"

// What `baton cluster` prints for people.
namespace baton::cli {

// Printable lines that each end in a newline.
std::string to_text(const ClusterStatus& status);
std::string to_text(const PlanReport& report);

// As in "12 of 40 partitions moved", with what may be holding up the rest.
std::string progress_text(const ClusterStatus& status, std::int64_t total);

// A count of bytes, such as "4096" or "50M". K, M and G, also as KiB and so on, are powers of 1024.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

}  // namespace baton::cli
