#include <baton/consumer.h>

#include <utility>

#include "base/text.h"
#include "client/consumer/consumer_core.h"
#include "client/consumer/group_offsets.h"
#include "client/errors.h"
#include "client/net/leaders.h"
#include "client/net/metadata_lag.h"

namespace baton {
namespace {

using client::Background;
using client::Callback;
using client::Lock;
using client::PartitionPtr;
using client::raise;
using client::value_or_raise;
using Use = client::ConsumerCore::Use;

PartitionPtr assigned(const Use& core, const TopicPartition& where) {
  PartitionPtr partition = core->state().assignment.find(where);
  if (!partition) {
    raise(ErrorCode::kIllegalState, "{} is not assigned to this consumer", printable(to_string(where)));
  }
  return partition;
}

// Changes all of the partitions, or none if one is not assigned.
template <typename Change>
void change_each(const Use& core, const std::vector<TopicPartition>& names, Change change) {
  const Lock lock = core->lock();
  std::vector<PartitionPtr> partitions;
  for (const TopicPartition& where : names) partitions.push_back(assigned(core, where));
  for (const PartitionPtr& partition : partitions) change(core->state().assignment, partition);
  core->link().nudge();
}

template <typename Seek>
void seek_each(const Use& core, const std::vector<TopicPartition>& partitions, Seek seek) {
  change_each(core, partitions, [&](auto& assignment, auto& partition) {
    core->state().open_polls.note_seek(partition->where);
    seek(assignment, partition);
  });
}

void look_up_each(const Use& core, const std::vector<TopicPartition>& partitions, client::Need need) {
  seek_each(core, partitions,
            [need](auto& assignment, auto& partition) { assignment.look_up(partition, need); });
}

// Leaves out the partitions in which nothing matches.
std::map<TopicPartition, OffsetAndTimestamp> find_offsets(const Use& core,
                                                          const std::vector<client::OffsetLookup>& lookups) {
  using Found = std::vector<Result<OffsetAndTimestamp>>;
  for (const client::OffsetLookup& lookup : lookups) value_or_raise(check_topic_name(lookup.where.topic));
  const Instant deadline = core->link().call_deadline();
  const Found found =
      value_or_raise(core->link().await<Found>([&](Background& background, Callback<Found> done) {
        return client::list_offsets(background.cluster(), lookups, core->state().options.isolation_level,
                                    deadline, std::move(done));
      }));
  std::map<TopicPartition, OffsetAndTimestamp> offsets;
  for (std::size_t index = 0; index < lookups.size(); ++index) {
    const OffsetAndTimestamp offset = value_or_raise(found[index]);
    if (offset.offset != kNoOffset) offsets.emplace(lookups[index].where, offset);
  }
  return offsets;
}

std::map<TopicPartition, Offset> find_ends(const Use& core, const std::vector<TopicPartition>& partitions,
                                           OffsetSpec end) {
  std::vector<client::OffsetLookup> lookups;
  for (const TopicPartition& where : partitions) lookups.push_back({where, end});
  std::map<TopicPartition, Offset> ends;
  for (const auto& [where, found] : find_offsets(core, lookups)) ends.emplace(where, found.offset);
  return ends;
}

}  // namespace

Consumer::Consumer(ConsumerOptions options)
    : core_(std::make_unique<client::ConsumerCore>(std::move(options))) {}
Consumer::~Consumer() {
  // A listener may use this object during the close, so the core must still be in place.
  if (core_) core_->close_quietly();
}
Consumer::Consumer(Consumer&& other) noexcept = default;

Consumer& Consumer::operator=(Consumer&& other) noexcept {
  if (this == &other) return *this;
  if (core_) core_->close_quietly();
  core_ = std::move(other.core_);
  return *this;
}

client::ConsumerCore& Consumer::core() const {
  if (!core_) raise(ErrorCode::kClosed, "the consumer was moved from");
  return *core_;
}

void Consumer::subscribe(std::vector<std::string> topics, RebalanceListener listener) {
  Use(core())->subscribe(std::move(topics), std::move(listener));
}

void Consumer::subscribe_to_pattern(const SubscriptionPattern& pattern, RebalanceListener listener) {
  Use(core())->subscribe(pattern, std::move(listener));
}

void Consumer::assign(std::vector<TopicPartition> partitions) { Use(core())->assign(std::move(partitions)); }

void Consumer::unsubscribe() { Use(core())->unsubscribe(); }

std::vector<std::string> Consumer::subscription() const {
  const Use use(core());
  const Lock lock = use->lock();
  return use->state().subscription;
}

std::vector<TopicPartition> Consumer::assignment() const {
  const Use use(core());
  const Lock lock = use->lock();
  return use->state().assignment.names();
}

std::vector<PartitionInfo> Consumer::partitions_for(const std::string& topic) {
  using client::TopicPtr;
  const Use use(core());
  value_or_raise(check_topic_name(topic));
  const Instant deadline = use->link().call_deadline();
  const Result<TopicPtr> found =
      use->link().await<TopicPtr>([&](Background& background, Callback<TopicPtr> done) {
        return client::look_up_topic(background.cluster(), topic, deadline, std::move(done));
      });
  if (!found && found.error().code == ErrorCode::kUnknownTopicOrPartition) return {};
  return value_or_raise(found)->partitions;
}

Records Consumer::poll(std::chrono::milliseconds timeout) { return Use(core())->poll(timeout); }

void Consumer::commit_sync() {
  const Use use(core());
  Lock lock = use->lock();
  use->commits().commit_sync(lock, use->commits().positions(), use->is_subscribed());
}

void Consumer::commit_sync(const Offsets& offsets) {
  const Use use(core());
  Lock lock = use->lock();
  use->commits().commit_sync(lock, offsets, use->is_subscribed());
}

void Consumer::commit_async(CommitCallback callback) {
  const Use use(core());
  Lock lock = use->lock();
  use->commits().commit_async(lock, use->commits().positions(), use->is_subscribed(), std::move(callback));
}

void Consumer::commit_async(const Offsets& offsets, CommitCallback callback) {
  const Use use(core());
  Lock lock = use->lock();
  use->commits().commit_async(lock, offsets, use->is_subscribed(), std::move(callback));
}

Offsets Consumer::committed(const std::vector<TopicPartition>& partitions) {
  using Stored = std::vector<client::StoredOffset>;
  const Use use(core());
  const std::string& group = use->state().options.group;
  if (group.empty()) raise(ErrorCode::kInvalidGroupId, "committed() needs a group.id");
  if (partitions.empty()) return {};
  for (const TopicPartition& where : partitions) value_or_raise(check_topic_name(where.topic));
  const Instant deadline = use->link().call_deadline();
  const Stored stored =
      value_or_raise(use->link().await<Stored>([&](Background& background, Callback<Stored> done) {
        return client::fetch_commits(background.cluster(), group, partitions, client::Purpose::kInspect,
                                     deadline, std::move(done));
      }));
  Offsets offsets;
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    if (stored[index].value.offset != kNoOffset) offsets.emplace(partitions[index], stored[index].value);
  }
  return offsets;
}

ConsumerGroupMetadata Consumer::group_metadata() {
  const Use use(core());
  const ConsumerOptions& options = use->state().options;
  if (options.group.empty()) raise(ErrorCode::kInvalidGroupId, "group_metadata() needs a group.id");
  if (*options.enable_auto_commit) {
    raise(ErrorCode::kIllegalState,
          "a consumer whose offsets go into transactions needs enable.auto.commit=false");
  }
  ConsumerGroupMetadata metadata;
  use->link().run([&](Background& background) { metadata = background.group_metadata(); });
  return metadata;
}

Offset Consumer::position(const TopicPartition& where) {
  const Use use(core());
  Lock lock = use->lock();
  use->update_positions();
  const PartitionPtr partition = assigned(use, where);
  const auto is_known = [&] { return partition->has_position() || partition->failure; };
  if (!use->link().wait_until(lock, use->link().call_deadline(), is_known)) {
    raise(ErrorCode::kTimedOut, "found no position for {} in time: {}", to_string(where),
          partition->topic_id.is_nil() ? "its topic is missing, or no broker answers"
                                       : "its leader or the group's coordinator does not answer");
  }
  if (!partition->has_position()) raise(*partition->failure);
  return partition->position.offset;
}

void Consumer::seek(const TopicPartition& where, Offset offset) {
  if (offset < 0) raise(ErrorCode::kInvalidArgument, "cannot seek to the negative offset {}", offset);
  seek_each(Use(core()), {where},
            [offset](auto& assignment, auto& partition) { assignment.seek(partition, {offset}); });
}

void Consumer::seek_to_beginning(const std::vector<TopicPartition>& partitions) {
  look_up_each(Use(core()), partitions.empty() ? assignment() : partitions, client::Need::kEarliest);
}

void Consumer::seek_to_end(const std::vector<TopicPartition>& partitions) {
  look_up_each(Use(core()), partitions.empty() ? assignment() : partitions, client::Need::kLatest);
}

void Consumer::pause(const std::vector<TopicPartition>& partitions) {
  change_each(Use(core()), partitions,
              [](auto& assignment, auto& each) { assignment.set_paused(each, true); });
}

void Consumer::resume(const std::vector<TopicPartition>& partitions) {
  change_each(Use(core()), partitions,
              [](auto& assignment, auto& each) { assignment.set_paused(each, false); });
}

std::vector<TopicPartition> Consumer::paused() const {
  const Use use(core());
  const Lock lock = use->lock();
  std::vector<TopicPartition> names;
  for (const auto& [where, partition] : use->state().assignment.all()) {
    if (partition->paused) names.push_back(where);
  }
  return names;
}

std::optional<std::int64_t> Consumer::current_lag(const TopicPartition& where) const {
  const Use use(core());
  const Lock lock = use->lock();
  use->update_positions();
  return assigned(use, where)->lag();
}

std::map<TopicPartition, Offset> Consumer::beginning_offsets(const std::vector<TopicPartition>& partitions) {
  return find_ends(Use(core()), partitions, OffsetSpec::earliest());
}

std::map<TopicPartition, Offset> Consumer::end_offsets(const std::vector<TopicPartition>& partitions) {
  return find_ends(Use(core()), partitions, OffsetSpec::latest());
}

std::map<TopicPartition, OffsetAndTimestamp> Consumer::offsets_for_times(
    const std::map<TopicPartition, TimestampMs>& times) {
  std::vector<client::OffsetLookup> lookups;
  for (const auto& [where, time] : times) {
    if (time < 0) raise(ErrorCode::kInvalidArgument, "cannot look up the negative time {}", time);
    lookups.push_back({where, OffsetSpec::for_timestamp(time)});
  }
  return find_offsets(Use(core()), lookups);
}

ConsumerMetrics Consumer::metrics() const { return core().metrics(); }

void Consumer::wakeup() noexcept {
  if (core_) core_->state().monitor.wake();
}

void Consumer::close(std::chrono::milliseconds timeout) {
  if (core_) Use(*core_, /*may_be_closed=*/true)->close(timeout);
}

}  // namespace baton
