// Admin's calls about transactions.
#include <baton/admin.h>

#include <utility>

#include "base/text.h"
#include "client/admin/blocking_cluster.h"

namespace baton {
namespace {

TransactionDescription description_of(const v1::Transaction& told) {
  TransactionDescription description{.transactional_id = told.producer().transactional_id(),
                                     .state = static_cast<TransactionState>(told.state()),
                                     .producer_id = told.producer().producer_id(),
                                     .producer_epoch = told.producer().producer_epoch(),
                                     .timeout = Millis(told.timeout_ms()),
                                     .partition_count = told.partition_count()};
  if (told.has_start_time_ms()) description.start_time = told.start_time_ms();
  for (const v1::TopicPartition& each : told.partitions())
    description.partitions.push_back({each.topic(), each.partition()});
  return description;
}

}  // namespace

std::vector<TransactionDescription> Admin::list_transactions(const std::vector<TransactionState>& states) {
  v1::ListTransactionsRequest request;
  for (const TransactionState state : states) request.add_states(static_cast<v1::TransactionState>(state));
  const auto response = cluster().call_any(client::rpc::kListTransactions, std::move(request));
  std::vector<TransactionDescription> listed;
  for (const v1::Transaction& each : response.transactions()) listed.push_back(description_of(each));
  return listed;
}

TransactionDescription Admin::describe_transaction(const std::string& transactional_id) {
  v1::DescribeTransactionRequest request;
  request.set_transactional_id(client::checked_text("transactional id", transactional_id));
  return description_of(
      cluster().call_transaction_coordinator(client::rpc::kDescribeTransaction, request).transaction());
}

TransactionDescription Admin::abort_transaction(const std::string& transactional_id) {
  TransactionDescription open = describe_transaction(transactional_id);
  if (open.state != TransactionState::kOngoing) {
    client::raise(ErrorCode::kInvalidTxnState, "{} has no open transaction: its state is {}",
                  quote(transactional_id), to_string(open.state));
  }
  // Naming the epoch keeps a retry from aborting the producer's next transaction.
  v1::AbortTransactionRequest request;
  request.set_transactional_id(transactional_id);
  request.mutable_only_of()->set_producer_id(open.producer_id);
  request.mutable_only_of()->set_producer_epoch(open.producer_epoch);
  cluster().call_transaction_coordinator(client::rpc::kAbortTransaction, std::move(request));
  return open;
}

}  // namespace baton
