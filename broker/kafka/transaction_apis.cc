#include <algorithm>
#include <utility>

#include "broker/api/transactions_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/transaction_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr kafka::Version kFirstEndThatRaisesEpoch = 5;

// Kafka's tools hand a producer's "coordinator epoch" back in order to abort, but make 0 of a negative one.
// So it is one more than the number of the producer's last transaction.
std::int32_t to_coordinator_epoch(TransactionNumber last) {
  return last == kNoTransaction ? 0 : advance_sequence(last, 1);
}

TransactionNumber from_coordinator_epoch(std::int32_t epoch) {
  return epoch <= 0 ? kNoTransaction : epoch - 1;
}

void add_partitions_to_txn(const Api& api, kafka::AddPartitionsToTxnRequest& request,
                           Reply<kafka::AddPartitionsToTxnResponse> reply) {
  constexpr kafka::Version kFirstForBrokersOnly = 4;
  if (reply.context().version >= kFirstForBrokersOnly)
    return reply({.error_code = ErrorCode::kClusterAuthorizationFailed});
  coordinator::AddPartitionsRequest decoded{
      .transactional_id = std::move(request.v3_and_below_transactional_id),
      .producer = {request.v3_and_below_producer_id, request.v3_and_below_producer_epoch},
      .connection = reply.context().connected_at};
  for (const kafka::AddPartitionsToTxnTopic& topic : request.v3_and_below_topics) {
    for (const PartitionIndex index : topic.partitions)
      decoded.partitions.push_back({partition_of(topic.name, index)});
  }
  auto answer = [reply, topics = std::move(request.v3_and_below_topics)](const Each<void>& outcomes) {
    kafka::AddPartitionsToTxnResponse response;
    auto next = outcomes.begin();
    for (const kafka::AddPartitionsToTxnTopic& topic : topics) {
      auto& results = response.results_by_topic_v3_and_below.emplace_back(topic.name).results_by_partition;
      for (const PartitionIndex index : topic.partitions) results.push_back({index, error_code_of(*next++)});
    }
    reply(response);
  };
  api.transactions().add_partitions(std::move(decoded), std::move(answer));
}

void add_offsets_to_txn(const Api& api, kafka::AddOffsetsToTxnRequest& request,
                        Reply<kafka::AddOffsetsToTxnResponse> reply) {
  api.transactions().add_group({.transactional_id = std::move(request.transactional_id),
                                .producer = {request.producer_id, request.producer_epoch},
                                .connection = reply.context().connected_at},
                               request.group_id,
                               [reply](const Status& added) { reply({.error_code = error_code_of(added)}); });
}

void end_txn(const Api& api, kafka::EndTxnRequest& request, Reply<kafka::EndTxnResponse> reply) {
  const auto answer = [reply](const Result<coordinator::ProducerIdentity>& next) {
    if (next) return reply({.producer_id = next->id, .producer_epoch = next->epoch});
    if (next.error().code == ErrorCode::kNetworkException) return reply.call().refuse(next.error().message);
    reply({.error_code = next.error().code});
  };
  api.transactions().end({.transactional_id = std::move(request.transactional_id),
                          .producer = {request.producer_id, request.producer_epoch},
                          .is_commit = request.committed,
                          .raises_epoch = reply.context().version >= kFirstEndThatRaisesEpoch,
                          .connection = reply.context().connected_at},
                         answer);
}

std::vector<TopicPartition> distinct_partitions(const std::vector<kafka::IndexedTopic>& topics) {
  std::vector<TopicPartition> partitions;
  for (const kafka::IndexedTopic& topic : topics) {
    for (const PartitionIndex index : topic.partition_indexes)
      partitions.push_back(partition_of(topic.name, index));
  }
  drop_repeats(partitions);
  return partitions;
}

// Adds an entry for the partition, under the last of `topics` if that is its topic.
template <typename Topic>
auto& add_entry(std::vector<Topic>& topics, const TopicPartition& where) {
  if (topics.empty() || topics.back().name != where.topic) topics.push_back({where.topic});
  return topics.back().partitions.emplace_back(where.partition);
}

void write_txn_markers(const Api& api, kafka::WriteTxnMarkersRequest& request,
                       Reply<kafka::WriteTxnMarkersResponse> reply) {
  const auto write = [&](const kafka::WritableTxnMarker& asked,
                         Callback<kafka::WritableTxnMarkerResult> done) {
    const Marker marker{asked.producer_id, asked.producer_epoch, asked.transaction_result,
                        from_coordinator_epoch(asked.coordinator_epoch)};
    const std::vector<TopicPartition> partitions = distinct_partitions(asked.topics);
    const auto abort = [&](const TopicPartition& where, Callback<Status> aborted) {
      api.transactions().abort_in_partition(where, marker, std::move(aborted));
    };
    gather<Status>(partitions, abort,
                   [marker, partitions, done = std::move(done)](const Each<void>& outcomes) mutable {
                     kafka::WritableTxnMarkerResult result{marker.producer_id};
                     for (std::size_t i = 0; i < partitions.size(); ++i)
                       add_entry(result.topics, partitions[i]).error_code = error_code_of(outcomes[i]);
                     done(std::move(result));
                   });
  };
  answer_each(request.markers, reply, &kafka::WriteTxnMarkersResponse::markers, write);
}

void describe_producers(const Api& api, kafka::DescribeProducersRequest& request,
                        Reply<kafka::DescribeProducersResponse> reply) {
  const std::vector<TopicPartition> partitions = distinct_partitions(request.topics);
  api.transactions().describe_producers(
      partitions, [partitions, reply](const Each<std::vector<storage::ProducerState>>& outcomes) {
        kafka::DescribeProducersResponse response;
        for (std::size_t i = 0; i < partitions.size(); ++i) {
          kafka::PartitionProducers& entry = add_entry(response.topics, partitions[i]);
          entry = with_outcome(std::move(entry), outcomes[i]);
          if (!outcomes[i]) continue;
          for (const storage::ProducerState& each : *outcomes[i]) {
            entry.active_producers.push_back({each.id, each.epoch, each.last_sequence, each.last_write_time,
                                              to_coordinator_epoch(each.last_transaction), each.open_since});
          }
        }
        reply(response);
      });
}

kafka::DescribedTransaction encode_transaction(const coordinator::TransactionDescription& transaction) {
  kafka::DescribedTransaction encoded{
      .transactional_id = transaction.transactional_id,
      .transaction_state = std::string(to_string(transaction.state)),
      .transaction_timeout_ms = static_cast<std::int32_t>(transaction.timeout.count()),
      .transaction_start_time_ms = transaction.start_time,
      .producer_id = transaction.producer.id,
      .producer_epoch = transaction.producer.epoch};
  for (const TopicPartition& where : transaction.partitions) {
    if (encoded.topics.empty() || encoded.topics.back().topic != where.topic)
      encoded.topics.push_back({where.topic});
    encoded.topics.back().partitions.push_back(where.partition);
  }
  return encoded;
}

void describe_transactions(const Api& api, kafka::DescribeTransactionsRequest& request,
                           Reply<kafka::DescribeTransactionsResponse> reply) {
  const auto describe = [&](const std::string& id, Callback<kafka::DescribedTransaction> done) {
    api.transactions().describe(
        id, [id, done = std::move(done)](const Result<coordinator::TransactionDescription>& found) mutable {
          done(found ? encode_transaction(*found) : kafka::DescribedTransaction{found.error().code, id});
        });
  };
  drop_repeats(request.transactional_ids);
  answer_each(request.transactional_ids, reply, &kafka::DescribeTransactionsResponse::transaction_states,
              describe);
}

std::optional<TransactionState> decode_transaction_state(std::string_view name) {
  for (std::uint8_t number = 0; number <= std::to_underlying(TransactionState::kCompleteAbort); ++number) {
    if (const auto state = static_cast<TransactionState>(number); to_string(state) == name) return state;
  }
  return std::nullopt;
}

void list_transactions(const Api& api, kafka::ListTransactionsRequest& request,
                       Reply<kafka::ListTransactionsResponse> reply) {
  coordinator::ListTransactionsRequest decoded{.producer_ids = std::move(request.producer_id_filters),
                                               .pattern = request.transactional_id_pattern.value_or("")};
  if (request.duration_filter >= 0) decoded.started_before = wall_now() - request.duration_filter;
  kafka::ListTransactionsResponse response;
  drop_repeats(request.state_filters);
  for (std::string& name : request.state_filters) {
    const std::optional<TransactionState> state = decode_transaction_state(name);
    state ? decoded.states.push_back(*state) : response.unknown_state_filters.push_back(std::move(name));
  }
  if (decoded.states.empty() && !request.state_filters.empty()) return reply(response);

  api.transactions().list_here(
      std::move(decoded),
      [reply, response = std::move(response)](const Result<TransactionsApi::Listed>& listed) mutable {
        if (!listed) return reply({.error_code = listed.error().code});
        for (const coordinator::TransactionDescription& each : *listed)
          response.transaction_states.push_back(
              {each.transactional_id, each.producer.id, std::string(to_string(each.state))});
        reply(response);
      });
}

}  // namespace

void add_transaction_apis(Routes& routes) {
  routes.add(add_partitions_to_txn);
  routes.add(add_offsets_to_txn);
  routes.add(end_txn);
  routes.add(write_txn_markers);
  routes.add(describe_producers);
  routes.add(describe_transactions);
  routes.add(list_transactions);
}

}  // namespace baton::broker::kafka_door
