// A condition that will pass must reach each client as a code that it retries.
#include "broker/kafka/error_codes.h"

#include <algorithm>
#include <set>

#include "tests/support/catch.h"

namespace baton::broker::kafka_door {
namespace {

// From what Kafka's own brokers send there, and its Java client and librdkafka go on after.
std::set<ErrorCode> retried_by_clients(kafka::ApiKey api, kafka::Version version) {
  using enum ErrorCode;
  using enum kafka::ApiKey;
  switch (api) {
    case kFindCoordinator:
      return {kCoordinatorNotAvailable};
    case kHeartbeat:
      return {kNone, kCoordinatorNotAvailable, kNotCoordinator};
    case kSyncGroup:
      return {kRebalanceInProgress, kCoordinatorNotAvailable, kNotCoordinator};
    case kListOffsets:
      if (version < 4) return {kNotLeaderOrFollower, kLeaderNotAvailable};
      if (version < 5)
        return {kNotLeaderOrFollower, kLeaderNotAvailable, kFencedLeaderEpoch, kUnknownLeaderEpoch};
      return {kNotLeaderOrFollower, kLeaderNotAvailable, kFencedLeaderEpoch, kUnknownLeaderEpoch,
              kOffsetNotAvailable};
    case kFetch:
      if (version < 6) return {kNotLeaderOrFollower};
      return {kNotLeaderOrFollower, kKafkaStorageError, kFencedLeaderEpoch, kUnknownLeaderEpoch};
    case kProduce:
      if (version < 4) return {kNotLeaderOrFollower, kRequestTimedOut, kNotEnoughReplicas};
      return {kNotLeaderOrFollower, kRequestTimedOut, kNotEnoughReplicas, kKafkaStorageError};
    default:
      return {kCoordinatorNotAvailable, kNotCoordinator, kCoordinatorLoadInProgress};
  }
}

TEST_CASE("Every passing condition becomes a code that clients retry in that API and version") {
  using enum ErrorCode;
  using enum kafka::ApiKey;
  for (const kafka::ApiKey key : {kProduce, kFetch, kListOffsets, kFindCoordinator, kJoinGroup, kSyncGroup,
                                  kHeartbeat, kLeaveGroup, kOffsetCommit, kOffsetFetch,
                                  kConsumerGroupHeartbeat, kInitProducerId, kDescribeGroups, kDeleteGroups}) {
    const kafka::Api api = *std::ranges::find(kafka::kApis, key, &kafka::Api::key);
    for (kafka::Version version = api.min_version; version <= api.max_version; ++version) {
      for (const ErrorCode passing :
           {kBrokerNotAvailable, kRequestTimedOut, kNetworkException, kLeaderNotAvailable,
            kNotLeaderOrFollower, kNotEnoughReplicas, kKafkaStorageError, kOffsetNotAvailable,
            kCoordinatorLoadInProgress, kCoordinatorNotAvailable, kNotCoordinator}) {
        const ErrorCode sent = code_for_clients(key, version, passing);
        CAPTURE(api.name, version, passing, sent);
        CHECK(retried_by_clients(key, version).contains(sent));
      }
      for (const ErrorCode lasting :
           {kNone, kCorruptMessage, kTopicAuthorizationFailed, kUnknownTopicOrPartition})
        CHECK(code_for_clients(key, version, lasting) == lasting);
    }
  }
}

}  // namespace
}  // namespace baton::broker::kafka_door
