#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/ids.h"

namespace baton::storage {

// From `first` to just before `end`.
struct OffsetSpan {
  Offset first = 0;
  Offset end = 0;

  friend bool operator==(const OffsetSpan&, const OffsetSpan&) = default;
};

// The ranges of offsets whose records are known to be damaged or missing.
class DamageList {
 public:
  // From `first` to just before `end`. Returns whether that is news.
  bool add(Offset first, Offset end) {
    if (end <= first) return false;
    Offset& known_end = ends_[first];
    if (known_end >= end) return false;
    known_end = end;
    return true;
  }

  bool add(const DamageList& other) {
    bool is_news = false;
    for (const auto& [first, end] : other.ends_) is_news |= add(first, end);
    return is_news;
  }

  void forget_before(Offset offset) {
    for (const auto& [first, end] : std::exchange(ends_, {})) add(std::max(first, offset), end);
  }

  void forget_from(Offset offset) {
    for (const auto& [first, end] : std::exchange(ends_, {})) add(first, std::min(end, offset));
  }

  void forget(OffsetSpan range) {
    DamageList later = *this;
    later.forget_before(range.end);
    forget_from(range.first);
    add(later);
  }

  DamageList within(OffsetSpan range) const {
    DamageList part = *this;
    part.forget_before(range.first);
    part.forget_from(range.end);
    return part;
  }

  bool empty() const { return ends_.empty(); }
  std::optional<Offset> first() const { return empty() ? std::nullopt : std::optional(ends_.begin()->first); }
  bool reaches_past(Offset offset) const {
    return std::ranges::any_of(ends_, [offset](const auto& range) { return range.second > offset; });
  }

  // In order. Those that touch or overlap are joined.
  std::vector<OffsetSpan> ranges() const {
    std::vector<OffsetSpan> joined;
    for (const auto& [first, end] : ends_) {
      if (joined.empty() || joined.back().end < first) joined.push_back({first, end});
      joined.back().end = std::max(joined.back().end, end);
    }
    return joined;
  }

  // The range that a read from `offset` meets first, even if it begins in a gap.
  std::optional<OffsetSpan> first_from(Offset offset) const {
    for (const OffsetSpan& range : ranges()) {
      if (offset < range.end) return range;
    }
    return std::nullopt;
  }

  std::optional<OffsetSpan> range_at(Offset offset) const {
    const std::optional<OffsetSpan> range = first_from(offset);
    return range && range->first <= offset ? range : std::nullopt;
  }

  friend bool operator==(const DamageList& left, const DamageList& right) {
    return left.ranges() == right.ranges();
  }

  // What a recovery point stores, in order.
  static auto fields(auto& self) { return std::tie(self.ends_); }

 private:
  // By first offset. The ranges may overlap.
  std::map<Offset, Offset> ends_;
};

}  // namespace baton::storage
