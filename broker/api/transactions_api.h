#pragma once

#include <string>
#include <vector>

#include "broker/api/api.h"
#include "broker/partitions/requests.h"
#include "coordinator/transactions/api.h"

namespace baton::broker {

struct PlacedMarker;

// Transactions. A request about one id goes to the node that find_coordinator() gives.
class TransactionsApi : ApiArea {
 public:
  using ApiArea::ApiArea;
  using Listed = std::vector<coordinator::TransactionDescription>;

  void find_coordinator(std::string id, Callback<Result<NodeInfo>> done) const;

  // For producers. The two with a spare id get it here.
  void init_producer(coordinator::InitProducerRequest request,
                     Callback<Result<coordinator::ProducerIdentity>> done) const;
  void end(coordinator::EndTransactionRequest request,
           Callback<Result<coordinator::ProducerIdentity>> done) const;
  // Adds all or none. If one partition is refused, the others get kOperationNotAttempted.
  void add_partitions(coordinator::AddPartitionsRequest request, Callback<Each<void>> done) const;
  // Adds the group's partition of the offsets topic. `request` has no partitions.
  void add_group(coordinator::AddPartitionsRequest request, std::string_view group,
                 Callback<Status> done) const;
  // For the group's coordinator. `transaction` has no partitions.
  void commit_offsets(coordinator::AddPartitionsRequest transaction, coordinator::CommitRequest request,
                      coordinator::ReplyCallback<coordinator::CommitRequest> done) const;

  // For administrators. The lists leave out the ids that the caller may not describe.
  void describe(std::string id, Callback<Result<coordinator::TransactionDescription>> done) const;
  void list_here(coordinator::ListTransactionsRequest request, Callback<Result<Listed>> done) const;
  void list_everywhere(const coordinator::ListTransactionsRequest& request,
                       Callback<Result<Listed>> done) const;
  void abort(coordinator::AbortTransactionRequest request, Callback<Status> done) const;
  // For the partition's leader. `marker` has the epoch and the number that describe_producers() gave.
  void abort_in_partition(TopicPartition where, const Marker& marker, Callback<Status> done) const;
  void describe_producers(std::vector<TopicPartition> partitions,
                          Callback<Each<std::vector<storage::ProducerState>>> done) const;

  // For other nodes.
  void add_for_leader(coordinator::AddPartitionsRequest request,
                      Callback<Result<TransactionNumber>> done) const;
  void write_markers(const std::vector<PlacedMarker>& markers,
                     Callback<Result<std::vector<bool>>> done) const;

 private:
  Callback<Result<Listed>> hiding_ids(Callback<Result<Listed>> done) const;
};

}  // namespace baton::broker
