#pragma once

#include <array>
#include <cstdint>

#include "base/clock.h"
#include "base/ids.h"

namespace baton::storage {

// Where the bytes begin that were appended to a segment moments ago. They were verified on their way in, and
// have not been to the disk and back. Not thread-safe.
class RecentWrites {
 public:
  static constexpr Millis kLongestAge{200};

  void note(std::uint64_t position, TimestampMs now) {
    if (!is_within(marks_.back(), kLongestAge / 2, now)) marks_ = {marks_.back(), Mark{position, now}};
  }

  // Whether everything from `position` on is younger than kLongestAge.
  bool cover(std::uint64_t position, TimestampMs now) const {
    for (const Mark& mark : marks_) {
      if (mark.position <= position && is_within(mark, kLongestAge, now)) return true;
    }
    return false;
  }

 private:
  struct Mark {
    std::uint64_t position = 0;
    TimestampMs time = kNoTimestamp;
  };

  static bool is_within(const Mark& mark, Millis age, TimestampMs now) {
    return mark.time != kNoTimestamp && mark.time <= now && now - mark.time < age.count();
  }

  std::array<Mark, 2> marks_;
};

}  // namespace baton::storage
