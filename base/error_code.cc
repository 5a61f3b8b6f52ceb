#include <baton/error_code.h>

#include <algorithm>
#include <array>

namespace baton {
namespace {

struct Description {
  ErrorCode code;
  std::string_view name;
  bool retriable = false;
};

constexpr bool kRetriable = true;

constexpr auto kDescriptions = [] {
  using enum ErrorCode;
  return std::to_array<Description>({
      {kUnknownServerError, "UNKNOWN_SERVER_ERROR"},
      {kNone, "NONE"},
      {kOffsetOutOfRange, "OFFSET_OUT_OF_RANGE"},
      {kCorruptMessage, "CORRUPT_MESSAGE"},
      {kUnknownTopicOrPartition, "UNKNOWN_TOPIC_OR_PARTITION", kRetriable},
      {kLeaderNotAvailable, "LEADER_NOT_AVAILABLE", kRetriable},
      {kNotLeaderOrFollower, "NOT_LEADER_OR_FOLLOWER", kRetriable},
      {kRequestTimedOut, "REQUEST_TIMED_OUT", kRetriable},
      {kBrokerNotAvailable, "BROKER_NOT_AVAILABLE", kRetriable},
      {kReplicaNotAvailable, "REPLICA_NOT_AVAILABLE"},
      {kMessageTooLarge, "MESSAGE_TOO_LARGE"},
      {kOffsetMetadataTooLarge, "OFFSET_METADATA_TOO_LARGE"},
      {kNetworkException, "NETWORK_EXCEPTION", kRetriable},
      {kCoordinatorLoadInProgress, "COORDINATOR_LOAD_IN_PROGRESS", kRetriable},
      {kCoordinatorNotAvailable, "COORDINATOR_NOT_AVAILABLE", kRetriable},
      {kNotCoordinator, "NOT_COORDINATOR", kRetriable},
      {kInvalidTopicException, "INVALID_TOPIC_EXCEPTION"},
      {kRecordListTooLarge, "RECORD_LIST_TOO_LARGE"},
      {kNotEnoughReplicas, "NOT_ENOUGH_REPLICAS", kRetriable},
      {kNotEnoughReplicasAfterAppend, "NOT_ENOUGH_REPLICAS_AFTER_APPEND", kRetriable},
      {kInvalidRequiredAcks, "INVALID_REQUIRED_ACKS"},
      {kIllegalGeneration, "ILLEGAL_GENERATION"},
      {kInconsistentGroupProtocol, "INCONSISTENT_GROUP_PROTOCOL"},
      {kInvalidGroupId, "INVALID_GROUP_ID"},
      {kUnknownMemberId, "UNKNOWN_MEMBER_ID"},
      {kInvalidSessionTimeout, "INVALID_SESSION_TIMEOUT"},
      {kRebalanceInProgress, "REBALANCE_IN_PROGRESS"},
      {kInvalidCommitOffsetSize, "INVALID_COMMIT_OFFSET_SIZE"},
      {kTopicAuthorizationFailed, "TOPIC_AUTHORIZATION_FAILED"},
      {kGroupAuthorizationFailed, "GROUP_AUTHORIZATION_FAILED"},
      {kClusterAuthorizationFailed, "CLUSTER_AUTHORIZATION_FAILED"},
      {kInvalidTimestamp, "INVALID_TIMESTAMP"},
      {kUnsupportedSaslMechanism, "UNSUPPORTED_SASL_MECHANISM"},
      {kIllegalSaslState, "ILLEGAL_SASL_STATE"},
      {kUnsupportedVersion, "UNSUPPORTED_VERSION"},
      {kTopicAlreadyExists, "TOPIC_ALREADY_EXISTS"},
      {kInvalidPartitions, "INVALID_PARTITIONS"},
      {kInvalidReplicationFactor, "INVALID_REPLICATION_FACTOR"},
      {kInvalidReplicaAssignment, "INVALID_REPLICA_ASSIGNMENT"},
      {kInvalidConfig, "INVALID_CONFIG"},
      {kInvalidRequest, "INVALID_REQUEST"},
      {kPolicyViolation, "POLICY_VIOLATION"},
      {kOutOfOrderSequenceNumber, "OUT_OF_ORDER_SEQUENCE_NUMBER"},
      {kDuplicateSequenceNumber, "DUPLICATE_SEQUENCE_NUMBER"},
      {kInvalidProducerEpoch, "INVALID_PRODUCER_EPOCH"},
      {kInvalidTxnState, "INVALID_TXN_STATE"},
      {kInvalidProducerIdMapping, "INVALID_PRODUCER_ID_MAPPING"},
      {kInvalidTransactionTimeout, "INVALID_TRANSACTION_TIMEOUT"},
      {kConcurrentTransactions, "CONCURRENT_TRANSACTIONS", kRetriable},
      {kTransactionCoordinatorFenced, "TRANSACTION_COORDINATOR_FENCED"},
      {kTransactionalIdAuthorizationFailed, "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"},
      {kSecurityDisabled, "SECURITY_DISABLED"},
      {kOperationNotAttempted, "OPERATION_NOT_ATTEMPTED"},
      {kKafkaStorageError, "KAFKA_STORAGE_ERROR", kRetriable},
      {kLogDirNotFound, "LOG_DIR_NOT_FOUND"},
      {kSaslAuthenticationFailed, "SASL_AUTHENTICATION_FAILED"},
      {kUnknownProducerId, "UNKNOWN_PRODUCER_ID"},
      {kDelegationTokenAuthDisabled, "DELEGATION_TOKEN_AUTH_DISABLED"},
      {kNonEmptyGroup, "NON_EMPTY_GROUP"},
      {kGroupIdNotFound, "GROUP_ID_NOT_FOUND"},
      {kTopicDeletionDisabled, "TOPIC_DELETION_DISABLED"},
      {kFencedLeaderEpoch, "FENCED_LEADER_EPOCH", kRetriable},
      {kUnknownLeaderEpoch, "UNKNOWN_LEADER_EPOCH", kRetriable},
      {kUnsupportedCompressionType, "UNSUPPORTED_COMPRESSION_TYPE"},
      {kOffsetNotAvailable, "OFFSET_NOT_AVAILABLE", kRetriable},
      {kMemberIdRequired, "MEMBER_ID_REQUIRED"},
      {kPreferredLeaderNotAvailable, "PREFERRED_LEADER_NOT_AVAILABLE"},
      {kGroupMaxSizeReached, "GROUP_MAX_SIZE_REACHED"},
      {kFencedInstanceId, "FENCED_INSTANCE_ID"},
      {kEligibleLeadersNotAvailable, "ELIGIBLE_LEADERS_NOT_AVAILABLE"},
      {kElectionNotNeeded, "ELECTION_NOT_NEEDED"},
      {kNoReassignmentInProgress, "NO_REASSIGNMENT_IN_PROGRESS"},
      {kGroupSubscribedToTopic, "GROUP_SUBSCRIBED_TO_TOPIC"},
      {kInvalidRecord, "INVALID_RECORD"},
      {kUnstableOffsetCommit, "UNSTABLE_OFFSET_COMMIT", kRetriable},
      {kThrottlingQuotaExceeded, "THROTTLING_QUOTA_EXCEEDED", kRetriable},
      {kProducerFenced, "PRODUCER_FENCED"},
      {kResourceNotFound, "RESOURCE_NOT_FOUND"},
      {kDuplicateResource, "DUPLICATE_RESOURCE"},
      {kUnacceptableCredential, "UNACCEPTABLE_CREDENTIAL"},
      {kUnknownTopicId, "UNKNOWN_TOPIC_ID", kRetriable},
      {kTransactionalIdNotFound, "TRANSACTIONAL_ID_NOT_FOUND"},
      {kFencedMemberEpoch, "FENCED_MEMBER_EPOCH"},
      {kUnreleasedInstanceId, "UNRELEASED_INSTANCE_ID"},
      {kUnsupportedAssignor, "UNSUPPORTED_ASSIGNOR"},
      {kStaleMemberEpoch, "STALE_MEMBER_EPOCH"},
      {kTransactionAbortable, "TRANSACTION_ABORTABLE"},
      {kInvalidRecordState, "INVALID_RECORD_STATE"},
      {kShareSessionNotFound, "SHARE_SESSION_NOT_FOUND", kRetriable},
      {kInvalidShareSessionEpoch, "INVALID_SHARE_SESSION_EPOCH", kRetriable},
      {kInvalidRegularExpression, "INVALID_REGULAR_EXPRESSION"},
      {kTimedOut, "TIMED_OUT"},
      {kClosed, "CLOSED"},
      {kWakeup, "WAKEUP"},
      {kIllegalState, "ILLEGAL_STATE"},
      {kInvalidArgument, "INVALID_ARGUMENT"},
      {kBufferFull, "BUFFER_FULL"},
      {kNoOffset, "NO_OFFSET"},
      {kConcurrentUse, "CONCURRENT_USE"},
      {kCommitFailed, "COMMIT_FAILED"},
  });
}();

Description describe(ErrorCode code) {
  const auto* found = std::ranges::find(kDescriptions, code, &Description::code);
  return found != kDescriptions.end() ? *found : Description{code, "UNKNOWN"};
}

}  // namespace

std::string_view error_name(ErrorCode code) { return describe(code).name; }

bool is_retriable(ErrorCode code) { return describe(code).retriable; }

}  // namespace baton
