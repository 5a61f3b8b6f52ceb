#include "broker/reading/record_queries.h"

#include <algorithm>
#include <utility>

#include "base/server/gather.h"

namespace baton::broker {
namespace {

struct LocalDeletion {
  std::shared_ptr<Partition> partition;
  Offset start = kNoOffset;
};

// Blocks.
Result<LocalDeletion> delete_on_leader(const PartitionTable& partitions, const RecordCut& cut) {
  BATON_TRY(refuse_internal_topic(cut.where.topic));
  BATON_ASSIGN(const auto topic, partitions.find_topic(cut.where.topic));
  BATON_TRY(refuse_mirrored(*topic->info, ErrorCode::kPolicyViolation));
  BATON_ASSIGN(auto partition, topic->partition(cut.where.partition));
  BATON_ASSIGN(const Bounds bounds, partition->as_leader(kNoEpoch, &LeaderRole::bounds));
  BATON_ASSIGN(const Offset start,
               partition->delete_before(cut.before == RecordCut::kAtHighWatermark ? bounds.high_watermark
                                                                                  : cut.before));
  return LocalDeletion{std::move(partition), start};
}

void delete_on_followers(const Result<LocalDeletion>& deleted, Callback<Result<Offset>> done) {
  const Status begun =
      deleted ? deleted->partition->as_leader(kNoEpoch, &LeaderRole::spread_deletion, deleted->start, done)
              : std::unexpected(deleted.error());
  if (!begun) done(std::unexpected(begun.error()));
}

}  // namespace

void RecordQueries::list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done) {
  auto find = [this,
               budget = sources_.query_budget()](const OffsetQuery& query) mutable -> Result<FoundOffset> {
    BATON_ASSIGN(const auto source, sources_.find(query.partition));
    return source->find_offset(query, budget);
  };
  if (std::ranges::none_of(queries, &OffsetQuery::may_block)) return done(outcome_of_each(queries, find));
  const bool scans = std::ranges::any_of(
      queries, [this](const OffsetQuery& query) { return sources_.scans(query.partition.where.topic); });
  sources_.threads(scans).run_each(std::move(queries), find, std::move(done));
}

Each<storage::EpochEnd> RecordQueries::find_epoch_ends(const std::vector<EpochQuery>& queries) {
  return outcome_of_each(queries, [this](const EpochQuery& query) -> Result<storage::EpochEnd> {
    BATON_ASSIGN(const auto source, sources_.find(query.partition));
    return source->partition().as_leader(query.partition.leader_epoch, &LeaderRole::end_of_epoch,
                                         query.epoch);
  });
}

void RecordQueries::count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done) {
  auto count = [this,
                budget = sources_.query_budget()](const CountQuery& query) mutable -> Result<RecordCount> {
    BATON_ASSIGN(const auto source, sources_.find({query.where}));
    // This fails on a new leader that might answer with less than the one before it.
    BATON_TRY(source->find_offset({}, budget));
    BATON_ASSIGN(const Bounds bounds, source->bounds(kNoEpoch));
    BATON_ASSIGN(RecordCount counted,
                 source->count(std::clamp(query.from, bounds.start, bounds.high_watermark), bounds, budget));
    if (const auto open = source->partition().log().oldest_open_transaction())
      counted.open_transaction = {open->producer_id, open->start_time};
    return counted;
  };
  const bool scans = std::ranges::any_of(
      queries, [this](const CountQuery& query) { return sources_.scans(query.where.topic); });
  sources_.threads(scans).run_each(std::move(queries), count, std::move(done));
}

void RecordQueries::describe_producers(std::vector<TopicPartition> partitions,
                                       Callback<Each<std::vector<storage::ProducerState>>> done) {
  const auto describe = [this](const TopicPartition& where) -> Result<std::vector<storage::ProducerState>> {
    BATON_ASSIGN(const auto source, sources_.find({where}));
    BATON_TRY(source->bounds(kNoEpoch));
    // Nobody writes to a view.
    return source->scans() ? std::vector<storage::ProducerState>() : source->partition().log().producers();
  };
  sources_.threads(/*for_scans=*/false).run_each(std::move(partitions), describe, std::move(done));
}

void RecordQueries::delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done) {
  deletions_.run_each(
      std::move(cuts), [this](const RecordCut& cut) { return delete_on_leader(partitions_, cut); },
      [done = std::move(done)](const Each<LocalDeletion>& deleted) mutable {
        gather<Result<Offset>>(deleted, delete_on_followers, std::move(done));
      });
}

}  // namespace baton::broker
