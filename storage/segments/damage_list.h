#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/ids.h"

namespace baton::storage {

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

  std::optional<Offset> first() const {
    return ends_.empty() ? std::nullopt : std::optional(ends_.begin()->first);
  }

  // What a recovery point stores, in order.
  static auto fields(auto& self) { return std::tie(self.ends_); }

 private:
  // By first offset. The ranges may overlap.
  std::map<Offset, Offset> ends_;
};

}  // namespace baton::storage
