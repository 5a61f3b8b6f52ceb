#pragma once

#include <optional>

#include "storage/log/log.h"

// The two look-ups by timestamp. They read only the chunks that the indexes cannot rule out.
namespace baton::storage {

Result<std::optional<TimedOffset>> find_first_at_or_after(const Log& log, TimestampMs time, Offset limit);
Result<std::optional<TimedOffset>> find_max_timestamp(const Log& log, Offset limit);

}  // namespace baton::storage
