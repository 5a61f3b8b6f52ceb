#pragma once

#include "proto/kafka/access_messages.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/codec.h"
#include "proto/kafka/consumer_group_messages.h"
#include "proto/kafka/declined_messages.h"
#include "proto/kafka/group_messages.h"
#include "proto/kafka/headers.h"
#include "proto/kafka/offset_messages.h"
#include "proto/kafka/record_messages.h"
#include "proto/kafka/replica_messages.h"
#include "proto/kafka/share_messages.h"
#include "proto/kafka/share_state_messages.h"
#include "proto/kafka/streams_messages.h"
#include "proto/kafka/topic_messages.h"
#include "proto/kafka/transaction_messages.h"
#include "proto/kafka/user_messages.h"

namespace baton::kafka {

template <typename... Requests>
struct RequestList {
  // Calls `visit.template operator()<Request>()` for each.
  static void for_each(auto&& visit) { (visit.template operator()<Requests>(), ...); }
};

// One for each of kApis, in the same order.
using AllRequests = RequestList<
    ProduceRequest, FetchRequest, ListOffsetsRequest, MetadataRequest, OffsetCommitRequest,
    OffsetFetchRequest, FindCoordinatorRequest, JoinGroupRequest, HeartbeatRequest, LeaveGroupRequest,
    SyncGroupRequest, DescribeGroupsRequest, ListGroupsRequest, SaslHandshakeRequest, ApiVersionsRequest,
    CreateTopicsRequest, DeleteTopicsRequest, DeleteRecordsRequest, InitProducerIdRequest,
    OffsetForLeaderEpochRequest, AddPartitionsToTxnRequest, AddOffsetsToTxnRequest, EndTxnRequest,
    WriteTxnMarkersRequest, TxnOffsetCommitRequest, DescribeAclsRequest, CreateAclsRequest, DeleteAclsRequest,
    DescribeConfigsRequest, AlterConfigsRequest, AlterReplicaLogDirsRequest, DescribeLogDirsRequest,
    SaslAuthenticateRequest, CreatePartitionsRequest, CreateDelegationTokenRequest,
    RenewDelegationTokenRequest, ExpireDelegationTokenRequest, DescribeDelegationTokenRequest,
    DeleteGroupsRequest, ElectLeadersRequest, IncrementalAlterConfigsRequest,
    AlterPartitionReassignmentsRequest, ListPartitionReassignmentsRequest, OffsetDeleteRequest,
    DescribeClientQuotasRequest, AlterClientQuotasRequest, DescribeUserScramCredentialsRequest,
    AlterUserScramCredentialsRequest, DescribeQuorumRequest, DescribeClusterRequest, DescribeProducersRequest,
    UnregisterBrokerRequest, DescribeTransactionsRequest, ListTransactionsRequest,
    ConsumerGroupHeartbeatRequest, ConsumerGroupDescribeRequest, ListConfigResourcesRequest,
    DescribeTopicPartitionsRequest, ShareGroupHeartbeatRequest, ShareGroupDescribeRequest, ShareFetchRequest,
    ShareAcknowledgeRequest, AddRaftVoterRequest, RemoveRaftVoterRequest, InitializeShareGroupStateRequest,
    ReadShareGroupStateRequest, WriteShareGroupStateRequest, DeleteShareGroupStateRequest,
    ReadShareGroupStateSummaryRequest, StreamsGroupHeartbeatRequest, StreamsGroupDescribeRequest,
    DescribeShareGroupOffsetsRequest, AlterShareGroupOffsetsRequest, DeleteShareGroupOffsetsRequest,
    StreamsGroupTopologyDescriptionUpdateRequest, UnregisterControllerRequest>;

}  // namespace baton::kafka
