#pragma once

#include <baton/consumer.h>

#include <deque>

#include "client/consumer/background_link.h"

namespace baton::client {

// The application's side of committing. Call with the state locked; callbacks run without the lock.
class CommitCalls {
 public:
  CommitCalls(SharedState& state, BackgroundLink& link, const Logger& log)
      : state_(state), link_(link), log_(log) {}

  // The position of every partition that has one.
  Offsets positions() const;

  // A member of a group may commit `only_assigned` partitions.
  void commit_sync(Lock& lock, const Offsets& offsets, bool only_assigned);
  void commit_async(Lock& lock, const Offsets& offsets, bool only_assigned, CommitCallback callback);
  // The outcome of a queued commit, by its deadline.
  Status wait_for(Lock& lock, const Commit& commit);

  bool has_due_callbacks() const { return !calls_.empty() && calls_.front().commit->outcome; }
  bool is_in_callback() const { return in_callback_; }
  // In the order of the commits, and never one inside another.
  void run_due_callbacks(Lock& lock);

 private:
  struct AsyncCall {
    CommitPtr commit;
    CommitCallback callback;
  };

  CommitPtr queue(Lock& lock, const Offsets& offsets, bool only_assigned);

  SharedState& state_;
  BackgroundLink& link_;
  const Logger& log_;
  std::deque<AsyncCall> calls_;
  bool in_callback_ = false;
};

}  // namespace baton::client
