#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/result.h"
#include "base/text.h"

namespace baton::coordinator {

// Why the latest members to go went, so that one that calls again can be told.
class Departures {
 public:
  static constexpr std::size_t kRemembered = 1024;

  // `why` continues the sentence "member X ...".
  void add(const std::string& member_id, std::string why) {
    if (reasons_.insert_or_assign(member_id, std::move(why)).second) order_.push_back(member_id);
    if (order_.size() <= kRemembered) return;
    reasons_.erase(order_.front());
    order_.pop_front();
  }

  bool remembers(const std::string& member_id) const { return reasons_.contains(member_id); }

  std::unexpected<Failure> unknown_member(const std::string& member_id) const {
    const auto found = reasons_.find(member_id);
    return fail(ErrorCode::kUnknownMemberId, "member {} {}", quote(member_id),
                found != reasons_.end() ? found->second : "is not in the group");
  }

 private:
  std::unordered_map<std::string, std::string> reasons_;
  std::deque<std::string> order_;
};

}  // namespace baton::coordinator
