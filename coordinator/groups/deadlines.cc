#include "coordinator/groups/deadlines.h"

namespace baton::coordinator {

void Deadlines::set(const std::string& name, Instant deadline) {
  const auto known = by_name_.find(name);
  if (known == by_name_.end()) {
    if (deadline == kNever) return;
    const auto added = by_name_.try_emplace(name).first;
    added->second = by_time_.emplace(deadline, added->first);
    return;
  }
  if (known->second->first == deadline) return;
  auto node = by_time_.extract(known->second);
  if (deadline == kNever) {
    by_name_.erase(known);
    return;
  }
  node.key() = deadline;
  known->second = by_time_.insert(std::move(node));
}

std::optional<std::string> Deadlines::take_due(Instant now) {
  if (by_time_.empty() || next() > now) return std::nullopt;
  std::string name(by_time_.begin()->second);
  set(name, kNever);
  return name;
}

}  // namespace baton::coordinator
