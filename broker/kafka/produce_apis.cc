#include "base/server/log.h"
#include "broker/api/records_api.h"
#include "broker/api/transactions_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/leader_hints.h"
#include "broker/kafka/topic_ids.h"
#include "proto/kafka/record_messages.h"

namespace baton::broker::kafka_door {
namespace {

// Earlier versions carry the message formats that preceded record batches. They are advertised only because
// librdkafka would otherwise not compress.
constexpr kafka::Version kFirstVersionWithBatches = 3;

constexpr kafka::Version kFirstProduceThatAddsPartitions = 12;
constexpr kafka::Version kFirstProduceWithTopicIds = 13;

constexpr std::int16_t kAcksNone = 0;
constexpr std::int16_t kAcksLeader = 1;
constexpr std::int16_t kAcksAll = -1;

Status check_request(const kafka::ProduceRequest& request, kafka::Version version) {
  if (version < kFirstVersionWithBatches) {
    return fail(ErrorCode::kUnsupportedVersion, "Produce version {} has no record batches", version);
  }
  if (request.acks != kAcksNone && request.acks != kAcksLeader && request.acks != kAcksAll) {
    return fail(ErrorCode::kInvalidRequiredAcks, "acks is {}, which is not 0, 1 or -1", request.acks);
  }
  return {};
}

Acks decode_acks(std::int16_t acks) {
  if (acks == kAcksNone) return Acks::kLeader;
  return acks == kAcksLeader ? Acks::kLeaderIfAllowed : Acks::kAll;
}

// The result borrows from `request`, and stays valid if that is moved.
ProduceRequest decode_request(const kafka::ProduceRequest& request, kafka::Version version) {
  ProduceRequest decoded{.acks = decode_acks(request.acks), .may_resume_sequences = true};
  // Some clients send an empty id for none.
  if (request.transactional_id.value_or("") != "")
    decoded.transaction = {.transactional_id = request.transactional_id,
                           .verify_only = version < kFirstProduceThatAddsPartitions};
  if (request.timeout_ms > 0) decoded.timeout = Millis(request.timeout_ms);
  for (const kafka::TopicProduceData& topic : request.topic_data) {
    for (const kafka::PartitionProduceData& partition : topic.partition_data) {
      decoded.batches.push_back({topic.name, partition.index, partition.records.value_or("")});
      if (version >= kFirstProduceWithTopicIds) decoded.batches.back().topic_id = topic.topic_id;
    }
  }
  return decoded;
}

kafka::PartitionProduceResponse encode_stored(PartitionIndex index, const ProduceReply& outcomes,
                                              std::size_t batch) {
  const Result<Stored>& stored = outcomes.batches[batch];
  if (stored) {
    return {.index = index,
            .base_offset = stored->offset,
            .log_append_time_ms = stored->append_time,
            .log_start_offset = stored->start_offset};
  }
  kafka::PartitionProduceResponse refusal{.index = index, .base_offset = kNoOffset};
  if (const auto found = outcomes.record_errors.find(batch); found != outcomes.record_errors.end()) {
    for (const RecordError& error : found->second)
      refusal.record_errors.push_back({error.index, error.message});
  }
  return with_outcome(std::move(refusal), stored);
}

// `outcomes` has one for each partition of the request.
void answer(const Api& api, const kafka::ProduceRequest& request, const ProduceReply& outcomes,
            const Reply<kafka::ProduceResponse>& reply) {
  if (request.acks == kAcksNone) {
    // Closing the connection is the only way to make such a producer look at its metadata again.
    for (const Result<Stored>& outcome : outcomes.batches) {
      if (!outcome) return reply.call().refuse("a produce with acks=0 failed: " + outcome.error().describe());
    }
    return reply.call().answer_nothing();
  }

  kafka::ProduceResponse response;
  std::size_t batch = 0;
  for (const kafka::TopicProduceData& topic : request.topic_data) {
    response.responses.push_back({.name = topic.name, .topic_id = topic.topic_id});
    for (const kafka::PartitionProduceData& partition : topic.partition_data) {
      auto& stored = response.responses.back().partition_responses.emplace_back(
          encode_stored(partition.index, outcomes, batch++));
      if (stored.error_code == ErrorCode::kNone) continue;
      stored.error_code =
          unless_unnamed(topic, reply.context().version >= kFirstProduceWithTopicIds, stored.error_code);
      hint_at_leader(api, reply.context().listener, partition_of(topic.name, partition.index), stored,
                     response.node_endpoints);
    }
  }
  reply(response);
}

void produce(const Api& api, kafka::ProduceRequest& request, Reply<kafka::ProduceResponse> reply) {
  if (reply.context().version >= kFirstProduceWithTopicIds) name_topics(api, request.topic_data);
  ProduceRequest decoded = decode_request(request, reply.context().version);
  if (const Status valid = check_request(request, reply.context().version); !valid) {
    const Result<Stored> refusal = std::unexpected(valid.error());
    return answer(api, request, {.batches = std::vector(decoded.batches.size(), refusal)}, reply);
  }

  std::shared_ptr<ProduceSession>& session = reply.call().sessions().produce;
  if (!session) session = api.records().open_produce_session(reply.call().loop());
  session->produce(std::move(decoded),
                   [api, request = std::move(request), reply](const ProduceReply& stored) {
                     answer(api, request, stored, reply);
                   });
}

void init_transactional_producer(const Api& api, kafka::InitProducerIdRequest& request,
                                 const Reply<kafka::InitProducerIdResponse>& reply) {
  api.transactions().init_producer({std::move(*request.transactional_id),
                                    Millis(request.transaction_timeout_ms),
                                    {request.producer_id, request.producer_epoch}},
                                   [reply](const Result<coordinator::ProducerIdentity>& outcome) {
                                     const coordinator::ProducerIdentity producer =
                                         outcome.value_or(coordinator::ProducerIdentity{});
                                     reply({.error_code = error_code_of(outcome),
                                            .producer_id = producer.id,
                                            .producer_epoch = producer.epoch});
                                   });
}

// An idempotent producer that names its current id gets a new one too, as in Kafka: its sequences start
// afresh.
void init_producer_id(const Api& api, kafka::InitProducerIdRequest& request,
                      Reply<kafka::InitProducerIdResponse> reply) {
  constexpr std::int16_t kNoProducerEpoch = -1;
  if (request.transactional_id) return init_transactional_producer(api, request, reply);
  api.records().new_producer_id([reply](const Result<ProducerId>& id) {
    if (id) return reply({.producer_id = *id});
    if (id.error().code == ErrorCode::kClusterAuthorizationFailed) {
      return reply({.error_code = id.error().code, .producer_epoch = kNoProducerEpoch});
    }
    // Clients take most other errors here as fatal, though a full disk or queue passes.
    log::warn("cannot give out a producer id: {}", id.error().message);
    reply({.error_code = ErrorCode::kCoordinatorLoadInProgress, .producer_epoch = kNoProducerEpoch});
  });
}

}  // namespace

void add_produce_apis(Routes& routes) {
  routes.add(produce, Overlap::kSameApi);
  routes.add(init_producer_id);
}

}  // namespace baton::broker::kafka_door
