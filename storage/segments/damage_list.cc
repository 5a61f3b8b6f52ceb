#include "storage/segments/damage_list.h"

#include <algorithm>
#include <utility>

namespace baton::storage {

bool DamageList::add(Offset first, Offset end) {
  if (end <= first) return false;
  Offset& known_end = ends_[first];
  if (known_end >= end) return false;
  known_end = end;
  return true;
}

bool DamageList::add(const DamageList& other) {
  bool is_news = false;
  for (const auto& [first, end] : other.ends_) is_news |= add(first, end);
  return is_news;
}

void DamageList::forget_before(Offset offset) {
  for (const auto& [first, end] : std::exchange(ends_, {})) add(std::max(first, offset), end);
}

void DamageList::forget_from(Offset offset) {
  for (const auto& [first, end] : std::exchange(ends_, {})) add(first, std::min(end, offset));
}

std::optional<Offset> DamageList::first() const {
  return ends_.empty() ? std::nullopt : std::optional(ends_.begin()->first);
}

}  // namespace baton::storage
