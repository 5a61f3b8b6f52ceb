#pragma once

#include <map>
#include <string>
#include <vector>

#include "broker/peers/peers.h"
#include "broker/topics/internal_topics.h"
#include "broker/transactions/marker_writer.h"
#include "coordinator/transactions/transaction_coordinator.h"

namespace baton::broker {

// Takes requests about transactions to their coordinators, on this node or another. Thread-safe, and no call
// blocks.
class TransactionRouter {
 public:
  using Listed = std::vector<coordinator::TransactionDescription>;

  // Each must outlive the router.
  struct Dependencies {
    const NodeSettings& settings;
    const Catalog& catalog;
    TopicAdmin& topics;
    Peers& peers;
    coordinator::TransactionCoordinator& local;
    const MarkerWriter& markers;
  };

  explicit TransactionRouter(const Dependencies& dependencies) : dependencies_(dependencies) {}

  // The cluster's first call creates the transactions topic.
  void find_coordinator(std::string id, Callback<Result<NodeInfo>> done) const;
  // For a leader that is about to store a transaction's first batch or offset.
  void add_partitions(coordinator::AddPartitionsRequest request,
                      Callback<Result<TransactionNumber>> done) const;
  // Of the whole cluster. It fails unless every coordinator answers. Only the filters on states and producers
  // apply.
  void list(const coordinator::ListTransactionsRequest& request, Callback<Result<Listed>> done) const;
  // An administrator aborts the transaction that a producer has open in a partition which this node leads. If
  // a coordinator knows it, it is aborted whole, since otherwise the rest could still commit.
  void abort_in_partition(PlacedMarker placed, Callback<Status> done) const;

 private:
  Result<NodeInfo> coordinator_of(std::string_view id) const;
  // With how many partitions each leads.
  Result<std::map<NodeId, std::int32_t>> all_coordinators() const;
  void abort(const coordinator::AbortTransactionRequest& request, Callback<Status> done) const;

  const Dependencies dependencies_;
};

// As MarkerWriter::Dependencies::send.
void send_markers(Peers& peers, NodeId node, const std::vector<PlacedMarker>& markers,
                  Callback<Result<MarkerWriter::Written>> done);

}  // namespace baton::broker
