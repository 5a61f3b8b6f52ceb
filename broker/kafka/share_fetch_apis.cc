#include <algorithm>
#include <atomic>

#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/share_sessions.h"
#include "broker/net/memory_pressure.h"
#include "proto/kafka/share_messages.h"

namespace baton::broker::kafka_door {
namespace {

using SharePartitionId = std::pair<TopicId, PartitionIndex>;

// The client then asks for metadata.
constexpr kafka::ShareLeader kUnknownLeader{-1, -1};

Status unknown_topic_id(const TopicId& id) {
  return fail(ErrorCode::kUnknownTopicId, "no topic has id {}", id.to_string());
}

// This node may only have yet to hear of the queue, and clients give up on a partition after any other code.
Status as_retriable(Status outcome) {
  if (!outcome && outcome.error().code == ErrorCode::kGroupIdNotFound)
    outcome.error().code = ErrorCode::kNotLeaderOrFollower;
  return outcome;
}

// Only records are ever acquired, so a client that finds a gap has failed to read a job.
Result<Acknowledgement> decode_type(std::int8_t type, Offset first, Offset last) {
  constexpr std::int8_t kLastType = 4;
  if (type == 0)
    return Acknowledgement{first, last, Verdict::kRelease, {}, "its worker found no record at its offset"};
  if (type < 0 || type > kLastType)
    return fail(ErrorCode::kInvalidRequest, "there is no acknowledgement type {}", type);
  return Acknowledgement{first, last, static_cast<Verdict>(type - 1)};
}

Status decode_batches(const std::vector<kafka::AcknowledgementBatch>& batches,
                      std::vector<Acknowledgement>& out) {
  for (const auto& [first, last, types] : batches) {
    if (first < 0 || last < first || (!out.empty() && first <= out.back().last))
      return fail(ErrorCode::kInvalidRequest, "acknowledgements must be in the order of their offsets");
    if (types.size() != 1 && std::ssize(types) - 1 != last - first)
      return fail(ErrorCode::kInvalidRequest, "offsets {} to {} have {} acknowledgement types", first, last,
                  types.size());
    for (auto run = types.begin(); run != types.end();) {
      const auto end = std::find_if(run, types.end(), [&run](std::int8_t type) { return type != *run; });
      BATON_ASSIGN(out.emplace_back(),
                   decode_type(*run, first + (run - types.begin()),
                               end == types.end() ? last : first + (end - types.begin()) - 1));
      run = end;
    }
  }
  return {};
}

// What a response will say. The core's two callbacks fill it in, and never touch the same member.
class ShareOutcome {
 public:
  // Adds what the request's acknowledgements ask of the core.
  void add_acknowledgements(const Api& api, const std::vector<kafka::ShareTopic>& topics,
                            Exchange& exchange) {
    std::map<SharePartitionId, Result<PartitionAcknowledgements>> decoded;
    for (const auto& [id, partitions] : topics) {
      const std::optional<std::string> name = api.topics().name_of(id);
      for (const auto& [index, batches] : partitions) {
        if (batches.empty()) continue;
        auto& each =
            decoded.try_emplace({id, index}, PartitionAcknowledgements{{name.value_or(""), index}, id})
                .first->second;
        if (!each) continue;
        if (Status valid = name ? decode_batches(batches, each->acknowledgements) : unknown_topic_id(id);
            !valid)
          each = std::unexpected(valid.error());
      }
    }
    for (auto& [partition, each] : decoded) {
      if (each) {
        passed_on_.push_back(partition);
        exchange.acknowledgements.push_back(std::move(*each));
      } else {
        acknowledged[partition] = std::unexpected(each.error());
      }
    }
  }

  void note_acknowledged(Each<void> outcomes) {
    for (std::size_t i = 0; i < outcomes.size(); ++i)
      acknowledged[passed_on_[i]] = as_retriable(std::move(outcomes[i]));
  }

  // Gives the session's partitions by name, and refuses those of topics that do not exist.
  std::shared_ptr<const Interest> name_topics(const Api& api, ShareSession::Partitions partitions) {
    for (auto& [id, indexes] : partitions) {
      if (const std::optional<std::string> name = api.topics().name_of(id)) {
        ids_[*name] = id;
        (*interest_)[*name] = std::move(indexes);
        continue;
      }
      for (const PartitionIndex index : indexes) refused[{id, index}] = unknown_topic_id(id);
    }
    return interest_;
  }

  void note_received(Result<Received> received) {
    if (received) {
      deliveries = std::move(received->deliveries);
      for (auto& [where, failure] : received->refusals)
        refused[{ids_.at(where.topic), where.partition}] = std::unexpected(std::move(failure));
      return;
    }
    for (const auto& [topic, indexes] : *interest_) {
      for (const PartitionIndex index : indexes)
        refused[{ids_.at(topic), index}] = as_retriable(std::unexpected(received.error()));
    }
  }

  std::map<SharePartitionId, Status> acknowledged;
  std::map<SharePartitionId, Status> refused;
  std::vector<Delivery> deliveries;
  std::atomic<int> parts_due = 1;

 private:
  std::vector<SharePartitionId> passed_on_;
  std::map<std::string, TopicId> ids_;
  std::shared_ptr<Interest> interest_ = std::make_shared<Interest>();
};

std::vector<kafka::AcquiredRecords> encode_acquired(const std::vector<coordinator::AcquiredJob>& jobs) {
  std::vector<kafka::AcquiredRecords> ranges;
  for (const coordinator::AcquiredJob& job : jobs) {
    if (!ranges.empty() && ranges.back().last_offset + 1 == job.offset &&
        ranges.back().delivery_count == job.deliveries) {
      ++ranges.back().last_offset;
    } else {
      ranges.push_back({job.offset, job.offset, job.deliveries});
    }
  }
  return ranges;
}

template <typename Topic, typename Part>
void add_by_topic(std::vector<Topic>& topics, const SharePartitionId& partition, Part part) {
  if (topics.empty() || topics.back().topic_id != partition.first) topics.push_back({partition.first});
  part.partition_index = partition.second;
  part.current_leader = kUnknownLeader;
  topics.back().partitions.push_back(std::move(part));
}

kafka::ShareFetchResponse encode_share_fetch(ShareOutcome& outcome, Millis lock_duration) {
  std::map<SharePartitionId, kafka::ShareFetchedPartition> partitions;
  for (const auto& [id, status] : outcome.refused)
    partitions[id] = with_outcome(kafka::ShareFetchedPartition{}, status);
  for (const auto& [id, status] : outcome.acknowledged) {
    partitions[id].acknowledge_error_code = error_code_of(status);
    if (!status) partitions[id].acknowledge_error_message = status.error().message;
  }
  for (Delivery& delivery : outcome.deliveries) {
    kafka::ShareFetchedPartition& partition = partitions[{delivery.topic_id, delivery.where.partition}];
    partition.records.bytes = std::move(delivery.batches);
    partition.acquired_records = encode_acquired(delivery.jobs);
  }
  kafka::ShareFetchResponse response{.acquisition_lock_timeout_ms =
                                         static_cast<std::int32_t>(lock_duration.count())};
  for (auto& [id, partition] : partitions) add_by_topic(response.responses, id, std::move(partition));
  return response;
}

Result<ShareSession::Partitions> change_partitions(ShareSession& session,
                                                   const kafka::ShareFetchRequest& request) {
  ShareSession::Partitions added;
  for (const auto& [id, partitions] : request.topics) {
    for (const kafka::SharePartition& partition : partitions) added[id].insert(partition.partition_index);
  }
  ShareSession::Partitions forgotten;
  for (const auto& [id, partitions] : request.forgotten_topics_data)
    forgotten[id].insert(partitions.begin(), partitions.end());
  return session.change(added, forgotten);
}

// Neither acquire mode exceeds the limit on records, since a worker is sent only the records that it gets.
Demand decode_demand(const kafka::ShareFetchRequest& request, const Call& call) {
  const std::size_t max_bytes = call.api().limit_fetch(
      call.context().client_id, static_cast<std::size_t>(std::max(request.max_bytes, 0)));
  return {.max_jobs = static_cast<std::size_t>(request.max_records),
          .max_bytes = call.memory()->is_spent() ? std::min(max_bytes, net::kSmallResponseBytes) : max_bytes,
          .max_wait = Millis(request.max_wait_ms)};
}

void share_fetch(const std::shared_ptr<ShareSessions>& sessions, const kafka::ShareFetchRequest& request,
                 const Reply<kafka::ShareFetchResponse>& reply) {
  Call& call = reply.call();
  const Api& api = call.api();
  const std::string queue = request.group_id.value_or("");
  const std::string member = request.member_id.value_or("");
  const std::int32_t epoch = request.share_session_epoch;
  const auto session = epoch == ShareSession::kOpeningEpoch ? sessions->open(queue, member, call)
                                                            : sessions->resume(queue, member, epoch, call);
  auto partitions = session ? change_partitions(**session, request) : std::unexpected(session.error());
  if (!partitions) return reply(with_outcome(kafka::ShareFetchResponse{}, partitions));

  const auto outcome = std::make_shared<ShareOutcome>();
  const auto finish_part = [outcome, reply, lock_duration = api.queues().lock_duration(queue)] {
    if (--outcome->parts_due == 0) reply(encode_share_fetch(*outcome, lock_duration));
  };
  Exchange exchange{.closes = epoch == ShareSession::kClosingEpoch};
  outcome->add_acknowledgements(api, request.topics, exchange);
  exchange.on_acknowledged = [outcome, finish_part](Each<void> outcomes) {
    outcome->note_acknowledged(std::move(outcomes));
    finish_part();
  };
  // Under record_limit, Java asks all nodes but one for no records.
  if (!exchange.closes && !request.is_renew_ack && request.max_records > 0) {
    ++outcome->parts_due;
    exchange.demand = decode_demand(request, call);
    exchange.demand.interest = outcome->name_topics(api, std::move(*partitions));
    if (!outcome->refused.empty() || exchange.demand.interest->empty())
      exchange.demand.max_wait = Millis::zero();
    exchange.on_received = [outcome, finish_part](Result<Received> received) {
      outcome->note_received(std::move(received));
      finish_part();
    };
    call.on_impatience([waiting = *session] { waiting->core().end_waits(); });
  }
  (*session)->core().exchange(std::move(exchange));
}

void share_acknowledge(const std::shared_ptr<ShareSessions>& sessions,
                       const kafka::ShareAcknowledgeRequest& request,
                       const Reply<kafka::ShareAcknowledgeResponse>& reply) {
  const Api& api = reply.call().api();
  const std::string queue = request.group_id.value_or("");
  const auto session =
      sessions->resume(queue, request.member_id.value_or(""), request.share_session_epoch, reply.call());
  if (!session) return reply(with_outcome(kafka::ShareAcknowledgeResponse{}, session));

  const auto outcome = std::make_shared<ShareOutcome>();
  for (const auto& [id, partitions] : request.topics) {
    for (const kafka::SharePartition& partition : partitions)
      outcome->acknowledged[{id, partition.partition_index}];
  }
  Exchange exchange{.closes = request.share_session_epoch == ShareSession::kClosingEpoch};
  outcome->add_acknowledgements(api, request.topics, exchange);
  exchange.on_acknowledged = [outcome, reply,
                              lock_duration = api.queues().lock_duration(queue)](Each<void> outcomes) {
    outcome->note_acknowledged(std::move(outcomes));
    kafka::ShareAcknowledgeResponse response{.acquisition_lock_timeout_ms =
                                                 static_cast<std::int32_t>(lock_duration.count())};
    for (const auto& [id, status] : outcome->acknowledged)
      add_by_topic(response.responses, id, with_outcome(kafka::ShareAcknowledgedPartition{}, status));
    reply(response);
  };
  (*session)->core().exchange(std::move(exchange));
}

}  // namespace

void add_share_fetch_apis(Routes& routes, const KafkaLimits& limits) {
  const auto sessions = std::make_shared<ShareSessions>(limits.max_session_partitions);
  routes.add_bound<kafka::ShareFetchRequest>(std::bind_front(share_fetch, sessions));
  routes.add_bound<kafka::ShareAcknowledgeRequest>(std::bind_front(share_acknowledge, sessions));
}

}  // namespace baton::broker::kafka_door
