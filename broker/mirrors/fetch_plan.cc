#include "broker/mirrors/fetch_plan.h"

#include "proto/kafka/record_messages.h"
#include "proto/record_batch.h"

namespace baton::broker {
namespace {

constexpr std::size_t kFewestInSession = 100;
// A full fetch now and then lets each copy finish what it has put off, such as a trim.
constexpr Millis kSessionLifePerPartition{2};

template <typename Topics>
auto& partitions_under(Topics& topics, const std::string& name, const TopicId& id) {
  if (topics.empty() || topics.back().topic != name) topics.push_back({name, id, {}});
  return topics.back().partitions;
}

}  // namespace

void FetchPlan::update(std::vector<Entry> added) {
  std::ranges::move(added, std::back_inserter(entries_));
  const std::size_t dropped = entries_.remove_if([](const Entry& each) { return !each.copy->is_fetched(); });
  if (added.empty() && dropped == 0) return;
  renew_at_ = {};
  index_.clear();
  names_.clear();
  for (auto each = entries_.begin(); each != entries_.end(); ++each) {
    index_[each->copy->where()] = each;
    names_[each->topic_id] = each->copy->where().topic;
  }
}

std::size_t FetchPlan::fill(kafka::FetchRequest& request) {
  const bool is_full = session_id_ == 0 || steady_now() >= renew_at_;
  std::size_t awaiting = 0;
  for (Entry& each : entries_) {
    if (!is_full && !each.needs_asking) continue;
    const auto [topic, partition] = each.copy->where();
    const std::optional<Offset> offset = each.copy->next_offset();
    if (offset) {
      partitions_under(request.topics, topic, each.topic_id)
          .push_back({.partition = partition,
                      .current_leader_epoch = each.leader_epoch,
                      .fetch_offset = *offset,
                      .partition_max_bytes = request.max_bytes});
    } else {
      ++awaiting;
      if (!is_full && each.is_in_session)
        partitions_under(request.forgotten_topics_data, topic, each.topic_id).push_back(partition);
    }
    each.is_in_session = offset.has_value();
    each.needs_asking = !offset;
  }
  if (is_full) renew_at_ = steady_now() + kSessionLifePerPartition * entries_.size();
  session_epoch_ = is_full ? 0 : advance_sequence(session_epoch_, 1);
  request.session_id = session_id_;
  request.session_epoch = is_full && entries_.size() < kFewestInSession ? -1 : session_epoch_;
  return awaiting;
}

PartitionCopy* FetchPlan::claim(const std::string& topic, const TopicId& topic_id, PartitionIndex partition,
                                bool has_records) {
  const auto named = names_.find(topic_id);
  const auto found = index_.find({topic.empty() && named != names_.end() ? named->second : topic, partition});
  if (found == index_.end() || std::exchange(found->second->needs_asking, true)) return nullptr;
  if (has_records) entries_.splice(entries_.end(), entries_, found->second);
  return found->second->copy.get();
}

void FetchPlan::interrupt(const Failure& cause) {
  session_id_ = 0;
  for (const Entry& each : entries_) each.copy->interrupt(cause);
}

}  // namespace baton::broker
