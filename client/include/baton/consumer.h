#pragma once

#include <baton/consumer_options.h>
#include <baton/error.h>
#include <baton/metadata.h>
#include <baton/metrics.h>
#include <baton/record.h>
#include <baton/types.h>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace baton {

namespace client {
class ConsumerCore;
}

// Told when a group moves partitions. Any of the three may be left out.
//
// They run on the application's thread, inside poll(), unsubscribe() or close(), and may call anything on
// the consumer except those three, subscribe() and assign(). If one throws, the move still happens, without
// an automatic commit, and the exception then leaves the call that ran it.
struct RebalanceListener {
  using Callback = std::function<void(const std::vector<TopicPartition>&)>;

  // These partitions are about to go, and can still be committed. The automatic commit follows this call.
  Callback on_partitions_revoked{};
  // These partitions were added and nothing has been delivered from them: the place to seek.
  // Partitions arrive as their owners give them up, so one rebalance can mean several calls. The list is
  // empty if the member has joined and is to have none; in a classic group, after any rebalance that added
  // none.
  Callback on_partitions_assigned{};
  // These partitions may already be another member's: too late to commit.
  // Unlike in Kafka's Java client, leaving this out does not call on_partitions_revoked instead.
  Callback on_partitions_lost{};
};

// A regular expression in RE2's syntax, which must match the whole of a topic's name.
struct SubscriptionPattern {
  std::string expression;
};

// The outcome of commit_async(). `error` is null on success.
using CommitCallback = std::function<void(const Offsets& offsets, const Error* error)>;

// Reads records, as a member of a group or from partitions of the caller's choice.
//
//   baton::Consumer consumer({.brokers = {"localhost:7092"}, .group = "billing"});
//   consumer.subscribe({"orders"});
//   while (running) {
//     for (const baton::Record& record : consumer.poll(500ms)) bill(record.value());
//   }
//   consumer.close();
//
// A consumer belongs to one thread at a time: a call that overlaps another thread's throws kConcurrentUse.
// Only wakeup() and metrics() are exempt. It has no thread of its own; fetches and heartbeats run on the I/O
// threads that all clients in the process share.
//
// What cannot be retried is thrown as baton::Error. A call that waits for a broker and takes no timeout
// gives up after default.api.timeout.ms, with kTimedOut and the cause. After close(), calls throw kClosed.
class Consumer {
 public:
  static constexpr std::chrono::milliseconds kDefaultCloseTimeout = std::chrono::seconds(30);

  // Checks the options (kInvalidConfig). Does not wait for a broker.
  explicit Consumer(ConsumerOptions options = {});
  // Calls close(), and logs what that would throw. While an exception unwinds the stack, it leaves the
  // group without committing anything new or calling the listener. Unless close() comes first, what the
  // listener refers to must outlive the consumer.
  ~Consumer();
  Consumer(Consumer&& other) noexcept;
  Consumer& operator=(Consumer&& other) noexcept;

  // Shares `topics` with the rest of the group, from the next poll() on. Replaces an earlier subscription.
  // A missing topic is never created: the consumer warns once and waits for it.
  // No topics means unsubscribe(). Throws kInvalidGroupId without a group, and kIllegalState after assign()
  // or a subscription by pattern.
  void subscribe(std::vector<std::string> topics, RebalanceListener listener = {});
  // The same for every topic that matches, except internal ones. New topics are noticed within
  // metadata.max.age.ms. Throws kInvalidArgument for an invalid pattern, and kIllegalState after assign() or
  // a subscription by list.
  //
  //   consumer.subscribe(baton::SubscriptionPattern{"orders.*"});
  //
  // It is a template only so that subscribe({"orders"}) always means a list.
  template <std::same_as<SubscriptionPattern> Pattern>
  void subscribe(const Pattern& pattern, RebalanceListener listener = {}) {
    subscribe_to_pattern(pattern, std::move(listener));
  }
  // Reads exactly `partitions`, without joining a group; a group in the options only stores the offsets.
  // Partitions that were assigned already keep their positions. Throws kIllegalState after subscribe().
  void assign(std::vector<TopicPartition> partitions);
  // Gives up every partition as a rebalance would, and leaves the group. Any of the above may follow.
  void unsubscribe();

  // Both sorted. Under a pattern, the subscription is the topics that were last seen to match.
  std::vector<std::string> subscription() const;
  std::vector<TopicPartition> assignment() const;
  // Empty if there is no such topic.
  std::vector<PartitionInfo> partitions_for(const std::string& topic);

  // Returns up to max.poll.records records, waiting at most `timeout` for the first. Automatic commits
  // cover only what the program has finished of earlier polls, and the rest is returned again: see Records.
  //
  // While brokers are unreachable it logs a warning, keeps trying and returns nothing. It throws:
  // - kWakeup, and kIllegalState before subscribe() or assign();
  // - kNoOffset or kOffsetOutOfRange under auto.offset.reset=none, and kCorruptMessage and the like for a
  //   damaged batch, each until a seek or a pause of that partition;
  // - what the group refuses for good, such as kFencedInstanceId or kInconsistentGroupProtocol, until
  //   unsubscribe().
  Records poll(std::chrono::milliseconds timeout);

  // Commits the position of every assigned partition, which covers all that poll() has returned.
  // Throws kCommitFailed if the partitions have gone to another member, and kInvalidGroupId without a group.
  void commit_sync();
  // After subscribe(), `offsets` must be of assigned partitions (kCommitFailed).
  void commit_sync(const Offsets& offsets);
  // The same without waiting. Commits of every kind take effect in the order of the calls. `callback` runs
  // inside a later poll(), commit or close(); without one, a failure is logged.
  void commit_async(CommitCallback callback = {});
  void commit_async(const Offsets& offsets, CommitCallback callback = {});
  // The group's commits. Partitions that have none are left out.
  Offsets committed(const std::vector<TopicPartition>& partitions);
  // For committing in a producer's transaction. Ask again for each one. Throws kInvalidGroupId without a
  // group, and kIllegalState under automatic commits, which would also cover a transaction that aborts.
  ConsumerGroupMetadata group_metadata();

  // These, down to current_lag(), throw kIllegalState for a partition that is not assigned.

  // The offset from which poll() goes on. Waits for it to be looked up, if need be. While the last poll's
  // Records exist, it is the offset after them, as their loop may yet go on.
  Offset position(const TopicPartition& partition);
  // Discards whatever was prefetched.
  void seek(const TopicPartition& partition, Offset offset);
  // The offset is looked up by the next poll() or position(). No partitions means all that are assigned.
  void seek_to_beginning(const std::vector<TopicPartition>& partitions = {});
  void seek_to_end(const std::vector<TopicPartition>& partitions = {});
  // poll() returns nothing from a paused partition. The pause ends if the partition is revoked.
  void pause(const std::vector<TopicPartition>& partitions);
  void resume(const std::vector<TopicPartition>& partitions);
  std::vector<TopicPartition> paused() const;
  // How far the position is from the end as of the last fetch; nothing before the first. Does not wait.
  std::optional<std::int64_t> current_lag(const TopicPartition& partition) const;

  // These three take any partitions, assigned or not.

  std::map<TopicPartition, Offset> beginning_offsets(const std::vector<TopicPartition>& partitions);
  // The offset after the last record that isolation.level lets this consumer see.
  std::map<TopicPartition, Offset> end_offsets(const std::vector<TopicPartition>& partitions);
  // The first record stamped at or after each time. Partitions that have none are left out.
  std::map<TopicPartition, OffsetAndTimestamp> offsets_for_times(
      const std::map<TopicPartition, TimestampMs>& times);

  // Safe from any thread, also during another call and after close(), but not while the consumer is moved or
  // destroyed. Asks no broker.
  ConsumerMetrics metrics() const;

  // Makes the call that is waiting, or else the next one that could wait, throw kWakeup. Safe from any
  // thread and from a signal handler. It interrupts neither close() nor the calls of a listener's
  // on_partitions_revoked, so that a last commit is not lost.
  void wakeup() noexcept;

  // Calls on_partitions_revoked, makes the last automatic commit, waits for earlier commits and leaves the
  // group; a static member keeps its place until its session ends. Returns within `timeout`, and throws,
  // once closed, if the automatic commit failed. Does nothing the second time.
  void close(std::chrono::milliseconds timeout = kDefaultCloseTimeout);

 private:
  void subscribe_to_pattern(const SubscriptionPattern& pattern, RebalanceListener listener);
  client::ConsumerCore& core() const;

  std::unique_ptr<client::ConsumerCore> core_;
};

}  // namespace baton
