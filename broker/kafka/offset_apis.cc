#include "broker/api/groups_api.h"
#include "broker/api/transactions_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/topic_ids.h"
#include "broker/metadata/mirror_model.h"
#include "proto/kafka/offset_messages.h"
#include "proto/kafka/transaction_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr kafka::Version kFirstFetchWithGroupError = 2;
constexpr kafka::Version kFirstBatchedFetch = 8;
constexpr kafka::Version kFirstCommitThatAddsItsGroup = 5;
constexpr kafka::Version kFirstOffsetsWithTopicIds = 10;

// A failure of the whole request goes to every partition.
template <typename Response>
void fill_in(const Result<coordinator::Outcomes>& outcomes, Response& response, bool has_ids = false) {
  std::size_t next = 0;
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions) {
      partition.error_code = outcomes ? unless_unnamed(topic, has_ids, error_code_of((*outcomes)[next++]))
                                      : outcomes.error().code;
    }
  }
}

// These two serve commits both within and outside transactions.
coordinator::CommitRequest decode_commit(auto& request) {
  coordinator::CommitRequest decoded{.group_id = request.group_id,
                                     .caller = {request.member_id, request.group_instance_id.value_or(""),
                                                request.generation_id_or_member_epoch},
                                     .may_lack_group_id = true};
  for (auto& topic : request.topics) {
    for (auto& partition : topic.partitions) {
      decoded.offsets.push_back({.where = partition_of(topic.name, partition.partition_index),
                                 .offset = partition.committed_offset,
                                 .leader_epoch = partition.committed_leader_epoch,
                                 .metadata = std::move(partition.committed_metadata).value_or("")});
      decoded.offsets.back().topic_id = topic.topic_id;
    }
  }
  return decoded;
}

auto answer_commit(const auto& request, const auto& reply, bool has_ids) {
  return [reply, has_ids,
          response = outline_response(request)](const Result<coordinator::Outcomes>& outcomes) mutable {
    fill_in(outcomes, response, has_ids);
    reply(response);
  };
}

void commit_offsets(const Api& api, kafka::OffsetCommitRequest& request,
                    Reply<kafka::OffsetCommitResponse> reply) {
  const bool has_ids = reply.context().version >= kFirstOffsetsWithTopicIds;
  if (has_ids) name_topics(api, request.topics);
  api.groups().submit(decode_commit(request), answer_commit(request, reply, has_ids));
}

void commit_in_transaction(const Api& api, kafka::TxnOffsetCommitRequest& request,
                           Reply<kafka::TxnOffsetCommitResponse> reply) {
  const bool has_ids = reply.context().version >= kafka::kFirstTxnCommitWithTopicIds;
  if (has_ids) name_topics(api, request.topics);
  api.transactions().commit_offsets({.transactional_id = request.transactional_id,
                                     .producer = {request.producer_id, request.producer_epoch},
                                     .verify_only = reply.context().version < kFirstCommitThatAddsItsGroup},
                                    decode_commit(request), answer_commit(request, reply, has_ids));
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
    topics.back().partitions.push_back(
        {.partition_index = fetched.where.partition,
         .committed_offset = fetched.committed.offset,
         .committed_leader_epoch = fetched.committed.leader_epoch == kCopiedOffsetEpoch
                                       ? baton::kNoEpoch
                                       : fetched.committed.leader_epoch,
         .metadata = std::move(fetched.committed.metadata),
         .error_code = is_unstable ? ErrorCode::kUnstableOffsetCommit : code});
  }
  return topics;
}

// Takes the topics that cannot be asked about out of the request, and returns the answers for them.
std::vector<kafka::OffsetFetchResponseTopic> set_aside_refused(const Api& api,
                                                               kafka::OffsetFetchRequestGroup& group,
                                                               bool has_ids) {
  std::vector<kafka::OffsetFetchResponseTopic> refused;
  if (!group.topics) return refused;
  if (has_ids) name_topics(api, *group.topics);
  std::erase_if(*group.topics, [&](const kafka::OffsetFetchRequestTopic& topic) {
    const ErrorCode code = has_ids && topic.name.empty()
                               ? ErrorCode::kUnknownTopicId
                               : error_code_of(api.rights().on_topic(AclOperation::kDescribe, topic.name));
    if (code == ErrorCode::kNone) return false;
    refused.push_back({.name = topic.name, .topic_id = topic.topic_id});
    for (const PartitionIndex index : topic.partition_indexes)
      refused.back().partitions.push_back(
          {.partition_index = index, .committed_offset = kNoOffset, .error_code = code});
    return true;
  });
  return refused;
}

// A topic that has gone since keeps the id that it was asked about by, or is left out.
void add_topic_ids(const Api& api, const kafka::OffsetFetchRequestGroup& asked,
                   std::vector<kafka::OffsetFetchResponseTopic>& topics) {
  std::map<std::string_view, TopicId> ids;
  if (asked.topics) {
    for (const kafka::OffsetFetchRequestTopic& topic : *asked.topics) ids.emplace(topic.name, topic.topic_id);
  }
  for (kafka::OffsetFetchResponseTopic& topic : topics) {
    if (asked.topics) {
      topic.topic_id = ids[topic.name];
    } else if (const Result<TopicPtr> found = api.topics().find(topic.name)) {
      topic.topic_id = (*found)->id;
    }
  }
  std::erase_if(topics, [](const auto& topic) { return topic.topic_id.is_nil(); });
}

void fetch_group(const Api& api, kafka::Version version, bool require_stable,
                 kafka::OffsetFetchRequestGroup group, Callback<kafka::OffsetFetchResponseGroup> done) {
  const bool has_ids = version >= kFirstOffsetsWithTopicIds;
  auto refused = set_aside_refused(api, group, has_ids);
  coordinator::FetchOffsetsRequest request = decode_offset_fetch(group);
  // The oldest version has no error for the group, so each partition must carry it.
  coordinator::FetchedOffsets carriers;
  if (version < kFirstFetchWithGroupError) {
    for (const TopicPartition& where : *request.partitions) carriers.push_back({.where = where});
  }
  auto answer = [api, has_ids, require_stable, group = std::move(group), refused = std::move(refused),
                 carriers = std::move(carriers),
                 done = std::move(done)](Result<coordinator::FetchedOffsets> offsets) mutable {
    const ErrorCode code = error_code_of(offsets);
    auto topics = encode_offsets(std::move(offsets ? *offsets : carriers), require_stable, code);
    if (has_ids) add_topic_ids(api, group, topics);
    if (offsets || !topics.empty()) std::ranges::move(refused, std::back_inserter(topics));
    done({group.group_id, std::move(topics), code});
  };
  api.groups().fetch_starting_offsets(std::move(request), std::move(answer));
}

void fetch_offsets(const Api& api, kafka::OffsetFetchRequest& request,
                   Reply<kafka::OffsetFetchResponse> reply) {
  const auto fetch =
      std::bind_front(fetch_group, std::cref(api), reply.context().version, request.require_stable);
  if (reply.context().version < kFirstBatchedFetch) {
    return fetch(
        kafka::OffsetFetchRequestGroup{.group_id = request.group_id, .topics = std::move(request.topics)},
        [reply](kafka::OffsetFetchResponseGroup group) {
          reply({.topics = std::move(group.topics), .error_code = group.error_code});
        });
  }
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
