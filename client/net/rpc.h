#pragma once

#include <baton/metadata.h>

#include "baton/v1/broker.pb.h"
#include "baton/v1/groups.pb.h"
#include "baton/v1/queues.pb.h"
#include "baton/v1/topics.pb.h"
#include "baton/v1/transactions.pb.h"
#include "client/net/transport.h"

// Defines a Method such as kFetch, by the names that the .proto files give to it and its messages.
#define BATON_METHOD(service, name)                                                         \
  inline constexpr ::baton::client::Method<v1::name##Request, v1::name##Response> k##name { \
    "/baton.v1." #service "/" #name                                                         \
  }

// The API's methods. This header is slow to compile: include it in source files only.
namespace baton::client::rpc {

BATON_METHOD(Broker, Metadata);
BATON_METHOD(Broker, InitProducer);
BATON_METHOD(Broker, Produce);
BATON_METHOD(Broker, Fetch);
BATON_METHOD(Broker, ListOffsets);
BATON_METHOD(Broker, FindEpochEnds);
BATON_METHOD(Broker, CountRecords);

BATON_METHOD(Topics, CreateTopic);
BATON_METHOD(Topics, DescribeTopicSettings);
BATON_METHOD(Topics, ConfigureTopic);
BATON_METHOD(Topics, GrowTopic);
BATON_METHOD(Topics, DeleteTopic);
BATON_METHOD(Topics, DeleteRecords);

BATON_METHOD(Groups, FindCoordinator);
BATON_METHOD(Groups, Participate);
BATON_METHOD(Groups, JoinGroup);
BATON_METHOD(Groups, SyncGroup);
BATON_METHOD(Groups, Heartbeat);
BATON_METHOD(Groups, AwaitRebalance);
BATON_METHOD(Groups, LeaveGroup);
BATON_METHOD(Groups, CommitOffsets);
BATON_METHOD(Groups, FetchOffsets);
BATON_METHOD(Groups, DeleteOffsets);
BATON_METHOD(Groups, ListGroups);
BATON_METHOD(Groups, DescribeGroup);
BATON_METHOD(Groups, GroupHistory);
BATON_METHOD(Groups, MeasureLag);
BATON_METHOD(Groups, PauseGroup);
BATON_METHOD(Groups, DeleteGroup);
BATON_METHOD(Groups, DescribeGroupSettings);
BATON_METHOD(Groups, ConfigureGroup);

BATON_METHOD(Queues, Work);
BATON_METHOD(Queues, CreateQueue);
BATON_METHOD(Queues, ListQueues);
BATON_METHOD(Queues, DescribeQueue);
BATON_METHOD(Queues, SeekQueue);
BATON_METHOD(Queues, PauseQueue);
BATON_METHOD(Queues, RedriveQueue);
BATON_METHOD(Queues, DeleteQueue);

BATON_METHOD(Transactions, InitTransactions);
BATON_METHOD(Transactions, EndTransaction);
BATON_METHOD(Transactions, DescribeTransaction);
BATON_METHOD(Transactions, ListTransactions);
BATON_METHOD(Transactions, AbortTransaction);

// A node of release 0.1.0 knows no transactions, and takes any value.
inline v1::Isolation to_api(IsolationLevel level) {
  return level == IsolationLevel::kReadCommitted ? v1::ISOLATION_READ_COMMITTED
                                                 : v1::ISOLATION_READ_UNCOMMITTED;
}

}  // namespace baton::client::rpc
