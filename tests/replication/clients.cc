#include "tests/replication/clients.h"

#include <algorithm>

#include "proto/batch_builder.h"
#include "tests/replication/records.h"

namespace baton::broker::simulation {
namespace {

constexpr int kProducersForEachPartition = 2;
constexpr std::ptrdiff_t kPromisedCopies = 2;

std::string value_of(ProducerId producer, std::int32_t sequence) {
  return fmt::format("{}:{}", producer, sequence);
}

// Those outside transactions.
std::map<Offset, std::string> read_records(const Partition& partition, Offset from, Offset limit) {
  return read_values(partition, {.offset = from, .limit = limit}, /*transactional=*/false);
}

}  // namespace

Clients::Clients(Surroundings& world, std::deque<Node>& nodes) : world_(world), nodes_(nodes) {
  for (PartitionIndex index = 0; index < kStatePartition * kProducersForEachPartition; ++index)
    producers_.push_back({.id = index + 1, .partition = index % kStatePartition});
}

void Clients::act() {
  for (Producer& producer : producers_) {
    if (producer.is_waiting || (adds_records_ && world_.events.one_in(2))) produce(producer);
  }
  const auto index = static_cast<PartitionIndex>(world_.events.pick(kStatePartition));
  if (Node* node = pick_leader(nodes_, index, world_.events)) {
    world_.events.after(world_.events.up_to(Millis(5)), [this, node, index] {
      node->serve([this, node, index] {
        if (const auto partition = node->partition(index)) consume(*partition);
      });
    });
  }
}

bool Clients::are_all_answered(PartitionIndex index) const {
  return std::ranges::none_of(producers_, [index](const Producer& producer) {
    return producer.partition == index && producer.is_waiting;
  });
}

void Clients::produce(Producer& producer) {
  producer.is_waiting = true;
  Node* const node = pick_leader(nodes_, producer.partition, world_.events);
  if (node == nullptr) return;
  node->serve([this, node, &producer, sequence = producer.acknowledged] {
    Partition* const leader = node->partition(producer.partition).get();
    if (!leader->as_leader(kNoEpoch, &LeaderRole::check_quorum)) return;
    const std::string value = value_of(producer.id, sequence);
    BatchBuilder batch;
    batch.append({.timestamp = world_.events.wall_time(), .key = value, .value = value});
    Callback<Result<Stored>> done = [this, &producer, sequence, leader](const Result<Stored>& stored) {
      if (stored) on_acknowledged(producer, sequence, *leader, stored->offset);
    };
    std::ignore = leader->append(std::move(batch).finish(Compression::kNone, {producer.id, 0, sequence}),
                                 kNoEpoch, Acks::kAll, done);

    // Compaction leaves a gap where this was.
    BatchBuilder filler;
    filler.append({.timestamp = world_.events.wall_time(), .key = kFiller, .value = kFiller});
    Callback<Result<Stored>> ignore = [](const Result<Stored>& /*stored*/) {};
    std::ignore =
        leader->append(std::move(filler).finish(Compression::kNone, {}), kNoEpoch, Acks::kAll, ignore);
  });
}

void Clients::on_acknowledged(Producer& producer, std::int32_t sequence, const Partition& leader,
                              Offset offset) {
  note_seen(leader, offset, value_of(producer.id, sequence), "acknowledged");
  if (sequence != producer.acknowledged) return;
  ++producer.acknowledged;
  producer.is_waiting = false;
}

void Clients::consume(Partition& partition) {
  constexpr Offset kLatestRecords = 4;
  const Result<Bounds> bounds = partition.as_leader(kNoEpoch, &LeaderRole::bounds);
  if (!bounds) return;
  const Offset limit = world_.defect == Defect::kLeaderServesUncommitted ? partition.log().end_offset()
                                                                         : bounds->high_watermark;
  for (const auto& [offset, value] :
       read_records(partition, std::max<Offset>(bounds->start, limit - kLatestRecords), limit))
    note_seen(partition, offset, value, "read");
}

void Clients::note_seen(const Partition& leader, Offset offset, const std::string& value,
                        std::string_view how) {
  const auto [known, is_new] = seen_.try_emplace({leader.index(), offset}, value);
  if (known->second != value)
    expect(false,
           fmt::format("two records were acknowledged or read at offset {} of {}", offset, leader.name()));
  if (!is_new) return;
  const LeaderEpoch epoch = leader.log().epoch_at(offset);
  const auto has_it = [&](Node& node) { return node.has_synced(leader.index(), offset, epoch); };
  if (std::ranges::count_if(nodes_, has_it) < kPromisedCopies)
    expect(false, fmt::format("a record was {} before two disks had it, at offset {} of {}", how, offset,
                              leader.name()));
}

void Clients::check_replica(const Node& node, PartitionIndex index) {
  const std::shared_ptr<Partition> partition = node.partition(index);
  const std::string where = fmt::format("{} on node {}", partition->name(), node.id());
  std::map<Offset, std::string> records = read_records(*partition, 0, partition->log().end_offset());

  for (const Producer& producer : producers_) {
    if (producer.partition != index) continue;
    std::int32_t next = 0;
    for (const auto& [offset, value] : records) {
      if (value.starts_with(fmt::format("{}:", producer.id)))
        expect(value == value_of(producer.id, next++),
               "a producer's records are repeated or out of order in " + where);
    }
  }
  for (const auto& [place, value] : seen_) {
    if (place.first == index)
      expect(records[place.second] == value, "a committed record is lost from " + where);
  }
}

void Clients::expect(bool holds, const std::string& problem) {
  if (!holds) problems_.insert(problem);
}

}  // namespace baton::broker::simulation
