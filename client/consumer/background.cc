#include "client/consumer/background.h"

#include <algorithm>
#include <utility>

#include "client/net/rpc.h"

namespace baton::client {
namespace {

constexpr Millis kLivenessCheckInterval = std::chrono::seconds(1);

}  // namespace

Background::Background(Loop& loop, SharedState& state, const Logger& log)
    : cluster_(loop,
               {.brokers = state.options.brokers,
                .request_timeout = state.options.request_timeout,
                .security = state.options.security},
               log),
      context_{state.options, state, cluster_, [this] { advance(); }} {
  schedule_liveness_check();
}

void Background::on_nudge() {
  context_.step([this] { context_.state.nudged = false; })();
}

void Background::subscribe(const std::vector<std::string>& topics) {
  context_.step([&] {
    set_topics(topics);
    watch_.check_exist(topics);
  })();
}

void Background::subscribe_matching(const TopicFilter& filter) {
  context_.step([&] {
    // What only an earlier pattern matched goes at once, not when a broker has answered.
    std::vector<std::string> still_wanted = context_.state.subscription;
    std::erase_if(still_wanted, std::not_fn(filter));
    set_topics(std::move(still_wanted));
    watch_pattern(filter);
  })();
}

void Background::watch_pattern(const TopicFilter& filter) {
  const auto on_listed = [this, filter](const Result<v1::MetadataResponse>& response) {
    pattern_watch_ =
        context_.loop().after(context_.options.metadata_max_age, [this, filter] { watch_pattern(filter); });
    if (const Status status = outcome_of(response); !status) return cluster_.warn_retrying(status.error());
    std::vector<std::string> names;
    for (const v1::TopicMetadata& topic : response->topics()) {
      if (!topic.internal() && !topic.has_view() && filter(topic.name())) names.push_back(topic.name());
    }
    std::ranges::sort(names);
    set_topics(std::move(names));
  };
  v1::MetadataRequest request;
  request.set_all_topics(true);
  request.set_omit_partitions(true);
  pattern_watch_ = cluster_.call_any(rpc::kMetadata, std::move(request), kNever, context_.step(on_listed));
}

void Background::set_topics(std::vector<std::string> topics) {
  const bool is_classic = context_.options.group_protocol == GroupProtocol::kClassic;
  if (!membership_)
    membership_ = is_classic ? make_classic_membership(context_) : make_incremental_membership(context_);
  context_.state.subscription = topics;
  membership_->subscribe(std::move(topics));
}

void Background::leave(Parting parting, Instant deadline, Callback<void> done) {
  const Lock lock = context_.state.monitor.lock();
  pattern_watch_.cancel();
  membership_->leave(parting, deadline, std::move(done));
}

void Background::end_membership() {
  context_.step([this] {
    membership_.reset();
    SharedState& state = context_.state;
    state.subscription.clear();
    state.moves.clear();
    state.owned_until = kNever;
    state.group_failure.reset();
  })();
}

ConsumerGroupMetadata Background::group_metadata() const {
  const Lock lock = context_.state.monitor.lock();
  ConsumerGroupMetadata metadata{.group = context_.options.group};
  for (const auto& [where, partition] : context_.state.assignment.all()) {
    if (!partition->delivered_from.is_nil())
      metadata.topic_ids.emplace(where, partition->delivered_from.raw());
  }
  if (!membership_) return metadata;
  v1::CommitOffsetsRequest request;
  membership_->sign(request);
  metadata.member_id = request.member().member_id();
  // A member that has dropped out has no generation, and must not pass for a reader that never had one.
  metadata.generation = std::max(request.member().generation(), 0);
  metadata.instance_id = context_.options.group_instance_id;
  return metadata;
}

// A node that is cut off from the others may still answer fetches and heartbeats, though it has been
// replaced. So no answer is ever overdue, and only the others can tell.
void Background::schedule_liveness_check() {
  liveness_check_ = cluster_.loop().after(kLivenessCheckInterval, [this] {
    if (!cluster_.directory().has_alternatives()) return schedule_liveness_check();
    liveness_check_ = cluster_.refresh_live_nodes("", context_.step([this](const Status& status) {
      if (status) fetcher_.abandon_lost_nodes();
      schedule_liveness_check();
    }));
  });
}

void Background::advance() {
  Assignment& assignment = context_.state.assignment;
  while (assignment.has_changes()) {
    for (const PartitionPtr& partition : assignment.take_changed()) route(partition);
  }
  // First, since the positions and the membership may be waiting for a commit that is settled here.
  committer_.advance();
  positions_.advance();
  fetcher_.advance();
  watch_.advance();
  if (membership_) membership_->advance();
}

// Hands a partition to the part that can take it further.
void Background::route(const PartitionPtr& partition) {
  fetcher_.remove(partition);
  if (!partition->assigned || partition->failure) return;

  const auto& [name, index] = partition->where;
  if (!partition->topic_id.is_nil()) cluster_.borrow(name, partition->topic_id);
  const TopicPtr topic = cluster_.topic(name);
  const Node* leader = cluster_.leader(name, index);
  if (leader == nullptr || topic->id != partition->topic_id) return watch_.park(partition);

  context_.state.assignment.follow_leader(partition, topic->partitions[index].leader_epoch);
  if (partition->need != Need::kNothing) return positions_.add(partition);
  if (partition->is_stopped()) return;
  const Node* nearer = cluster_.directory().find(std::exchange(partition->nearer_replica, kNoNode));
  fetcher_.add(partition, nearer != nullptr ? *nearer : *leader);
}

}  // namespace baton::client
