#include "tests/replication/transaction_service.h"

#include <map>

#include "proto/record_reader.h"

namespace baton::broker::simulation {
namespace {

constexpr Millis kCallTimeout{1500};
constexpr Millis kLoadRetry{20};

}  // namespace

TransactionService::TransactionService(Dependencies dependencies)
    : dependencies_(std::move(dependencies)),
      log_(kTopic, dependencies_.partitions),
      markers_({.self = dependencies_.self,
                .catalog = dependencies_.catalog,
                .partitions = dependencies_.partitions,
                .clock = [this] { return dependencies_.world.events.wall_time(); },
                .send = std::bind_front(&TransactionService::send_markers, this)}),
      strand_(dependencies_.process),
      host_{.log = log_,
            .strand = strand_,
            .clock = [this] { return dependencies_.world.events.wall_time(); },
            .on_commit = [](PartitionIndex) {},
            .on_append_failure = [this](PartitionIndex, const Failure&) { reload(); }} {
  topics_.create(kTopic, kPartitions);
}

void TransactionService::on_role_changed(const Partition& partition) {
  if (partition.index() != kStatePartition) return;
  const Partition::Role role = partition.role();
  strand_.post([this, epoch = role.duty == Partition::Duty::kLead ? role.epoch : kNoEpoch] {
    if (std::exchange(epoch_, epoch) != epoch) reload();
  });
}

void TransactionService::reload() {
  if (loaded_) std::exchange(loaded_, nullptr)->close({ErrorCode::kNotCoordinator, "it has resigned"});
  strand_.cancel(next_load_);
  if (epoch_ != kNoEpoch && !load())
    next_load_ = strand_.post_at(strand_.now() + kLoadRetry, [this] { reload(); });
}

Status TransactionService::load() {
  BATON_ASSIGN(const coordinator::LogBounds bounds, log_.bounds(kStatePartition));
  if (!bounds.leads || bounds.high_watermark < bounds.end)
    return fail(ErrorCode::kCoordinatorLoadInProgress, "the log's end is not committed yet");
  std::map<std::string, std::string> latest;
  for (Offset next = bounds.start; next < bounds.end;) {
    BATON_ASSIGN(const std::string bytes, log_.read(kStatePartition, next, std::size_t{1} << 20U));
    if (bytes.empty()) break;
    BatchSplitter batches(bytes);
    while (const std::optional<BatchView> batch = batches.next()) {
      next = batch->next_offset();
      if (batch->is_control()) continue;
      RecordReader reader = RecordReader::open(*batch).value();
      while (const RecordView* record = reader.next()) latest[std::string(*record->key)] = *record->value;
    }
  }
  auto shard = std::make_unique<coordinator::TransactionShard>(
      options_, topics_, std::bind_front(&TransactionService::announce, this),
      std::make_shared<Budget>(options_.max_ids));
  for (const auto& [key, value] : latest) BATON_TRY(shard->restore(key, value));
  loaded_ = std::make_shared<coordinator::LedPartition>(host_, kStatePartition, epoch_, std::move(shard));
  loaded_->run(std::mem_fn(&coordinator::StateMachine::resume));
  return {};
}

void TransactionService::announce(const coordinator::Decision& decision) {
  markers_.write(decision, [this, decision](const std::vector<TopicPartition>& unmarked) {
    strand_.post([this, decision, unmarked] {
      if (!loaded_) return;
      run([&](coordinator::TransactionShard& shard, coordinator::Step& step) {
        shard.note_markers(decision.transactional_id, decision.marker.number, unmarked, step);
      });
    });
  });
}

void TransactionService::send_markers(NodeId node, const std::vector<PlacedMarker>& markers,
                                      Callback<Result<MarkerWriter::Written>> done) {
  const auto write = [markers](TransactionService& there, Callback<Result<MarkerWriter::Written>> written) {
    if (there.dependencies_.world.defect == Defect::kRemoteMarkersAreDropped)
      return written(MarkerWriter::Written(markers.size(), true));
    there.markers_.write_here(markers, std::move(written));
  };
  call<MarkerWriter::Written>(node, write, std::move(done));
}

void TransactionService::write(coordinator::AddPartitionsRequest question, std::string batch,
                               Callback<Result<Stored>> done) {
  const auto found = dependencies_.partitions.find({question.partitions.front().where});
  if (!found) return done(std::unexpected(found.error()));
  auto append = [partition = *found, batch = std::move(batch),
                 done = std::move(done)](const Result<TransactionNumber>& verified) mutable {
    const auto try_append = [&]() -> Status {
      BATON_TRY(verified);
      BATON_TRY(partition->as_leader(kNoEpoch, &LeaderRole::check_quorum));
      return partition->append(batch, kNoEpoch, Acks::kAll, done, {.verified = *verified});
    };
    if (const Status appended = try_append(); !appended) done(std::unexpected(appended.error()));
  };
  if ((*found)->log().has_open_transaction(question.producer.id, question.producer.epoch))
    return append(kNoTransaction);
  const auto ask = [question](TransactionService& there, Callback<Result<TransactionNumber>> answered) {
    there.submit(question, std::move(answered));
  };
  call<TransactionNumber>(dependencies_.catalog.leader_of({kTopic, kStatePartition}), ask, std::move(append));
}

template <typename T>
void TransactionService::call(NodeId node,
                              std::function<void(TransactionService&, Callback<Result<T>>)> request,
                              Callback<Result<T>> done) {
  if (node == kNoNode) return done(fail(ErrorCode::kCoordinatorNotAvailable, "it has no leader"));
  // The timer owns the callback, which so dies with this process.
  const auto waiting = std::make_shared<Callback<Result<T>>>(std::move(done));
  dependencies_.process.post_at(strand_.now() + kCallTimeout, [waiting] {
    if (*waiting) std::exchange(*waiting, nullptr)(fail(ErrorCode::kRequestTimedOut, "no answer"));
  });
  dependencies_.visit(
      node, [request, self = dependencies_.self, weak = std::weak_ptr(waiting)](TransactionService& there) {
        request(there, [visit = there.dependencies_.visit, self, weak](Result<T> answer) {
          visit(self, [weak, answer = std::move(answer)](TransactionService& /*here*/) {
            if (const auto caller = weak.lock(); caller && *caller) std::exchange(*caller, nullptr)(answer);
          });
        });
      });
}

}  // namespace baton::broker::simulation
