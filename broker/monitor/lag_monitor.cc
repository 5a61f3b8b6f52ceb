#include "broker/monitor/lag_monitor.h"

#include <set>

#include "broker/metadata/await.h"
#include "broker/replication/leader_calls.h"
#include "proto/consumer_protocol.h"

namespace baton::broker {
namespace {

using coordinator::Coordinator;

// A node with very many groups or partitions rests this many times as long as a survey took.
constexpr int kRestFactor = 10;

std::set<std::string> subscribed_topics(const coordinator::GroupDescription& group) {
  std::set<std::string> topics;
  if (group.protocol_type != kConsumerProtocolType) return topics;
  for (const coordinator::MemberDescription& member : group.members) {
    if (const auto subscription = decode_subscription(member.subscription))
      topics.insert(subscription->topics.begin(), subscription->topics.end());
  }
  return topics;
}

void add_to(LagSample& sample, const PartitionLag& partition) {
  sample.records += partition.records.value_or(0);
  sample.delay = std::max(sample.delay, partition.delay);
}

}  // namespace

LagSample total_of(const std::vector<PartitionLag>& partitions) {
  LagSample total{.time = wall_now()};
  for (const PartitionLag& partition : partitions) add_to(total, partition);
  return total;
}

LagMonitor::LagMonitor(Coordinator& groups, const Catalog& catalog, const Peers& peers, Millis interval)
    : groups_(groups), catalog_(catalog), peers_(peers), interval_(interval) {
  threads_.pool().post_at(steady_now() + interval_, [this] { survey(); });
}

void LagMonitor::stop() {
  is_stopping_ = true;
  threads_.pool().stop();
}

void LagMonitor::measure(std::string group, Callback<Result<GroupLag>> done) {
  const auto work = [this, group = std::move(group)]() -> Result<GroupLag> {
    GroupLag lag;
    BATON_ASSIGN(lag.partitions, measure_now(group));
    const std::scoped_lock lock(mutex_);
    if (const auto found = watched_.find(group); found != watched_.end()) {
      lag.samples.assign(found->second.samples.begin(), found->second.samples.end());
      for (const auto& [topic, age] : found->second.topic_ages) lag.sampled_topics.push_back(topic);
    }
    lag.samples.push_back(total_of(lag.partitions));
    return lag;
  };
  threads_.run(work, std::move(done));
}

std::optional<LagMonitor::Standing> LagMonitor::standing(const std::string& group) const {
  const std::scoped_lock lock(mutex_);
  const auto found = watched_.find(group);
  return found == watched_.end() ? std::nullopt : std::optional(found->second.latest);
}

std::map<std::string, LagMonitor::Standing> LagMonitor::standings() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Standing> all;
  for (const auto& [group, watched] : watched_) all.emplace(group, watched.latest);
  return all;
}

void LagMonitor::Watched::add_sample(const std::vector<PartitionLag>& partitions) {
  if (samples.size() == kMaxSamples) samples.pop_front();
  samples.push_back(total_of(partitions));
  for (auto& [topic, age] : topic_ages) ++age;
  for (const PartitionLag& partition : partitions) topic_ages[partition.where.topic] = 0;
  std::erase_if(topic_ages, [](const auto& entry) { return entry.second == kMaxSamples; });
}

void LagMonitor::survey() {
  const Instant began = steady_now();
  std::set<std::string> measured;
  const auto listed = await(
      groups_,
      static_cast<void (Coordinator::*)(coordinator::ListGroupsRequest,
                                        Callback<Result<coordinator::GroupSummaries>>)>(&Coordinator::submit),
      coordinator::ListGroupsRequest{});
  for (const coordinator::GroupSummary& group : listed.value_or(coordinator::GroupSummaries{})) {
    const auto partitions = measure_now(group.group_id);
    if (!partitions) continue;
    measured.insert(group.group_id);
    const std::scoped_lock lock(mutex_);
    Watched& watched = watched_[group.group_id];
    watched.latest = {.member_count = group.member_count};
    for (const PartitionLag& partition : *partitions) {
      if (partition.records) add_to(watched.latest.topics[partition.where.topic], partition);
    }
    watched.add_sample(*partitions);
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(watched_, [&](const auto& entry) { return !measured.contains(entry.first); });
  const Instant now = steady_now();
  threads_.pool().post_at(std::max(now + interval_, now + ((now - began) * kRestFactor)),
                          [this] { survey(); });
}

Result<std::vector<PartitionLag>> LagMonitor::measure_now(const std::string& group) const {
  if (is_stopping_) return fail(ErrorCode::kNotCoordinator, "the node is stopping");
  BATON_ASSIGN(const auto described, await(groups_, &Coordinator::submit<coordinator::DescribeGroupRequest>,
                                           coordinator::DescribeGroupRequest{group}));
  BATON_ASSIGN(const auto commits, await(groups_, &Coordinator::submit<coordinator::FetchOffsetsRequest>,
                                         coordinator::FetchOffsetsRequest{group}));
  std::map<TopicPartition, std::optional<Offset>> places;
  for (const std::string& name : subscribed_topics(described)) {
    const Result<TopicPtr> topic = catalog_.find(name);
    for (PartitionIndex index = 0; topic && index < (*topic)->partition_count; ++index) places[{name, index}];
  }
  for (const coordinator::FetchedOffset& commit : commits) places[commit.where] = commit.committed.offset;

  std::vector<CountQuery> queries;
  queries.reserve(places.size());
  for (const auto& [where, committed] : places) queries.push_back({where, committed.value_or(0)});
  const std::map<TopicPartition, RecordCount> counts = ask_for_counts(peers_, queries);

  const TimestampMs now = wall_now();
  std::vector<PartitionLag> partitions;
  for (const auto& [where, committed] : places) {
    PartitionLag& partition = partitions.emplace_back(where, committed);
    const auto count = counts.find(where);
    if (count == counts.end()) continue;
    partition.count = count->second;
    partition.records = count->second.records;
    partition.delay = Millis(std::max<TimestampMs>(now - count->second.first_timestamp.value_or(now), 0));
  }
  return partitions;
}

}  // namespace baton::broker
