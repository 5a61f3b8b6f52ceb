#pragma once

#include <string>
#include <vector>

#include "client/net/pending.h"
#include "proto/support/clock.h"

namespace baton::v1 {
class CommitOffsetsRequest;
}  // namespace baton::v1

namespace baton::client {

// A consumer's place in its group, whatever the protocol.
//
// It decides what the consumer owns, and says so through SharedState: it queues moves, learns from
// is_settled() that they are done, renews owned_until, and refuses commits once the partitions are lost.
class Membership {
 public:
  Membership() = default;
  virtual ~Membership() = default;
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  // `topics` is sorted.
  virtual void subscribe(std::vector<std::string> topics) = 0;
  // Acts on what has changed in the shared state.
  virtual void advance() = 0;

  // Says who is committing.
  virtual void sign(v1::CommitOffsetsRequest& request) const = 0;
  // Learns from the refusal of a signed commit, and tells whether to sign it again and retry.
  virtual bool on_commit_refused(const v1::CommitOffsetsRequest& request, const Failure& failure) = 0;

  // Tells the group that the member goes; nothing else may follow. A static member keeps its place if it
  // `may_return`.
  virtual Pending leave(bool may_return, Instant deadline, Callback<void> done) = 0;
};

}  // namespace baton::client
