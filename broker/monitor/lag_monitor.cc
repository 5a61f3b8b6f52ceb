#include "broker/monitor/lag_monitor.h"

namespace baton::broker {
namespace {

using coordinator::Coordinator;

// A node with very many groups or partitions rests this many times as long as a survey took.
constexpr int kRestFactor = 10;

void add_to(LagSample& sample, const PartitionLag& partition) {
  if (partition.count) sample.records += partition.count->records;
  sample.delay = std::max(sample.delay, partition.delay);
}

}  // namespace

LagSample total_of(const std::vector<PartitionLag>& partitions) {
  LagSample total{.time = wall_now()};
  for (const PartitionLag& partition : partitions) add_to(total, partition);
  return total;
}

LagMonitor::LagMonitor(Coordinator& groups, const Catalog& catalog, const LeaderQueries& leaders,
                       Millis interval, Scheduler& threads)
    : groups_(groups), catalog_(catalog), leaders_(leaders), interval_(interval), strand_(threads) {
  survey_after(Scope::kWithMembers, interval_);
  survey_after(Scope::kWithoutMembers, interval_);
}

void LagMonitor::measure(const std::string& group, Callback<Result<GroupLag>> done) {
  strand_.post([this, group, done = std::move(done)]() mutable {
    if (requests_.size() >= WorkQueue::kMaxWaiting) return done(WorkQueue::too_busy());
    requests_.push_back({group, std::move(done)});
    serve_requests();
  });
}

void LagMonitor::serve_requests() {
  // Each takes memory for every partition of its group.
  constexpr int kMostUnderWay = 2;
  if (requests_.empty() || requests_under_way_ == kMostUnderWay) return;
  ++requests_under_way_;
  const std::string group = requests_.front().group;
  measure_partitions(group, [this, request = std::move(requests_.front())](
                                Result<std::vector<PartitionLag>> partitions) mutable {
    request.done(partitions ? Result<GroupLag>(with_samples(request.group, std::move(*partitions)))
                            : std::unexpected(partitions.error()));
    --requests_under_way_;
    serve_requests();
  });
  requests_.pop_front();
}

GroupLag LagMonitor::with_samples(const std::string& group, std::vector<PartitionLag> partitions) const {
  GroupLag lag{.partitions = std::move(partitions)};
  const std::scoped_lock lock(mutex_);
  if (const auto found = watched_.find(group); found != watched_.end()) {
    lag.samples.assign(found->second.samples.begin(), found->second.samples.end());
    for (const auto& [topic, age] : found->second.topic_ages) lag.sampled_topics.push_back(topic);
  }
  lag.samples.push_back(total_of(lag.partitions));
  return lag;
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
  std::map<std::string, LagSample> before = std::exchange(latest.topics, {});
  std::set<std::string> uncertain;
  for (auto& [topic, age] : topic_ages) ++age;
  for (const PartitionLag& partition : partitions) {
    topic_ages[partition.where.topic] = 0;
    if (partition.count) add_to(latest.topics[partition.where.topic], partition);
    if (!partition.count) uncertain.insert(partition.where.topic);
  }
  std::erase_if(topic_ages, [](const auto& entry) { return entry.second == kMaxSamples; });

  // Lag that seemed to fall in an outage would clear the alerts.
  latest.is_complete = uncertain.empty();
  for (const auto& [topic, known] : before) {
    if (!uncertain.contains(topic)) continue;
    LagSample& sample = latest.topics[topic];
    sample = {.records = std::max(sample.records, known.records),
              .delay = std::max(sample.delay, known.delay)};
  }
  if (!latest.is_complete) return;
  if (samples.size() == kMaxSamples) samples.pop_front();
  samples.push_back(total_of(partitions));
}

void LagMonitor::survey_after(Scope scope, Instant::duration delay) {
  strand_.post_at(strand_.now() + delay, [this, scope] {
    groups_.submit(
        coordinator::ListGroupsRequest{},
        strand_.bind(std::bind_front(&LagMonitor::begin_survey, this, Survey{scope, strand_.now()})));
  });
}

void LagMonitor::begin_survey(Survey survey, Result<coordinator::GroupSummaries> groups) {
  std::unique_lock lock(mutex_);
  if (groups) {
    std::erase_if(watched_, [&](const auto& entry) {
      return !std::ranges::binary_search(*groups, entry.first, {}, &coordinator::GroupSummary::group_id);
    });
    survey.left = std::move(*groups);
  } else {
    // One partition of the offsets topic is enough to fail the list. The groups of the others can still be
    // measured.
    for (const auto& [group, watched] : watched_)
      survey.left.push_back({.group_id = group, .member_count = watched.latest.member_count});
  }
  lock.unlock();
  std::erase_if(survey.left, [&](const coordinator::GroupSummary& group) {
    return (group.member_count > 0) != (survey.scope == Scope::kWithMembers);
  });
  continue_survey(std::move(survey));
}

void LagMonitor::continue_survey(Survey survey) {
  if (survey.left.empty())
    return survey_after(survey.scope,
                        std::max<Instant::duration>(interval_, (strand_.now() - survey.began) * kRestFactor));
  const coordinator::GroupSummary group = std::move(survey.left.back());
  survey.left.pop_back();
  measure_partitions(group.group_id, [this, group, survey = std::move(survey)](
                                         const Result<std::vector<PartitionLag>>& partitions) mutable {
    std::unique_lock lock(mutex_);
    Watched& watched = watched_[group.group_id];
    watched.latest.member_count = group.member_count;
    watched.latest.is_complete = false;
    if (partitions) watched.add_sample(*partitions);
    lock.unlock();
    continue_survey(std::move(survey));
  });
}

void LagMonitor::measure_partitions(const std::string& group,
                                    Callback<Result<std::vector<PartitionLag>>> done) {
  auto on_topics = [this, group, done = std::move(done)](Result<std::vector<std::string>> topics) mutable {
    if (!topics) return done(std::unexpected(topics.error()));
    auto on_fetched = [this, topics = std::move(*topics),
                       done = std::move(done)](const Result<coordinator::FetchedOffsets>& commits) mutable {
      commits ? count_behind(topics, *commits, std::move(done)) : done(std::unexpected(commits.error()));
    };
    groups_.submit(coordinator::FetchOffsetsRequest{.group_id = group, .with_pending = true},
                   strand_.bind(std::move(on_fetched)));
  };
  groups_.submit(coordinator::SubscribedTopicsRequest{group}, strand_.bind(std::move(on_topics)));
}

void LagMonitor::count_behind(const std::vector<std::string>& subscribed,
                              const coordinator::FetchedOffsets& commits,
                              Callback<Result<std::vector<PartitionLag>>> done) {
  std::map<TopicPartition, PartitionLag> places;
  for (const std::string& name : subscribed) {
    const Result<TopicPtr> topic = catalog_.find(name);
    for (PartitionIndex index = 0; topic && index < (*topic)->partition_count; ++index) places[{name, index}];
  }
  for (const coordinator::FetchedOffset& commit : commits) {
    PartitionLag& place = places[commit.where];
    if (commit.committed.offset != kNoOffset) place.committed = commit.committed.offset;
    if (commit.pending_for != kNoProducer) place.held_up_by = AwaitedTransaction{commit.pending_for};
  }

  std::vector<CountQuery> queries;
  queries.reserve(places.size());
  for (const auto& [where, place] : places) queries.push_back({where, place.committed.value_or(0)});
  auto on_counted = [places = std::move(places),
                     done = std::move(done)](const LeaderQueries::Answers<RecordCount>& counts) mutable {
    const TimestampMs now = wall_now();
    std::vector<PartitionLag> partitions;
    for (const auto& [where, place] : places) {
      PartitionLag& partition = partitions.emplace_back(place);
      partition.where = where;
      const auto count = counts.find(where);
      if (count == counts.end()) continue;
      partition.count = count->second;
      if (count->second.open_transaction) partition.held_up_by = count->second.open_transaction;
      partition.delay = Millis(std::max<TimestampMs>(now - count->second.first_timestamp.value_or(now), 0));
    }
    done(std::move(partitions));
  };
  leaders_.count_records(queries, strand_.bind(std::move(on_counted)));
}

}  // namespace baton::broker
