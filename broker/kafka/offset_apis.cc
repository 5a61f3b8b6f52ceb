#include "broker/api/groups_api.h"
#include "broker/api/transactions_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/offset_messages.h"
#include "proto/kafka/transaction_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr kafka::Version kFirstFetchWithGroupError = 2;
constexpr kafka::Version kFirstBatchedFetch = 8;
constexpr kafka::Version kFirstCommitThatAddsItsGroup = 5;

// A failure of the whole request goes to every partition.
template <typename Response>
void fill_in(const Result<coordinator::Outcomes>& outcomes, Response& response) {
  std::size_t next = 0;
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions) {
      partition.error_code = outcomes ? error_code_of((*outcomes)[next++]) : outcomes.error().code;
    }
  }
}

// These two serve commits both within and outside transactions.
coordinator::CommitRequest decode_commit(auto& request) {
  coordinator::CommitRequest decoded{.group_id = request.group_id,
                                     .caller = {request.member_id, request.group_instance_id.value_or(""),
                                                request.generation_id_or_member_epoch}};
  for (auto& topic : request.topics) {
    for (auto& partition : topic.partitions) {
      decoded.offsets.push_back({.where = partition_of(topic.name, partition.partition_index),
                                 .offset = partition.committed_offset,
                                 .leader_epoch = partition.committed_leader_epoch,
                                 .metadata = std::move(partition.committed_metadata).value_or("")});
    }
  }
  return decoded;
}

auto answer_commit(const auto& request, const auto& reply) {
  return
      [reply, response = outline_response(request)](const Result<coordinator::Outcomes>& outcomes) mutable {
        fill_in(outcomes, response);
        reply(response);
      };
}

void commit_offsets(const Api& api, kafka::OffsetCommitRequest& request,
                    Reply<kafka::OffsetCommitResponse> reply) {
  api.groups().submit(decode_commit(request), answer_commit(request, reply));
}

void commit_in_transaction(const Api& api, kafka::TxnOffsetCommitRequest& request,
                           Reply<kafka::TxnOffsetCommitResponse> reply) {
  api.transactions().commit_offsets({.transactional_id = request.transactional_id,
                                     .producer = {request.producer_id, request.producer_epoch},
                                     .verify_only = reply.context().version < kFirstCommitThatAddsItsGroup},
                                    decode_commit(request), answer_commit(request, reply));
}

void delete_offsets(const Api& api, kafka::OffsetDeleteRequest& request,
                    Reply<kafka::OffsetDeleteResponse> reply) {
  coordinator::DeleteOffsetsRequest decoded{.group_id = request.group_id};
  for (const kafka::OffsetDeleteRequestTopic& topic : request.topics) {
    for (const kafka::OffsetDeleteRequestPartition& partition : topic.partitions) {
      decoded.partitions.push_back(partition_of(topic.name, partition.partition_index));
    }
  }
  auto answer =
      [reply, response = outline_response(request)](const Result<coordinator::Outcomes>& outcomes) mutable {
        if (!outcomes) return reply({.error_code = outcomes.error().code});
        fill_in(outcomes, response);
        reply(response);
      };
  api.groups().submit(std::move(decoded), std::move(answer));
}

coordinator::FetchOffsetsRequest decode_offset_fetch(const kafka::OffsetFetchRequestGroup& group) {
  if (!group.topics) return {.group_id = group.group_id};
  std::vector<TopicPartition> partitions;
  for (const kafka::OffsetFetchRequestTopic& topic : *group.topics) {
    for (const PartitionIndex index : topic.partition_indexes)
      partitions.push_back(partition_of(topic.name, index));
  }
  drop_repeats(partitions);
  return {.group_id = group.group_id, .partitions = std::move(partitions)};
}

std::vector<kafka::OffsetFetchResponseTopic> encode_offsets(coordinator::FetchedOffsets offsets,
                                                            bool require_stable,
                                                            ErrorCode code = ErrorCode::kNone) {
  std::vector<kafka::OffsetFetchResponseTopic> topics;
  for (coordinator::FetchedOffset& fetched : offsets) {
    if (topics.empty() || topics.back().name != fetched.where.topic) topics.push_back({fetched.where.topic});
    const bool is_unstable = require_stable && fetched.pending_for != kNoProducer;
    if (is_unstable) fetched.committed = {};
    topics.back().partitions.push_back({.partition_index = fetched.where.partition,
                                        .committed_offset = fetched.committed.offset,
                                        .committed_leader_epoch = fetched.committed.leader_epoch,
                                        .metadata = std::move(fetched.committed.metadata),
                                        .error_code = is_unstable ? ErrorCode::kUnstableOffsetCommit : code});
  }
  return topics;
}

void fetch_one_group(const Api& api, coordinator::FetchOffsetsRequest request, bool require_stable,
                     const Reply<kafka::OffsetFetchResponse>& reply) {
  // The oldest version has no error for the group, so each partition must carry it.
  coordinator::FetchedOffsets carriers;
  if (reply.context().version < kFirstFetchWithGroupError) {
    for (const TopicPartition& where : *request.partitions) carriers.push_back({.where = where});
  }
  auto answer = [reply, require_stable,
                 carriers = std::move(carriers)](Result<coordinator::FetchedOffsets> offsets) mutable {
    const ErrorCode code = error_code_of(offsets);
    reply({.topics = encode_offsets(std::move(offsets ? *offsets : carriers), require_stable, code),
           .error_code = code});
  };
  api.groups().fetch_starting_offsets(std::move(request), std::move(answer));
}

void fetch_offsets(const Api& api, kafka::OffsetFetchRequest& request,
                   Reply<kafka::OffsetFetchResponse> reply) {
  if (reply.context().version < kFirstBatchedFetch) {
    return fetch_one_group(
        api, decode_offset_fetch({.group_id = request.group_id, .topics = std::move(request.topics)}),
        request.require_stable, reply);
  }
  const auto fetch = [&](const kafka::OffsetFetchRequestGroup& group,
                         Callback<kafka::OffsetFetchResponseGroup> done) {
    api.groups().fetch_starting_offsets(
        decode_offset_fetch(group),
        [id = group.group_id, require_stable = request.require_stable,
         done = std::move(done)](Result<coordinator::FetchedOffsets> offsets) mutable {
          if (!offsets) return done({.group_id = id, .error_code = offsets.error().code});
          done({.group_id = id, .topics = encode_offsets(std::move(*offsets), require_stable)});
        });
  };
  drop_repeats(request.groups, &kafka::OffsetFetchRequestGroup::group_id);
  answer_each(request.groups, reply, &kafka::OffsetFetchResponse::groups, fetch);
}

}  // namespace

void add_offset_apis(Routes& routes) {
  routes.add(commit_offsets, Overlap::kSameApi);  // The coordinator keeps the order of its calls.
  routes.add(commit_in_transaction);
  routes.add(delete_offsets);
  routes.add(fetch_offsets);
}

}  // namespace baton::broker::kafka_door
