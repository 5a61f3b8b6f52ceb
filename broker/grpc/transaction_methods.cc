#include "broker/api/transactions_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/transactions/transaction_messages.h"

namespace baton::broker::grpc_door {
namespace {

template <typename Response>
auto reply_producer(UnaryCall& call, const std::string& id) {
  return reply_result<Response>(call,
                                [id](const coordinator::ProducerIdentity& producer, Response& response) {
                                  encode_producer(id, producer, *response.mutable_producer());
                                });
}

void init_transactions(const Api& api, v1::InitTransactionsRequest& request, UnaryCall& call) {
  const std::string& id = request.transactional_id();
  coordinator::InitProducerRequest decoded{id, Millis(request.timeout_ms())};
  if (request.has_previous()) decoded.known = decode_producer(request.previous());
  api.transactions().init_producer(std::move(decoded),
                                   reply_producer<v1::InitTransactionsResponse>(call, id));
}

void end_transaction(const Api& api, v1::EndTransactionRequest& request, UnaryCall& call) {
  const std::string& id = request.producer().transactional_id();
  api.transactions().end({id, decode_producer(request.producer()), request.commit()},
                         reply_producer<v1::EndTransactionResponse>(call, id));
}

void describe_transaction(const Api& api, v1::DescribeTransactionRequest& request, UnaryCall& call) {
  const auto fill = [](const coordinator::TransactionDescription& described, auto& response) {
    encode_transaction(described, *response.mutable_transaction());
  };
  api.transactions().describe(request.transactional_id(),
                              reply_result<v1::DescribeTransactionResponse>(call, fill));
}

void list_transactions(const Api& api, v1::ListTransactionsRequest& request, UnaryCall& call) {
  coordinator::ListTransactionsRequest decoded{
      .producer_ids = {request.producer_ids().begin(), request.producer_ids().end()}};
  for (const int state : request.states()) decoded.states.push_back(static_cast<TransactionState>(state));
  auto reply = reply_result<v1::ListTransactionsResponse>(
      call, [](const TransactionsApi::Listed& listed, auto& response) {
        for (const auto& each : listed) encode_transaction(each, *response.add_transactions());
      });
  if (request.led_partitions() == 0) return api.transactions().list_everywhere(decoded, std::move(reply));
  decoded.led_partitions = request.led_partitions();
  api.transactions().list_here(std::move(decoded), std::move(reply));
}

void abort_transaction(const Api& api, v1::AbortTransactionRequest& request, UnaryCall& call) {
  coordinator::AbortTransactionRequest decoded{request.transactional_id()};
  if (request.has_only_of()) decoded.only_of = decode_producer(request.only_of());
  api.transactions().abort(std::move(decoded), reply_status<v1::AbortTransactionResponse>(call));
}

void add_partitions(const Api& api, peer::AddPartitionsRequest& request, UnaryCall& call) {
  const auto fill = [](TransactionNumber number, auto& response) { response.set_transaction_number(number); };
  api.transactions().add_for_leader(decode_addition(request),
                                    reply_result<peer::AddPartitionsResponse>(call, fill));
}

void write_markers(const Api& api, peer::WriteMarkersRequest& request, UnaryCall& call) {
  const auto fill = [](const std::vector<bool>& written, auto& response) {
    for (const bool each : written) response.add_written(each);
  };
  api.transactions().write_markers(decode_markers(request),
                                   reply_result<peer::WriteMarkersResponse>(call, fill));
}

}  // namespace

void add_transaction_methods(Routes& routes) {
  routes.add(init_transactions);
  routes.add(end_transaction);
  routes.add(describe_transaction);
  routes.add(list_transactions);
  routes.add(abort_transaction);
}

void add_peer_transaction_methods(Routes& routes) {
  routes.add(add_partitions);
  routes.add(write_markers);
}

}  // namespace baton::broker::grpc_door
