#pragma once

#include <baton/baton.h>

#include "proto/consumer_protocol.h"
#include "proto/kafka/group_messages.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::configured {

using enum ErrorCode;

// A node with the topic "orders", of four partitions, and settings for the group "billing".
struct Office {
  explicit Office(const Settings& group_settings = {}) {
    admin.create_topic({.name = "orders", .partitions = 4});
    admin.configure_group("billing", {.set = group_settings});
  }

  ConsumerGroupDescription describe() { return admin.describe_consumer_group("billing"); }

  BrokerProcess broker{{.settings = {{"group.initial.rebalance.delay.ms", "0"}}}};
  Admin admin = sdk::admin_of(broker);
};

// An eager member of "billing", one request at a time. Its session outlasts the test.
struct ClassicMember {
  explicit ClassicMember(const Office& office) : client(office.broker.kafka_address()) {}

  kafka::JoinGroupRequest join_request() const {
    return {.group_id = group,
            .session_timeout_ms = 600'000,
            .rebalance_timeout_ms = 600'000,
            .member_id = id,
            .group_instance_id = instance_id,
            .protocol_type = protocol_type,
            .protocols = {{assignor, encode_subscription({{"orders"}, user_data})}}};
  }

  // Joins and syncs. If it leads, it takes every partition itself. Returns the first error.
  ErrorCode join() {
    kafka::JoinGroupRequest request = join_request();
    kafka::JoinGroupResponse joined = client.call(request);
    request.member_id = joined.member_id;
    if (joined.error_code == kMemberIdRequired) joined = client.call(request);
    if (joined.error_code != kNone) return joined.error_code;
    id = joined.member_id;
    generation = joined.generation_id;
    kafka::SyncGroupRequest sync{group, generation, id, instance_id, protocol_type, joined.protocol_name};
    if (joined.leader == id) sync.assignments = {{id, encode_assignment({{{"orders", {0, 1, 2, 3}}}})}};
    const kafka::SyncGroupResponse synced = client.call(sync);
    if (synced.error_code == kNone)
      share = flatten(ok(decode_assignment(synced.assignment)).partitions).size();
    return synced.error_code;
  }

  ErrorCode beat() {
    return client.call(kafka::HeartbeatRequest{group, generation, id, instance_id}).error_code;
  }

  // Sends a heartbeat, joins again if it is told to, and returns how many partitions it has.
  std::size_t follow() {
    if (beat() == kRebalanceInProgress) REQUIRE(join() == kNone);
    return share;
  }

  RawClient client;
  std::string group = "billing";
  std::string protocol_type = "consumer";
  std::string assignor = "range";
  std::optional<std::string> user_data;
  std::optional<std::string> instance_id;
  std::string id;
  std::int32_t generation = -1;
  std::size_t share = 0;
};

}  // namespace baton::test::configured
