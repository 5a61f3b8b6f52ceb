#include "client/consumer/position_finder.h"

#include <algorithm>
#include <utility>

#include "client/consumer/group_offsets.h"
#include "client/net/cluster.h"
#include "client/net/leaders.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

struct EpochLookup {
  TopicPartition where;
  LeaderEpoch last_read;
};

// Reports where each epoch, or the last one before it, ends in the leader's log.
Pending find_epoch_ends(Cluster& cluster, std::vector<EpochLookup> lookups, Instant deadline,
                        AnswersCallback<Position> done) {
  const auto add_query = [&cluster](v1::FindEpochEndsRequest& request, const EpochLookup& lookup) {
    v1::EpochQuery& query = set_partition(*request.add_queries(), lookup.where);
    query.set_epoch(lookup.last_read);
    const TopicPtr topic = cluster.topic(query.topic());
    if (topic && std::cmp_less(query.partition(), topic->partitions.size())) {
      query.set_leader_epoch(topic->partitions[query.partition()].leader_epoch);
    }
  };
  return ask_about_each<Position>(
      cluster, rpc::kFindEpochEnds, std::move(lookups), deadline, add_query,
      [](const v1::FindEpochEndsResponse& response) -> const auto& { return response.ends(); },
      [](const v1::EpochEnd& end) { return Position{end.end_offset(), end.epoch()}; }, std::move(done),
      Rounds::kOne);
}

}  // namespace

void PositionFinder::add(const PartitionPtr& partition) {
  if (partition->need == Need::kCommit && context_.options.group.empty())
    return start_without_commit(partition, /*added_later=*/false);
  if (partition->granted) return start_from(partition, *partition->granted);
  lane_for(partition->need)->waiting.insert(partition);
}

void PositionFinder::advance() {
  // A partition that is assigned again at once must find the commit that released it.
  if (!context_.state.commits.holds_release()) start(commits_, &PositionFinder::find_commits);
  start(ends_, &PositionFinder::find_ends);
  start(validations_, &PositionFinder::validate);
}

PositionFinder::Lane* PositionFinder::lane_for(Need need) {
  if (need == Need::kNothing) return nullptr;
  if (need == Need::kCommit) return &commits_;
  return need == Need::kValidation ? &validations_ : &ends_;
}

void PositionFinder::start(Lane& lane, Pending (PositionFinder::*ask)(Questions)) {
  if (lane.call.is_active()) return;
  Questions questions;
  for (const PartitionPtr& partition : std::exchange(lane.waiting, {})) {
    const bool still_waits = partition->assigned && !partition->failure && lane_for(partition->need) == &lane;
    if (still_waits) questions.push_back({partition, partition->version});
  }
  if (!questions.empty()) lane.call = (this->*ask)(std::move(questions));
}

Pending PositionFinder::find_commits(Questions questions) {
  std::vector<TopicPartition> partitions;
  for (const Question& question : questions) partitions.push_back(question.partition->where);
  auto on_answer = [this, questions = std::move(questions)](Result<std::vector<StoredOffset>> stored) {
    for (std::size_t index = 0; index < questions.size(); ++index) {
      if (!questions[index].still_stands()) continue;
      const PartitionPtr& partition = questions[index].partition;
      if (stored) {
        start_from(partition, std::move((*stored)[index]));
      } else {
        watch_.recover(partition, stored.error());
      }
    }
  };
  return fetch_commits(context_.cluster, context_.options.group, partitions, Purpose::kConsume, kNever,
                       context_.step(std::move(on_answer)));
}

void PositionFinder::start_from(const PartitionPtr& partition, StoredOffset stored) {
  const auto& [commit, topic_id, added_later] = stored;
  if (commit.offset < 0 || (!topic_id.is_nil() && topic_id != partition->topic_id)) {
    return start_without_commit(partition, added_later);
  }
  partition->committed = commit.offset;
  context_.state.assignment.seek(partition, {commit.offset, commit.leader_epoch});
}

void PositionFinder::start_without_commit(const PartitionPtr& partition, bool added_later) {
  Assignment& assignment = context_.state.assignment;
  if (context_.options.auto_offset_reset == OffsetReset::kLatest) {
    return assignment.look_up(partition, added_later ? Need::kEarliest : Need::kFirstEnd);
  }
  assignment.reset(partition, {ErrorCode::kNoOffset,
                               fmt::format("{} has no committed offset", to_string(partition->where))});
}

// The next owner would find a later end and skip what lies between, so this one is committed without waiting
// for a poll or for the interval. It covers no record that was delivered.
void PositionFinder::start_at_end(const PartitionPtr& partition, Offset end, Commit& beginnings) {
  context_.state.assignment.seek(partition, {end});
  const bool application_committed = partition->explicit_commits > 0 || partition->committed != kNoOffset;
  if (!*context_.options.enable_auto_commit || application_committed) return;
  partition->finished = partition->position;
  beginnings.add_finished(partition);
}

Pending PositionFinder::find_ends(Questions questions) {
  std::vector<OffsetLookup> lookups;
  for (const auto& [partition, version] : questions) {
    const OffsetSpec end = partition->need == Need::kEarliest ? OffsetSpec::earliest() : OffsetSpec::latest();
    lookups.push_back({partition->where, end, partition->topic_id});
  }
  auto on_answer = [this, questions = std::move(questions)](std::vector<Result<OffsetAndTimestamp>> found) {
    Commit beginnings{.kind = Commit::Kind::kPeriodic,
                      .deadline = deadline_after(context_.options.default_api_timeout)};
    for (std::size_t index = 0; index < questions.size(); ++index) {
      if (!questions[index].still_stands()) continue;
      const PartitionPtr& partition = questions[index].partition;
      if (!found[index]) {
        watch_.recover(partition, found[index].error());
      } else if (partition->need == Need::kFirstEnd) {
        start_at_end(partition, found[index]->offset, beginnings);
      } else {
        context_.state.assignment.seek(partition, {found[index]->offset});
      }
    }
    if (!beginnings.entries.empty()) context_.state.commits.push(std::move(beginnings));
  };
  return list_offsets(context_.cluster, std::move(lookups), context_.options.isolation_level, deadline(),
                      context_.step(std::move(on_answer)), Rounds::kOne);
}

Pending PositionFinder::validate(Questions questions) {
  std::vector<EpochLookup> lookups;
  for (const auto& [partition, version] : questions) {
    lookups.push_back({partition->where, partition->position.epoch});
  }
  auto on_answer = [this, questions = std::move(questions)](std::vector<Result<Position>> ends) {
    for (std::size_t index = 0; index < questions.size(); ++index) {
      if (!questions[index].still_stands()) continue;
      if (ends[index]) {
        check_against_epoch_end(questions[index].partition, *ends[index]);
      } else {
        watch_.recover(questions[index].partition, ends[index].error());
      }
    }
  };
  return find_epoch_ends(context_.cluster, std::move(lookups), deadline(),
                         context_.step(std::move(on_answer)));
}

void PositionFinder::check_against_epoch_end(const PartitionPtr& partition, Position end) {
  Assignment& assignment = context_.state.assignment;
  // The leader may have gone on with that epoch where the records that were read came from a later one.
  const auto unknown_to_leader = partition->epoch_starts.upper_bound(end.epoch);
  if (end.offset != kNoOffset && unknown_to_leader != partition->epoch_starts.end()) {
    end.offset = std::min(end.offset, unknown_to_leader->second);
  }
  // If the epoch is no longer in the log, the next fetch tells whether the position is.
  if (end.offset == kNoOffset || end.offset >= partition->position.offset) {
    return assignment.look_up(partition, Need::kNothing);
  }
  const std::string truncation =
      fmt::format("offsets {} to {} of {} were read, but are not in its new leader's log", end.offset,
                  partition->position.offset - 1, to_string(partition->where));
  if (context_.options.auto_offset_reset == OffsetReset::kNone) {
    return assignment.reset(partition, {ErrorCode::kOffsetOutOfRange, truncation});
  }
  context_.log().warn("{}; going back to offset {}", truncation, end.offset);
  partition->finished.reset();
  assignment.seek(partition, end);
}

}  // namespace baton::client
