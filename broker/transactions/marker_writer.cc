#include "broker/transactions/marker_writer.h"

#include <algorithm>
#include <set>

#include "base/server/gather.h"
#include "base/server/log.h"

namespace baton::broker {
namespace {

// Several, so that a slow partition does not hold up the markers of all the node's others.
constexpr int kMaxCallsToOneNode = 4;
constexpr std::size_t kMaxMarkersInCall = 10'000;
constexpr std::size_t kMaxWaitingMarkers = 200'000;

std::unexpected<Failure> not_written() {
  return fail(ErrorCode::kNotLeaderOrFollower, "the marker is not written");
}

}  // namespace

void MarkerWriter::write(const coordinator::Decision& decision, Callback<std::vector<TopicPartition>> done) {
  std::set<NodeId> others;
  const auto start = [&](const TopicPartition& where, Callback<Status> written) {
    const Result<TopicPtr> topic = dependencies_.catalog.find(where.topic);
    if (!topic || (*topic)->view || !check_partition(**topic, where.partition)) return written({});
    PlacedMarker placed{{where, (*topic)->id}, decision.marker};
    const NodeId leader = dependencies_.catalog.leader_of(where);
    if (leader == dependencies_.self) return write_one(placed, std::move(written));

    std::unique_lock lock(mutex_);
    if (leader == kNoNode || lines_[leader].waiting.size() >= kMaxWaitingMarkers) {
      lock.unlock();
      return written(not_written());
    }
    lines_[leader].waiting.push_back({std::move(placed), std::move(written)});
    others.insert(leader);
  };
  gather<Status>(decision.partitions, start,
                 [partitions = decision.partitions,
                  done = std::move(done)](const std::vector<Status>& outcomes) mutable {
                   std::vector<TopicPartition> unmarked;
                   for (std::size_t i = 0; i < outcomes.size(); ++i) {
                     if (!outcomes[i]) unmarked.push_back(std::move(partitions[i]));
                   }
                   done(std::move(unmarked));
                 });
  for (const NodeId node : others) send_waiting(node);
}

void MarkerWriter::send_waiting(NodeId node) {
  std::vector<PlacedMarker> markers;
  std::vector<Callback<Status>> callbacks;
  std::unique_lock lock(mutex_);
  Line& line = lines_[node];
  if (line.waiting.empty() || line.calls_under_way == kMaxCallsToOneNode) return;
  ++line.calls_under_way;
  for (; !line.waiting.empty() && markers.size() < kMaxMarkersInCall; line.waiting.pop_front()) {
    markers.push_back(std::move(line.waiting.front().placed));
    callbacks.push_back(std::move(line.waiting.front().done));
  }
  lock.unlock();

  dependencies_.send(node, markers,
                     [this, node, callbacks = std::move(callbacks)](const Result<Written>& written) mutable {
                       std::unique_lock relock(mutex_);
                       --lines_[node].calls_under_way;
                       relock.unlock();
                       const bool is_answer = written && written->size() == callbacks.size();
                       for (std::size_t i = 0; i < callbacks.size(); ++i)
                         callbacks[i](is_answer && (*written)[i] ? Status() : not_written());
                       send_waiting(node);
                     });
}

void MarkerWriter::write_here(const std::vector<PlacedMarker>& markers, Callback<Written> done) const {
  gather<Status>(markers, std::bind_front(&MarkerWriter::write_one, this),
                 [done = std::move(done)](const std::vector<Status>& outcomes) mutable {
                   Written written;
                   for (const Status& outcome : outcomes) written.push_back(outcome.has_value());
                   done(std::move(written));
                 });
}

Status MarkerWriter::check_forced(const PlacedMarker& placed) const {
  BATON_ASSIGN(const auto partition, dependencies_.partitions.find(placed.partition));
  BATON_TRY(partition->as_leader(kNoEpoch, &LeaderRole::bounds));
  return partition->log().check_forced(placed.marker);
}

void MarkerWriter::force_here(const PlacedMarker& placed, Callback<Status> done) const {
  log::warn("aborting the transaction of producer {} in {} alone, as no coordinator has it",
            placed.marker.producer_id, to_string(placed.partition.where));
  append(placed, {.is_forced = true}, std::move(done));
}

void MarkerWriter::write_one(const PlacedMarker& placed, Callback<Status> done) const {
  const TopicPartition& where = placed.partition.where;
  if (where.topic == kOffsetsTopic)
    return dependencies_.settle_offsets(where.partition, placed.marker, std::move(done));
  append(placed, {}, std::move(done));
}

void MarkerWriter::append(const PlacedMarker& placed, const storage::AppendRules& rules,
                          Callback<Status> done) const {
  Callback<Result<Stored>> on_commit = [done = std::move(done)](const Result<Stored>& stored) mutable {
    done(stored ? Status() : std::unexpected(stored.error()));
  };
  const auto try_append = [&]() -> Status {
    BATON_TRY(refuse_internal_topic(placed.partition.where.topic));
    BATON_ASSIGN(const auto partition, dependencies_.partitions.find(placed.partition));
    BATON_TRY(partition->as_leader(kNoEpoch, &LeaderRole::check_quorum));
    return partition->append(marker_batch(placed.marker, dependencies_.clock()), kNoEpoch, Acks::kAll,
                             on_commit, rules);
  };
  if (const Status appended = try_append(); !appended) on_commit(std::unexpected(appended.error()));
}

}  // namespace baton::broker
