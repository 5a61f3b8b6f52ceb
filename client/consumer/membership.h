#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/consumer/context.h"

namespace baton::client {

// A consumer's place in its group, whatever the protocol.
//
// It decides what the consumer owns, and says so through SharedState: it queues moves, learns from
// is_settled() that they are done, renews owned_until, and refuses commits once the partitions are lost.
class Membership {
 public:
  explicit Membership(Context& context) : context_(context) {}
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

  // Whether the last offsets of released partitions go to the coordinator through release(), not as a commit.
  virtual bool carries_releases() const { return false; }
  // `done` may be null. It runs with the state locked, unless the partitions are lost or the next call comes
  // first.
  virtual void release(const Commit& /*commit*/, Callback<void> /*done*/) {}

  // Tells the group that the member goes; nothing else may follow. `done` runs later, without the lock.
  virtual void leave(Parting parting, Instant deadline, Callback<void> done) = 0;

 protected:
  // Fills in what a join and an attachment both say about the member.
  void introduce(auto& request, const std::string& member_id) const {
    request.set_group(options().group);
    request.set_member_id(member_id);
    if (options().group_instance_id) request.set_instance_id(*options().group_instance_id);
    request.set_client_id(options().client_id);
    request.set_session_timeout_ms(static_cast<std::int32_t>(options().session_timeout.count()));
    request.set_rebalance_timeout_ms(static_cast<std::int32_t>(options().max_poll_interval.count()));
  }

  // Signs a request that has a `member`.
  void identify(auto& request, const std::string& member_id, std::int32_t generation) const {
    auto& member = *request.mutable_member();
    member.set_member_id(member_id);
    member.set_generation(generation);
    if (options().group_instance_id) member.set_instance_id(*options().group_instance_id);
  }

  // Whether max.poll.interval.ms has run out, and the words for that.
  bool has_stalled() const;
  std::string stall_message() const;
  // The coordinator's reason for an eviction, and what to change.
  std::string explain(const Failure& eviction, bool was_member) const;
  static std::string reason_for(Parting parting);

  // Both make the consumer lose its partitions. After the second, poll() throws.
  void declare_dropped_out(const std::string& why, bool was_member);
  void declare_refused(const Failure& failure);

  Pending send_leave(const std::string& member_id, const std::string& reason, Instant deadline,
                     Callback<void> done);

  Context& context() const { return context_; }
  const ConsumerOptions& options() const { return context_.options; }
  SharedState& state() const { return context_.state; }

 private:
  void declare_lost(const Failure& why);

  Context& context_;
};

// By Kafka's classic protocol: join, sync, heartbeat and leave.
std::unique_ptr<Membership> make_classic_membership(Context& context);
// By the incremental protocol: one stream, on which the coordinator pushes grants and revocations.
std::unique_ptr<Membership> make_incremental_membership(Context& context);

}  // namespace baton::client
