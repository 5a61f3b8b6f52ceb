#include "client/consumer/background.h"

#include <utility>

#include "client/consumer/classic_membership.h"

namespace baton::client {

Background::Background(Loop& loop, SharedState& state, const Logger& log)
    : cluster_(loop, {.brokers = state.options.brokers, .request_timeout = state.options.request_timeout},
               log),
      context_{state.options, state, cluster_, [this] { advance(); }} {}

void Background::on_nudge() {
  context_.step([this] { context_.state.nudged = false; })();
}

void Background::subscribe(const std::vector<std::string>& topics) {
  context_.step([&] {
    if (!membership_) membership_ = make_classic_membership(context_);
    membership_->subscribe(topics);
    watch_.check_exist(topics);
  })();
}

Pending Background::leave(bool may_return, Instant deadline, Callback<void> done) {
  const Lock lock = context_.state.monitor.lock();
  return membership_->leave(may_return, deadline, std::move(done));
}

void Background::end_membership() {
  context_.step([this] {
    membership_.reset();
    SharedState& state = context_.state;
    state.moves.clear();
    state.owned_until = kNever;
    state.group_failure.reset();
  })();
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
  const TopicPtr topic = cluster_.topic(name);
  const Node* leader = cluster_.leader(name, index);
  if (leader == nullptr || topic->id != partition->topic_id) return watch_.park(partition);

  context_.state.assignment.follow_leader(partition, topic->partitions[index].leader_epoch);
  if (partition->need != Need::kNothing) return positions_.add(partition);
  if (!partition->paused) fetcher_.add(partition, *leader);
}

}  // namespace baton::client
