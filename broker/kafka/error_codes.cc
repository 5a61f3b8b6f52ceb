#include "broker/kafka/error_codes.h"
#include "broker/metadata/model.h"
#include "broker/monitor/error_counter.h"

#include <algorithm>
#include <initializer_list>

namespace baton::broker::kafka_door {
namespace {

constexpr ErrorCode kNotController{41};

// A missing topic may appear too, but that is an answer in its own right wherever a topic is named.
bool will_pass(ErrorCode code) {
  return is_retriable(code) && code != ErrorCode::kUnknownTopicOrPartition &&
         code != ErrorCode::kUnknownTopicId;
}

// Two codes are unknown to the earlier versions of the APIs that producers use.
ErrorCode code_for_producers(kafka::ApiKey api, kafka::Version version, ErrorCode code) {
  using enum kafka::ApiKey;
  const auto is_since = [&](kafka::ApiKey key, kafka::Version first) {
    return api == key && version >= first;
  };
  if (code == ErrorCode::kInvalidTxnState && (is_since(kProduce, 11) || is_since(kTxnOffsetCommit, 4)))
    return ErrorCode::kTransactionAbortable;
  const bool knows_fencing = is_since(kInitProducerId, 4) || is_since(kAddPartitionsToTxn, 2) ||
                             is_since(kAddOffsetsToTxn, 2) || is_since(kEndTxn, 2);
  return code == ErrorCode::kProducerFenced && !knows_fencing ? ErrorCode::kInvalidProducerEpoch : code;
}

struct Retried {
  ErrorCode code;
  kafka::Version since = 0;
};

constexpr std::initializer_list<Retried> kRetriedInFetch{{ErrorCode::kKafkaStorageError, 6},
                                                         {ErrorCode::kFencedLeaderEpoch, 9},
                                                         {ErrorCode::kUnknownLeaderEpoch, 9}};
constexpr std::initializer_list<Retried> kRetriedInListOffsets{{ErrorCode::kNotLeaderOrFollower},
                                                               {ErrorCode::kFencedLeaderEpoch, 4},
                                                               {ErrorCode::kUnknownLeaderEpoch, 4},
                                                               {ErrorCode::kOffsetNotAvailable, 5}};

// The result takes what an API's clients retry, and what stands for every other passing condition.
auto chooser_for(ErrorCode code, kafka::Version version) {
  return [code, version](std::initializer_list<Retried> retried, ErrorCode otherwise) {
    const auto is_it = [&](const Retried& each) { return each.code == code && version >= each.since; };
    return std::ranges::any_of(retried, is_it) ? code : otherwise;
  };
}

}  // namespace

ErrorCode code_for_clients(kafka::ApiKey api, kafka::Version version, ErrorCode code) {
  using enum ErrorCode;
  using enum kafka::ApiKey;
  if (!will_pass(code)) return code_for_producers(api, version, code);
  const auto among = chooser_for(code, version);
  switch (api) {
    case kProduce:
      return among({{kRequestTimedOut}, {kNotEnoughReplicas}, {kKafkaStorageError, 4}}, kNotLeaderOrFollower);
    case kFetch:
      return among(kRetriedInFetch, kNotLeaderOrFollower);
    case kListOffsets:
      return among(kRetriedInListOffsets, kLeaderNotAvailable);
    case kOffsetForLeaderEpoch:
      return among({{kFencedLeaderEpoch}, {kUnknownLeaderEpoch}}, kNotLeaderOrFollower);
    case kDeleteRecords:
      return among({{kRequestTimedOut}, {kKafkaStorageError}}, kNotLeaderOrFollower);
    case kShareFetch:
    case kShareAcknowledge:
      return among({{kShareSessionNotFound}, {kInvalidShareSessionEpoch}}, kNotLeaderOrFollower);
    case kMetadata:
      return kLeaderNotAvailable;
    case kFindCoordinator:
      return kCoordinatorNotAvailable;
    case kInitProducerId:
    case kAddPartitionsToTxn:
    case kAddOffsetsToTxn:
    case kEndTxn:
      return among({{kNotCoordinator}, {kCoordinatorNotAvailable}, {kConcurrentTransactions}},
                   kCoordinatorLoadInProgress);
    case kWriteTxnMarkers:
    case kDescribeProducers:
      return kNotLeaderOrFollower;
    // A coordinator that is loading removes no member, so the member carries on, as on Kafka.
    case kHeartbeat:
      if (code == kCoordinatorLoadInProgress) return kNone;
      return among({{kNotCoordinator}}, kCoordinatorNotAvailable);
    case kSyncGroup:
      if (code == kCoordinatorLoadInProgress) return kRebalanceInProgress;
      return among({{kNotCoordinator}}, kCoordinatorNotAvailable);
    case kListGroups:
    case kListTransactions:
      return among({{kCoordinatorNotAvailable}}, kCoordinatorLoadInProgress);
    case kOffsetFetch:
      return among({{kNotCoordinator}, {kCoordinatorNotAvailable}, {kUnstableOffsetCommit, 7}},
                   kCoordinatorLoadInProgress);
    case kJoinGroup:
    case kLeaveGroup:
    case kConsumerGroupHeartbeat:
    case kConsumerGroupDescribe:
    case kShareGroupHeartbeat:
    case kShareGroupDescribe:
    case kDescribeShareGroupOffsets:
    case kAlterShareGroupOffsets:
    case kDeleteShareGroupOffsets:
    case kDescribeGroups:
    case kDeleteGroups:
    case kOffsetCommit:
    case kOffsetDelete:
    case kTxnOffsetCommit:
    case kDescribeTransactions:
      return among({{kNotCoordinator}, {kCoordinatorLoadInProgress}}, kCoordinatorNotAvailable);
    // A full disk needs the operator, who should see it at once.
    case kCreateTopics:
    case kDeleteTopics:
    case kCreatePartitions:
    case kAlterConfigs:
    case kIncrementalAlterConfigs:
    case kCreateAcls:
    case kDeleteAcls:
    case kAlterPartitionReassignments:
    case kElectLeaders:
    case kAlterClientQuotas:
    case kAlterUserScramCredentials:
    case kListPartitionReassignments:
      return among({{kKafkaStorageError}}, kNotController);
    // Clients retry no code of the other APIs. Where one can arise, the connection is closed instead.
    default:
      return code;
  }
}

ErrorCode code_to_send(kafka::ApiKey api, kafka::Version version, ErrorCode code) {
  const ErrorCode sent = code_for_clients(api, version, code);
  count_error(Endpoint::kKafkaDoor, sent);
  return sent;
}

}  // namespace baton::broker::kafka_door
