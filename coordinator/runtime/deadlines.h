#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// At most one deadline for each name. Moving one allocates nothing.
class Deadlines {
 public:
  Deadlines() = default;
  Deadlines(const Deadlines&) = delete;
  Deadlines& operator=(const Deadlines&) = delete;

  // kNever clears the deadline.
  void set(const std::string& name, Instant deadline) {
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

  bool contains(const std::string& name) const { return by_name_.contains(name); }
  std::size_t size() const { return by_name_.size(); }
  Instant next() const { return by_time_.empty() ? kNever : by_time_.begin()->first; }
  // The name that next() belongs to. There must be one.
  std::string earliest() const { return std::string(by_time_.begin()->second); }

  // Clears the earliest deadline and returns its name, if it has come.
  std::optional<std::string> take_due(Instant now) {
    if (by_time_.empty() || next() > now) return std::nullopt;
    std::string name = earliest();
    set(name, kNever);
    return name;
  }

 private:
  // Views the keys of `by_name_`.
  using ByTime = std::multimap<Instant, std::string_view>;

  ByTime by_time_;
  std::unordered_map<std::string, ByTime::iterator> by_name_;
};

}  // namespace baton::coordinator
