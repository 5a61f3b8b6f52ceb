#include "broker/transactions/transaction_messages.h"

#include <utility>

namespace baton::broker {
namespace {

static_assert(std::to_underlying(TransactionState::kCompleteAbort) == v1::TRANSACTION_STATE_COMPLETE_ABORT);

void encode_place(const TopicPartition& where, const TopicId& id, peer::TransactionPartition& out) {
  out.set_topic(where.topic);
  out.set_topic_id(std::string(id.raw()));
  out.set_partition(where.partition);
}

template <typename Place>
Place decode_place(const peer::TransactionPartition& place) {
  return {{place.topic(), place.partition()}, TopicId::from_bytes(place.topic_id()).value_or(TopicId{})};
}

}  // namespace

void encode_producer(const std::string& transactional_id, const coordinator::ProducerIdentity& producer,
                     v1::TransactionalProducer& out) {
  out.set_transactional_id(transactional_id);
  out.set_producer_id(producer.id);
  out.set_producer_epoch(producer.epoch);
}

coordinator::ProducerIdentity decode_producer(const v1::TransactionalProducer& producer) {
  const std::int32_t epoch = producer.producer_epoch();
  return {producer.producer_id(), static_cast<std::int16_t>(std::in_range<std::int16_t>(epoch) ? epoch : -1)};
}

void encode_transaction(const coordinator::TransactionDescription& transaction, v1::Transaction& out) {
  encode_producer(transaction.transactional_id, transaction.producer, *out.mutable_producer());
  out.set_state(static_cast<v1::TransactionState>(transaction.state));
  out.set_timeout_ms(static_cast<std::int32_t>(transaction.timeout.count()));
  if (transaction.start_time != kNoTimestamp) out.set_start_time_ms(transaction.start_time);
  out.set_partition_count(static_cast<std::int32_t>(transaction.partition_count));
  for (const TopicPartition& where : transaction.partitions) {
    v1::TopicPartition& added = *out.add_partitions();
    added.set_topic(where.topic);
    added.set_partition(where.partition);
  }
}

coordinator::TransactionDescription decode_transaction(const v1::Transaction& transaction) {
  return {transaction.producer().transactional_id(),
          static_cast<TransactionState>(transaction.state()),
          decode_producer(transaction.producer()),
          Millis(transaction.timeout_ms()),
          transaction.has_start_time_ms() ? transaction.start_time_ms() : kNoTimestamp,
          static_cast<std::size_t>(transaction.partition_count())};
}

peer::AddPartitionsRequest encode_addition(const coordinator::AddPartitionsRequest& request) {
  peer::AddPartitionsRequest out;
  encode_producer(request.transactional_id, request.producer, *out.mutable_producer());
  for (const auto& [where, topic_id] : request.partitions)
    encode_place(where, topic_id, *out.add_partitions());
  out.set_verify_only(request.verify_only);
  return out;
}

coordinator::AddPartitionsRequest decode_addition(const peer::AddPartitionsRequest& request) {
  coordinator::AddPartitionsRequest decoded{.transactional_id = request.producer().transactional_id(),
                                            .producer = decode_producer(request.producer()),
                                            .verify_only = request.verify_only()};
  for (const peer::TransactionPartition& place : request.partitions())
    decoded.partitions.push_back(decode_place<coordinator::TransactionPartition>(place));
  return decoded;
}

peer::WriteMarkersRequest encode_markers(const std::vector<PlacedMarker>& markers) {
  peer::WriteMarkersRequest request;
  for (const auto& [partition, marker] : markers) {
    peer::WriteMarkersRequest::Marker& out = *request.add_markers();
    encode_place(partition.where, partition.topic_id, *out.mutable_partition());
    out.set_producer_id(marker.producer_id);
    out.set_producer_epoch(marker.producer_epoch);
    out.set_commit(marker.is_commit);
    out.set_transaction_number(marker.number);
  }
  return request;
}

std::vector<PlacedMarker> decode_markers(const peer::WriteMarkersRequest& request) {
  std::vector<PlacedMarker> markers;
  for (const peer::WriteMarkersRequest::Marker& each : request.markers()) {
    markers.push_back({decode_place<PartitionRef>(each.partition()),
                       {each.producer_id(), static_cast<std::int16_t>(each.producer_epoch()), each.commit(),
                        each.transaction_number()}});
  }
  return markers;
}

}  // namespace baton::broker
