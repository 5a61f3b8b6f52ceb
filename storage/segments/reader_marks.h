#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"

namespace baton::storage {

// Where a segment's quickest readers are expected next, and what has been verified for them in advance. Each
// mark serves one read. Not thread-safe.
class ReaderMarks {
 public:
  static constexpr Millis kLongestAge{200};

  struct Mark {
    std::uint64_t position = 0;
    std::uint64_t verified_to = 0;
    Instant time{};
    std::uint64_t verified_from = position;  // Earlier, if batches were passed over to find the position.
  };

  void add(const Mark& mark) {
    if (marks_.size() == kMaxCount) marks_.erase(marks_.begin());
    marks_.push_back(mark);
  }

  std::optional<Mark> take(std::uint64_t position, Instant now) {
    std::erase_if(marks_, [now](const Mark& mark) { return now - mark.time > kLongestAge; });
    const auto found = std::ranges::find(marks_, position, &Mark::position);
    if (found == marks_.end()) return std::nullopt;
    const Mark taken = *found;
    marks_.erase(found);
    return taken;
  }

 private:
  static constexpr std::size_t kMaxCount = 8;

  std::vector<Mark> marks_;
};

}  // namespace baton::storage
