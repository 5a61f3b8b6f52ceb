#pragma once

#include "baton/v1/broker.pb.h"
#include "baton/v1/groups.pb.h"
#include "baton/v1/topics.pb.h"
#include "client/net/transport.h"

// The API's methods. This header is slow to compile: include it in source files only.
namespace baton::client::rpc {

inline constexpr Method<v1::MetadataRequest, v1::MetadataResponse> kMetadata{"/baton.v1.Broker/Metadata"};
inline constexpr Method<v1::InitProducerRequest, v1::InitProducerResponse> kInitProducer{
    "/baton.v1.Broker/InitProducer"};
inline constexpr Method<v1::ProduceRequest, v1::ProduceResponse> kProduce{"/baton.v1.Broker/Produce"};
inline constexpr Method<v1::FetchRequest, v1::FetchResponse> kFetch{"/baton.v1.Broker/Fetch"};
inline constexpr Method<v1::ListOffsetsRequest, v1::ListOffsetsResponse> kListOffsets{
    "/baton.v1.Broker/ListOffsets"};
inline constexpr Method<v1::FindEpochEndsRequest, v1::FindEpochEndsResponse> kFindEpochEnds{
    "/baton.v1.Broker/FindEpochEnds"};
inline constexpr Method<v1::CountRecordsRequest, v1::CountRecordsResponse> kCountRecords{
    "/baton.v1.Broker/CountRecords"};

inline constexpr Method<v1::CreateTopicRequest, v1::CreateTopicResponse> kCreateTopic{
    "/baton.v1.Topics/CreateTopic"};
inline constexpr Method<v1::DescribeTopicSettingsRequest, v1::DescribeTopicSettingsResponse>
    kDescribeTopicSettings{"/baton.v1.Topics/DescribeTopicSettings"};
inline constexpr Method<v1::ConfigureTopicRequest, v1::ConfigureTopicResponse> kConfigureTopic{
    "/baton.v1.Topics/ConfigureTopic"};
inline constexpr Method<v1::GrowTopicRequest, v1::GrowTopicResponse> kGrowTopic{"/baton.v1.Topics/GrowTopic"};
inline constexpr Method<v1::DeleteTopicRequest, v1::DeleteTopicResponse> kDeleteTopic{
    "/baton.v1.Topics/DeleteTopic"};
inline constexpr Method<v1::DeleteRecordsRequest, v1::DeleteRecordsResponse> kDeleteRecords{
    "/baton.v1.Topics/DeleteRecords"};

inline constexpr Method<v1::FindCoordinatorRequest, v1::FindCoordinatorResponse> kFindCoordinator{
    "/baton.v1.Groups/FindCoordinator"};
inline constexpr Method<v1::ParticipateRequest, v1::ParticipateResponse> kParticipate{
    "/baton.v1.Groups/Participate"};
inline constexpr Method<v1::JoinGroupRequest, v1::JoinGroupResponse> kJoinGroup{"/baton.v1.Groups/JoinGroup"};
inline constexpr Method<v1::SyncGroupRequest, v1::SyncGroupResponse> kSyncGroup{"/baton.v1.Groups/SyncGroup"};
inline constexpr Method<v1::HeartbeatRequest, v1::HeartbeatResponse> kHeartbeat{"/baton.v1.Groups/Heartbeat"};
inline constexpr Method<v1::AwaitRebalanceRequest, v1::AwaitRebalanceResponse> kAwaitRebalance{
    "/baton.v1.Groups/AwaitRebalance"};
inline constexpr Method<v1::LeaveGroupRequest, v1::LeaveGroupResponse> kLeaveGroup{
    "/baton.v1.Groups/LeaveGroup"};
inline constexpr Method<v1::CommitOffsetsRequest, v1::CommitOffsetsResponse> kCommitOffsets{
    "/baton.v1.Groups/CommitOffsets"};
inline constexpr Method<v1::FetchOffsetsRequest, v1::FetchOffsetsResponse> kFetchOffsets{
    "/baton.v1.Groups/FetchOffsets"};
inline constexpr Method<v1::DeleteOffsetsRequest, v1::DeleteOffsetsResponse> kDeleteOffsets{
    "/baton.v1.Groups/DeleteOffsets"};
inline constexpr Method<v1::ListGroupsRequest, v1::ListGroupsResponse> kListGroups{
    "/baton.v1.Groups/ListGroups"};
inline constexpr Method<v1::DescribeGroupRequest, v1::DescribeGroupResponse> kDescribeGroup{
    "/baton.v1.Groups/DescribeGroup"};
inline constexpr Method<v1::GroupHistoryRequest, v1::GroupHistoryResponse> kGroupHistory{
    "/baton.v1.Groups/GroupHistory"};
inline constexpr Method<v1::MeasureLagRequest, v1::MeasureLagResponse> kMeasureLag{
    "/baton.v1.Groups/MeasureLag"};
inline constexpr Method<v1::PauseGroupRequest, v1::PauseGroupResponse> kPauseGroup{
    "/baton.v1.Groups/PauseGroup"};
inline constexpr Method<v1::DeleteGroupRequest, v1::DeleteGroupResponse> kDeleteGroup{
    "/baton.v1.Groups/DeleteGroup"};

}  // namespace baton::client::rpc
