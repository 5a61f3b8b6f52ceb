#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "coordinator/api.h"
#include "coordinator/runtime/deadlines.h"

namespace baton::coordinator {

// The connection on which each member of a group was last heard, and which members have lost theirs. A client
// may have several, and close those that it does not need, so only the latest counts.
class Connections {
 public:
  void note(const ConnectionNews& news, Millis grace, Instant now) {
    if (news.event == ConnectionNews::Event::kUsed) {
      latest_[news.member_id] = news.connection;
      return graces_.set(news.member_id, kNever);
    }
    const auto latest = latest_.find(news.member_id);
    if (latest == latest_.end() || latest->second != news.connection) return;
    latest_.erase(latest);
    if (news.event == ConnectionNews::Event::kClosedByClient && grace > Millis::zero())
      graces_.set(news.member_id, now + grace);
  }

  Instant next_deadline() const { return graces_.next(); }
  // A member whose grace has run out.
  std::optional<std::string> take_overdue(Instant now) { return graces_.take_due(now); }

 private:
  std::unordered_map<std::string, Instant> latest_;
  Deadlines graces_;
};

}  // namespace baton::coordinator
