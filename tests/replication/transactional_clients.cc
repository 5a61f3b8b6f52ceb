#include "tests/replication/transactional_clients.h"

#include <algorithm>

#include "tests/replication/records.h"

namespace baton::broker::simulation {
namespace {

constexpr Offset kRecordsInRead = 20;

std::map<Offset, std::string> read_committed(const Partition& partition, Offset from, Offset limit) {
  return read_values(partition, {.offset = from, .limit = limit, .aborted = storage::AbortedBatches::kDrop},
                     /*transactional=*/true);
}

}  // namespace

TransactionalClients::TransactionalClients(Surroundings& world, std::deque<Node>& nodes)
    : world_(world), nodes_(nodes) {
  using enum TransactionalProducer::Protocol;
  for (const auto protocol : {kFirst, kSecond})
    producers_.emplace_back(world, nodes, protocol, history_.attempts);
}

void TransactionalClients::start() { std::ranges::for_each(producers_, &TransactionalProducer::start); }

void TransactionalClients::finish() { std::ranges::for_each(producers_, &TransactionalProducer::finish); }

bool TransactionalClients::have_finished() const {
  return std::ranges::all_of(producers_, &TransactionalProducer::has_finished);
}

void TransactionalClients::read() {
  const auto index = static_cast<PartitionIndex>(world_.events.pick(kStatePartition));
  Node* const node = pick_leader(nodes_, index, world_.events);
  if (node == nullptr) return;
  node->serve([this, node, index] {
    const std::shared_ptr<Partition> partition = node->partition(index);
    const Result<Bounds> bounds = partition->as_leader(kNoEpoch, &LeaderRole::bounds);
    if (!bounds) return;
    const Offset limit =
        world_.defect == Defect::kLeaderServesOpenTransactions ? bounds->high_watermark : bounds->last_stable;
    for (const auto& [offset, value] :
         read_committed(*partition, std::max<Offset>(bounds->start, limit - kRecordsInRead), limit))
      history_.delivered.insert(value);
  });
}

std::vector<std::string> TransactionalClients::check(
    const std::vector<std::shared_ptr<Partition>>& replicas) {
  history_.stored.clear();
  for (const std::shared_ptr<Partition>& replica : replicas) {
    for (const auto& [offset, value] : read_committed(*replica, 0, replica->local_bounds()->last_stable))
      history_.stored.insert(value);
  }
  return test::find_violations(history_);
}

std::size_t TransactionalClients::committed_count() const {
  return static_cast<std::size_t>(std::ranges::count(history_.attempts,
                                                     test::AttemptedTransaction::Outcome::kCommitted,
                                                     &test::AttemptedTransaction::outcome));
}

}  // namespace baton::broker::simulation
