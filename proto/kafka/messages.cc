#include "proto/kafka/access_messages.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/codec_templates.h"
#include "proto/kafka/consumer_group_messages.h"
#include "proto/kafka/declined_messages.h"
#include "proto/kafka/group_messages.h"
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

BATON_DEFINE_CODEC(SaslHandshakeRequest);
BATON_DEFINE_CODEC(SaslAuthenticateRequest);
BATON_DEFINE_CODEC(DescribeAclsRequest);
BATON_DEFINE_CODEC(CreateAclsRequest);
BATON_DEFINE_CODEC(DeleteAclsRequest);

BATON_DEFINE_CODEC(ApiVersionsRequest);
BATON_DEFINE_CODEC(MetadataRequest);
BATON_DEFINE_CODEC(DescribeClusterRequest);

BATON_DEFINE_CODEC(ConsumerGroupHeartbeatRequest);
BATON_DEFINE_CODEC(ConsumerGroupDescribeRequest);

BATON_DEFINE_CODEC(FindCoordinatorRequest);
BATON_DEFINE_CODEC(JoinGroupRequest);
BATON_DEFINE_CODEC(SyncGroupRequest);
BATON_DEFINE_CODEC(HeartbeatRequest);
BATON_DEFINE_CODEC(LeaveGroupRequest);
BATON_DEFINE_CODEC(DescribeGroupsRequest);
BATON_DEFINE_CODEC(ListGroupsRequest);
BATON_DEFINE_CODEC(DeleteGroupsRequest);

BATON_DEFINE_CODEC(OffsetCommitRequest);
BATON_DEFINE_CODEC(OffsetFetchRequest);
BATON_DEFINE_CODEC(OffsetDeleteRequest);

BATON_DEFINE_CODEC(ProduceRequest);
BATON_DEFINE_CODEC(FetchRequest);
BATON_DEFINE_CODEC(ListOffsetsRequest);
BATON_DEFINE_CODEC(OffsetForLeaderEpochRequest);
BATON_DEFINE_CODEC(InitProducerIdRequest);
BATON_DEFINE_CODEC(DeleteRecordsRequest);

BATON_DEFINE_CODEC(ShareGroupHeartbeatRequest);
BATON_DEFINE_CODEC(ShareGroupDescribeRequest);
BATON_DEFINE_CODEC(ShareFetchRequest);
BATON_DEFINE_CODEC(ShareAcknowledgeRequest);
BATON_DEFINE_CODEC(DescribeShareGroupOffsetsRequest);
BATON_DEFINE_CODEC(AlterShareGroupOffsetsRequest);
BATON_DEFINE_CODEC(DeleteShareGroupOffsetsRequest);

BATON_DEFINE_CODEC(CreateTopicsRequest);
BATON_DEFINE_CODEC(DeleteTopicsRequest);
BATON_DEFINE_CODEC(CreatePartitionsRequest);
BATON_DEFINE_CODEC(DescribeConfigsRequest);
BATON_DEFINE_CODEC(AlterConfigsRequest);
BATON_DEFINE_CODEC(IncrementalAlterConfigsRequest);
BATON_DEFINE_CODEC(ListConfigResourcesRequest);

BATON_DEFINE_CODEC(DescribeLogDirsRequest);
BATON_DEFINE_CODEC(AlterReplicaLogDirsRequest);
BATON_DEFINE_CODEC(AlterPartitionReassignmentsRequest);
BATON_DEFINE_CODEC(ListPartitionReassignmentsRequest);
BATON_DEFINE_CODEC(ElectLeadersRequest);
BATON_DEFINE_CODEC(DescribeTopicPartitionsRequest);
BATON_DEFINE_CODEC(DescribeQuorumRequest);

BATON_DEFINE_CODEC(DescribeUserScramCredentialsRequest);
BATON_DEFINE_CODEC(AlterUserScramCredentialsRequest);
BATON_DEFINE_CODEC(DescribeClientQuotasRequest);
BATON_DEFINE_CODEC(AlterClientQuotasRequest);

BATON_DEFINE_CODEC(AddPartitionsToTxnRequest);
BATON_DEFINE_CODEC(AddOffsetsToTxnRequest);
BATON_DEFINE_CODEC(EndTxnRequest);
BATON_DEFINE_CODEC(WriteTxnMarkersRequest);
BATON_DEFINE_CODEC(TxnOffsetCommitRequest);
BATON_DEFINE_CODEC(DescribeProducersRequest);
BATON_DEFINE_CODEC(DescribeTransactionsRequest);
BATON_DEFINE_CODEC(ListTransactionsRequest);

BATON_DEFINE_CODEC(CreateDelegationTokenRequest);
BATON_DEFINE_CODEC(RenewDelegationTokenRequest);
BATON_DEFINE_CODEC(ExpireDelegationTokenRequest);
BATON_DEFINE_CODEC(DescribeDelegationTokenRequest);
BATON_DEFINE_CODEC(UnregisterBrokerRequest);
BATON_DEFINE_CODEC(AddRaftVoterRequest);
BATON_DEFINE_CODEC(RemoveRaftVoterRequest);
BATON_DEFINE_CODEC(InitializeShareGroupStateRequest);
BATON_DEFINE_CODEC(ReadShareGroupStateRequest);
BATON_DEFINE_CODEC(WriteShareGroupStateRequest);
BATON_DEFINE_CODEC(DeleteShareGroupStateRequest);
BATON_DEFINE_CODEC(ReadShareGroupStateSummaryRequest);
BATON_DEFINE_CODEC(StreamsGroupHeartbeatRequest);
BATON_DEFINE_CODEC(StreamsGroupDescribeRequest);
BATON_DEFINE_CODEC(StreamsGroupTopologyDescriptionUpdateRequest);
BATON_DEFINE_CODEC(UnregisterControllerRequest);

}  // namespace baton::kafka
