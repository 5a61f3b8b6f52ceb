#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

// The Kafka APIs that Baton can read and write, and their versions.
namespace baton::kafka {

using Version = std::int16_t;

// Later than every version.
inline constexpr Version kNoVersion = std::numeric_limits<Version>::max();

enum class ApiKey : std::int16_t {
  kProduce = 0,
  kFetch = 1,
  kListOffsets = 2,
  kMetadata = 3,
  kOffsetCommit = 8,
  kOffsetFetch = 9,
  kFindCoordinator = 10,
  kJoinGroup = 11,
  kHeartbeat = 12,
  kLeaveGroup = 13,
  kSyncGroup = 14,
  kDescribeGroups = 15,
  kListGroups = 16,
  kSaslHandshake = 17,
  kApiVersions = 18,
  kCreateTopics = 19,
  kDeleteTopics = 20,
  kDeleteRecords = 21,
  kInitProducerId = 22,
  kOffsetForLeaderEpoch = 23,
  kAddPartitionsToTxn = 24,
  kAddOffsetsToTxn = 25,
  kEndTxn = 26,
  kWriteTxnMarkers = 27,
  kTxnOffsetCommit = 28,
  kDescribeAcls = 29,
  kCreateAcls = 30,
  kDeleteAcls = 31,
  kDescribeConfigs = 32,
  kAlterConfigs = 33,
  kAlterReplicaLogDirs = 34,
  kDescribeLogDirs = 35,
  kSaslAuthenticate = 36,
  kCreatePartitions = 37,
  kCreateDelegationToken = 38,
  kRenewDelegationToken = 39,
  kExpireDelegationToken = 40,
  kDescribeDelegationToken = 41,
  kDeleteGroups = 42,
  kElectLeaders = 43,
  kIncrementalAlterConfigs = 44,
  kAlterPartitionReassignments = 45,
  kListPartitionReassignments = 46,
  kOffsetDelete = 47,
  kDescribeClientQuotas = 48,
  kAlterClientQuotas = 49,
  kDescribeUserScramCredentials = 50,
  kAlterUserScramCredentials = 51,
  kDescribeQuorum = 55,
  kDescribeCluster = 60,
  kDescribeProducers = 61,
  kUnregisterBroker = 64,
  kDescribeTransactions = 65,
  kListTransactions = 66,
  kConsumerGroupHeartbeat = 68,
  kConsumerGroupDescribe = 69,
  kListConfigResources = 74,
  kDescribeTopicPartitions = 75,
  kShareGroupHeartbeat = 76,
  kShareGroupDescribe = 77,
  kShareFetch = 78,
  kShareAcknowledge = 79,
  kAddRaftVoter = 80,
  kRemoveRaftVoter = 81,
  kInitializeShareGroupState = 83,
  kReadShareGroupState = 84,
  kWriteShareGroupState = 85,
  kDeleteShareGroupState = 86,
  kReadShareGroupStateSummary = 87,
  kStreamsGroupHeartbeat = 88,
  kStreamsGroupDescribe = 89,
  kDescribeShareGroupOffsets = 90,
  kAlterShareGroupOffsets = 91,
  kDeleteShareGroupOffsets = 92,
  kStreamsGroupTopologyDescriptionUpdate = 93,
  kUnregisterController = 94,
};

struct Api {
  ApiKey key;
  std::string_view name;
  Version min_version;
  Version max_version;
  // From this version on, lengths are varints and every struct ends in tagged fields.
  Version first_flexible_version;

  constexpr bool supports(Version version) const { return version >= min_version && version <= max_version; }
  constexpr bool is_flexible(Version version) const { return version >= first_flexible_version; }
};

inline constexpr Api kApis[] = {
    {ApiKey::kProduce, "Produce", 0, 13, 9},
    {ApiKey::kFetch, "Fetch", 4, 18, 12},
    {ApiKey::kListOffsets, "ListOffsets", 1, 11, 6},
    {ApiKey::kMetadata, "Metadata", 0, 13, 9},
    {ApiKey::kOffsetCommit, "OffsetCommit", 2, 10, 8},
    {ApiKey::kOffsetFetch, "OffsetFetch", 1, 10, 6},
    {ApiKey::kFindCoordinator, "FindCoordinator", 0, 6, 3},
    {ApiKey::kJoinGroup, "JoinGroup", 0, 9, 6},
    {ApiKey::kHeartbeat, "Heartbeat", 0, 4, 4},
    {ApiKey::kLeaveGroup, "LeaveGroup", 0, 5, 4},
    {ApiKey::kSyncGroup, "SyncGroup", 0, 5, 4},
    {ApiKey::kDescribeGroups, "DescribeGroups", 0, 6, 5},
    {ApiKey::kListGroups, "ListGroups", 0, 5, 3},
    {ApiKey::kSaslHandshake, "SaslHandshake", 0, 1, kNoVersion},
    {ApiKey::kApiVersions, "ApiVersions", 0, 5, 3},
    {ApiKey::kCreateTopics, "CreateTopics", 2, 7, 5},
    {ApiKey::kDeleteTopics, "DeleteTopics", 1, 6, 4},
    {ApiKey::kDeleteRecords, "DeleteRecords", 0, 2, 2},
    {ApiKey::kInitProducerId, "InitProducerId", 0, 5, 2},
    {ApiKey::kOffsetForLeaderEpoch, "OffsetForLeaderEpoch", 2, 4, 4},
    {ApiKey::kAddPartitionsToTxn, "AddPartitionsToTxn", 0, 5, 3},
    {ApiKey::kAddOffsetsToTxn, "AddOffsetsToTxn", 0, 4, 3},
    {ApiKey::kEndTxn, "EndTxn", 0, 5, 3},
    {ApiKey::kWriteTxnMarkers, "WriteTxnMarkers", 1, 2, 1},
    {ApiKey::kTxnOffsetCommit, "TxnOffsetCommit", 0, 6, 3},
    {ApiKey::kDescribeAcls, "DescribeAcls", 1, 3, 2},
    {ApiKey::kCreateAcls, "CreateAcls", 1, 3, 2},
    {ApiKey::kDeleteAcls, "DeleteAcls", 1, 3, 2},
    {ApiKey::kDescribeConfigs, "DescribeConfigs", 1, 4, 4},
    {ApiKey::kAlterConfigs, "AlterConfigs", 0, 2, 2},
    {ApiKey::kAlterReplicaLogDirs, "AlterReplicaLogDirs", 1, 2, 2},
    {ApiKey::kDescribeLogDirs, "DescribeLogDirs", 1, 5, 2},
    {ApiKey::kSaslAuthenticate, "SaslAuthenticate", 0, 2, 2},
    {ApiKey::kCreatePartitions, "CreatePartitions", 0, 3, 2},
    {ApiKey::kCreateDelegationToken, "CreateDelegationToken", 1, 3, 2},
    {ApiKey::kRenewDelegationToken, "RenewDelegationToken", 1, 2, 2},
    {ApiKey::kExpireDelegationToken, "ExpireDelegationToken", 1, 2, 2},
    {ApiKey::kDescribeDelegationToken, "DescribeDelegationToken", 1, 3, 2},
    {ApiKey::kDeleteGroups, "DeleteGroups", 0, 3, 2},
    {ApiKey::kElectLeaders, "ElectLeaders", 0, 2, 2},
    {ApiKey::kIncrementalAlterConfigs, "IncrementalAlterConfigs", 0, 1, 1},
    {ApiKey::kAlterPartitionReassignments, "AlterPartitionReassignments", 0, 1, 0},
    {ApiKey::kListPartitionReassignments, "ListPartitionReassignments", 0, 0, 0},
    {ApiKey::kOffsetDelete, "OffsetDelete", 0, 0, kNoVersion},
    {ApiKey::kDescribeClientQuotas, "DescribeClientQuotas", 0, 1, 1},
    {ApiKey::kAlterClientQuotas, "AlterClientQuotas", 0, 1, 1},
    {ApiKey::kDescribeUserScramCredentials, "DescribeUserScramCredentials", 0, 0, 0},
    {ApiKey::kAlterUserScramCredentials, "AlterUserScramCredentials", 0, 0, 0},
    {ApiKey::kDescribeQuorum, "DescribeQuorum", 0, 2, 0},
    {ApiKey::kDescribeCluster, "DescribeCluster", 0, 2, 0},
    {ApiKey::kDescribeProducers, "DescribeProducers", 0, 0, 0},
    {ApiKey::kUnregisterBroker, "UnregisterBroker", 0, 0, 0},
    {ApiKey::kDescribeTransactions, "DescribeTransactions", 0, 0, 0},
    {ApiKey::kListTransactions, "ListTransactions", 0, 2, 0},
    {ApiKey::kConsumerGroupHeartbeat, "ConsumerGroupHeartbeat", 0, 1, 0},
    {ApiKey::kConsumerGroupDescribe, "ConsumerGroupDescribe", 0, 1, 0},
    {ApiKey::kListConfigResources, "ListConfigResources", 0, 1, 0},
    {ApiKey::kDescribeTopicPartitions, "DescribeTopicPartitions", 0, 0, 0},
    {ApiKey::kShareGroupHeartbeat, "ShareGroupHeartbeat", 1, 1, 0},
    {ApiKey::kShareGroupDescribe, "ShareGroupDescribe", 1, 1, 0},
    {ApiKey::kShareFetch, "ShareFetch", 1, 2, 0},
    {ApiKey::kShareAcknowledge, "ShareAcknowledge", 1, 2, 0},
    {ApiKey::kAddRaftVoter, "AddRaftVoter", 0, 1, 0},
    {ApiKey::kRemoveRaftVoter, "RemoveRaftVoter", 0, 0, 0},
    {ApiKey::kInitializeShareGroupState, "InitializeShareGroupState", 0, 0, 0},
    {ApiKey::kReadShareGroupState, "ReadShareGroupState", 0, 0, 0},
    {ApiKey::kWriteShareGroupState, "WriteShareGroupState", 0, 1, 0},
    {ApiKey::kDeleteShareGroupState, "DeleteShareGroupState", 0, 0, 0},
    {ApiKey::kReadShareGroupStateSummary, "ReadShareGroupStateSummary", 0, 1, 0},
    {ApiKey::kStreamsGroupHeartbeat, "StreamsGroupHeartbeat", 0, 1, 0},
    {ApiKey::kStreamsGroupDescribe, "StreamsGroupDescribe", 0, 1, 0},
    {ApiKey::kDescribeShareGroupOffsets, "DescribeShareGroupOffsets", 0, 1, 0},
    {ApiKey::kAlterShareGroupOffsets, "AlterShareGroupOffsets", 0, 0, 0},
    {ApiKey::kDeleteShareGroupOffsets, "DeleteShareGroupOffsets", 0, 0, 0},
    {ApiKey::kStreamsGroupTopologyDescriptionUpdate, "StreamsGroupTopologyDescriptionUpdate", 0, 0, 0},
    {ApiKey::kUnregisterController, "UnregisterController", 0, 0, 0},
};

// Null for a key that is not listed, as one from the wire may be.
constexpr const Api* find_api(ApiKey key) {
  for (const Api& api : kApis) {
    if (api.key == key) return &api;
  }
  return nullptr;
}

consteval Api api_of(ApiKey key) {
  const Api* api = kApis;
  while (api->key != key) ++api;
  return *api;
}

}  // namespace baton::kafka
