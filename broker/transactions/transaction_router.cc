#include "broker/transactions/transaction_router.h"

#include <algorithm>
#include <utility>

#include "base/server/gather.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/transactions/transaction_messages.h"
#include "coordinator/groups/request_checks.h"

namespace baton::broker {
namespace {

// Calls back with what `read` makes of the other node's response.
template <typename Response, typename T>
void call_node(Peers& peers, NodeId node, const google::protobuf::Message& request, Callback<Result<T>> done,
               T (*read)(const Response&)) {
  peers.call(
      node, request, Rights::unlimited(), [read, done = std::move(done)](const NodeReply& reply) mutable {
        reply ? done(read(static_cast<const Response&>(**reply))) : done(std::unexpected(reply.error()));
      });
}

TransactionNumber read_number(const peer::AddPartitionsResponse& response) {
  return response.transaction_number();
}

MarkerWriter::Written read_written(const peer::WriteMarkersResponse& response) {
  return {response.written().begin(), response.written().end()};
}

TransactionRouter::Listed read_listed(const v1::ListTransactionsResponse& response) {
  TransactionRouter::Listed listed;
  for (const v1::Transaction& each : response.transactions()) listed.push_back(decode_transaction(each));
  return listed;
}

Result<TransactionRouter::Listed> join_lists(std::vector<Result<TransactionRouter::Listed>> lists) {
  TransactionRouter::Listed all;
  for (Result<TransactionRouter::Listed>& list : lists) {
    BATON_TRY(list);
    std::ranges::move(*list, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &coordinator::TransactionDescription::transactional_id);
  return all;
}

}  // namespace

void TransactionRouter::find_coordinator(std::string id, Callback<Result<NodeInfo>> done) const {
  if (is_refused(coordinator::check_transactional_id(id), done)) return;
  if (dependencies_.catalog.find(kTransactionsTopic)) return done(coordinator_of(id));
  const auto roster = dependencies_.catalog.roster();
  if (const Status allowed = roster->require_level(kLevelOfRelease02, "a transaction"); !allowed) {
    log::refusal(fmt::format("refusing transactional id {}: {}", quote(id), allowed.error().message));
    return done(std::unexpected(allowed.error()));
  }

  NewTopic topic = new_optional_topic(kTransactionsTopic, dependencies_.settings, *roster);
  dependencies_.topics.ensure_topic(std::move(topic), [this, id = std::move(id), done = std::move(done)](
                                                          const Result<TopicPtr>& created) mutable {
    if (!created) {
      return done(fail(ErrorCode::kCoordinatorNotAvailable, "cannot create {}: {}", kTransactionsTopic,
                       created.error().message));
    }
    dependencies_.local.runtime().when_loaded(
        [this, id = std::move(id), done = std::move(done)](const Status& /*loaded*/) mutable {
          done(coordinator_of(id));
        });
  });
}

Result<NodeInfo> TransactionRouter::coordinator_of(std::string_view id) const {
  BATON_ASSIGN(const PartitionIndex index, dependencies_.local.partition_of(id));
  const auto roster = dependencies_.catalog.roster();
  if (const NodeInfo* leader =
          roster->node(dependencies_.catalog.leader_of({std::string(kTransactionsTopic), index})))
    return *leader;
  return fail(ErrorCode::kCoordinatorNotAvailable, "no live node coordinates transactional id {}", quote(id));
}

void TransactionRouter::add_partitions(coordinator::AddPartitionsRequest request,
                                       Callback<Result<TransactionNumber>> done) const {
  const Result<NodeInfo> node = coordinator_of(request.transactional_id);
  if (!node) return done(std::unexpected(node.error()));
  if (node->id == dependencies_.settings.node_id)
    return dependencies_.local.submit(std::move(request), std::move(done));
  call_node(dependencies_.peers, node->id, encode_addition(request), std::move(done), read_number);
}

Result<std::map<NodeId, std::int32_t>> TransactionRouter::all_coordinators() const {
  std::map<NodeId, std::int32_t> nodes;
  const Result<TopicPtr> topic = dependencies_.catalog.find(kTransactionsTopic);
  for (PartitionIndex index = 0; topic && index < (*topic)->partition_count; ++index)
    ++nodes[dependencies_.catalog.leader_of({(*topic)->name, index})];
  if (nodes.contains(kNoNode))
    return fail(ErrorCode::kCoordinatorNotAvailable, "a partition of {} has no leader", kTransactionsTopic);
  return nodes;
}

void TransactionRouter::list(const coordinator::ListTransactionsRequest& request,
                             Callback<Result<Listed>> done) const {
  const auto nodes = all_coordinators();
  if (!nodes) return done(std::unexpected(nodes.error()));
  v1::ListTransactionsRequest encoded;
  for (const TransactionState state : request.states)
    encoded.add_states(static_cast<v1::TransactionState>(state));
  for (const ProducerId id : request.producer_ids) encoded.add_producer_ids(id);

  const auto ask = [&](const auto& share, Callback<Result<Listed>> answered) {
    const auto [node, led_partitions] = share;
    encoded.set_led_partitions(led_partitions);
    if (node != dependencies_.settings.node_id)
      return call_node(dependencies_.peers, node, encoded, std::move(answered), read_listed);
    coordinator::ListTransactionsRequest own = request;
    own.led_partitions = led_partitions;
    dependencies_.local.submit(std::move(own), std::move(answered));
  };
  const std::vector shares(nodes->begin(), nodes->end());
  gather<Result<Listed>>(shares, ask, [done = std::move(done)](std::vector<Result<Listed>> lists) mutable {
    done(join_lists(std::move(lists)));
  });
}

void TransactionRouter::abort(const coordinator::AbortTransactionRequest& request,
                              Callback<Status> done) const {
  const Result<NodeInfo> node = coordinator_of(request.transactional_id);
  if (!node) return done(std::unexpected(node.error()));
  if (node->id == dependencies_.settings.node_id) return dependencies_.local.submit(request, std::move(done));
  v1::AbortTransactionRequest encoded;
  encoded.set_transactional_id(request.transactional_id);
  encode_producer(request.transactional_id, request.only_of, *encoded.mutable_only_of());
  dependencies_.peers.call(node->id, encoded, Rights::unlimited(),
                           [done = std::move(done)](const NodeReply& reply) mutable {
                             done(reply ? Status() : std::unexpected(reply.error()));
                           });
}

void TransactionRouter::abort_in_partition(PlacedMarker placed, Callback<Status> done) const {
  if (is_refused(dependencies_.markers.check_forced(placed), done)) return;
  const coordinator::ListTransactionsRequest request{.producer_ids = {placed.marker.producer_id}};
  list(request, [this, placed = std::move(placed),
                 done = std::move(done)](const Result<Listed>& owners) mutable {
    if (!owners) return done(std::unexpected(owners.error()));
    const coordinator::ProducerIdentity producer{placed.marker.producer_id, placed.marker.producer_epoch};
    if (owners->empty() || !is_unfinished(owners->front().state))
      return dependencies_.markers.force_here(placed, std::move(done));
    const coordinator::TransactionDescription& owner = owners->front();
    if (owner.state != TransactionState::kOngoing)
      return done(fail(ErrorCode::kConcurrentTransactions, "the transaction of {} is finishing",
                       quote(owner.transactional_id)));
    if (owner.producer != producer) return dependencies_.markers.force_here(placed, std::move(done));
    abort({owner.transactional_id, producer},
          [this, placed, done = std::move(done)](const Status& aborted) mutable {
            // The partition is still open only if it holds a remnant of an earlier transaction.
            if (!aborted || !dependencies_.markers.check_forced(placed)) return done(aborted);
            dependencies_.markers.force_here(placed, std::move(done));
          });
  });
}

void send_markers(Peers& peers, NodeId node, const std::vector<PlacedMarker>& markers,
                  Callback<Result<MarkerWriter::Written>> done) {
  call_node(peers, node, encode_markers(markers), std::move(done), read_written);
}

}  // namespace baton::broker
