#pragma once

#include <memory>

#include "client/consumer/context.h"
#include "client/consumer/membership.h"

namespace baton::client {

// Works off the commit queue, and adds the periodic commits to it.
//
// Only one request is under way at a time, so a late commit never overwrites a newer one. The commits that
// gather meanwhile share the next request.
class Committer {
 public:
  // `membership` is null while the consumer has no subscription.
  Committer(Context& context, const std::unique_ptr<Membership>& membership);

  void advance();

 private:
  struct Round;

  void schedule_periodic_commit();
  void queue_periodic_commit();
  bool is_for_membership(const Commit& commit) const;
  void hand_over();
  void send();
  void on_refused(const Round& round, Failure failure);
  void settle_first(Status outcome);

  Context& context_;
  const std::unique_ptr<Membership>& membership_;
  Backoff backoff_;
  // The request under way, or the pause before a retry.
  Pending call_;
  Pending timer_;
  // The commit that the membership is delivering.
  CommitPtr release_;
};

}  // namespace baton::client
