// Groups, offsets, topics and settings, where real clients do not reach: every version, errors and batches.
#include <algorithm>

#include "proto/consumer_protocol.h"
#include "proto/kafka/share_state_messages.h"
#include "proto/kafka/streams_messages.h"
#include "tests/kafka_door/orders_node.h"
#include "tests/support/kafka/all_requests.h"

namespace baton::kafka {
namespace {

using enum ErrorCode;
using test::contains;
using test::versions_from;
using Codes = std::vector<ErrorCode>;

constexpr std::int8_t kTopic = 2;
constexpr std::int8_t kBroker = 4;

Codes codes_of(const auto& results) {
  Codes codes;
  for (const auto& result : results) codes.push_back(result.error_code);
  return codes;
}

CreatableTopic new_topic(std::string name, std::int32_t partitions = -1) {
  return {.name = std::move(name), .num_partitions = partitions, .replication_factor = -1};
}

// A node with the topic "orders", of two partitions.
struct AdminFixture {
  AdminFixture() { REQUIRE(create(new_topic("orders", 2)).error_code == kNone); }

  // A version beyond the API's last means the last.
  template <typename Request>
  typename Request::Response ask(const Request& request, Version version = kNoVersion) {
    return client.call(request, std::min(version, test::usual_version(Request::kApi)));
  }

  CreatableTopicResult create(const CreatableTopic& topic) {
    return ask(CreateTopicsRequest{.topics = {topic}}).topics.at(0);
  }

  static JoinGroupRequest joining(std::string group, NullableString instance_id = std::nullopt) {
    return {.group_id = std::move(group),
            .session_timeout_ms = 600'000,
            .group_instance_id = std::move(instance_id),
            .protocol_type = "consumer",
            .protocols = {{"range", encode_subscription({.topics = {"orders"}})}}};
  }

  // Makes a stable group of one, in generation 1, and returns the member's id.
  std::string form_group(const std::string& group, const NullableString& instance_id = std::nullopt) {
    const std::string id = ask(joining(group, instance_id), instance_id ? 5 : 3).member_id;
    const SyncGroupRequest sync{
        .group_id = group, .generation_id = 1, .member_id = id, .assignments = {{id, "share"}}};
    REQUIRE(ask(sync).error_code == kNone);
    return id;
  }

  ErrorCode commit(const std::string& group, Offset offset) {
    const OffsetCommitRequest request{.group_id = group, .topics = {{"orders", {{0, offset}}}}};
    return ask(request).topics.at(0).partitions.at(0).error_code;
  }

  DescribeConfigsResourceResult setting(const std::string& name) {
    const DescribeConfigsRequest request{.resources = {{kTopic, "orders", std::vector{name}}}};
    return ask(request).results.at(0).configs.at(0);
  }

  AlterConfigsResourceResponse change(const std::vector<IncrementalAlterableConfig>& configs) {
    return ask(IncrementalAlterConfigsRequest{.resources = {{kTopic, "orders", configs}}}).responses.at(0);
  }

  ErrorCode produce(std::int16_t acks) {
    return test::outcome_of(ask(test::producing(0, test::batch_of("paid"), acks))).error_code;
  }

  test::BrokerProcess broker{
      {.settings = {{"group.initial.rebalance.delay.ms", "0"}, {"log.retention.hours", "1"}}}};
  test::RawClient client{broker.kafka_address()};
};

TEST_CASE_METHOD(AdminFixture, "Every version finds the coordinator of a group and of a transactional id") {
  for (const Version version : versions_from<FindCoordinatorRequest>()) {
    CAPTURE(version);
    FindCoordinatorRequest request{.key = "a", .coordinator_keys = {"b", "a"}};
    const auto find = [&]() -> FoundCoordinator {
      const FindCoordinatorResponse found = ask(request, version);
      if (version >= 4) return found.coordinators.at(1);
      return {"a", found.node_id, found.host, found.port, found.error_code, found.error_message};
    };
    const FoundCoordinator group = find();
    CHECK(group.key == "a");
    CHECK(group.node_id == 1);
    CHECK(fmt::format("{}:{}", group.host, group.port) == broker.kafka_address());
    if (version == 0) continue;

    request.key_type = 1;
    const FoundCoordinator transaction = find();
    CHECK(transaction.error_code == kNone);
    CHECK(transaction.node_id == 1);
    request.key_type = 2;
    CHECK(find().error_code == kInvalidRequest);
  }
}

TEST_CASE_METHOD(AdminFixture, "A member joins and syncs and beats and leaves in every version") {
  for (const Version version : versions_from<JoinGroupRequest>()) {
    CAPTURE(version);
    const std::string group = fmt::format("group-{}", version);
    JoinGroupRequest join = joining(group);
    JoinGroupResponse joined = ask(join, version);
    if (version >= 4) {
      REQUIRE(joined.error_code == kMemberIdRequired);
      join.member_id = joined.member_id;
      joined = ask(join, version);
    }
    const std::string id = joined.member_id;
    REQUIRE(joined.error_code == kNone);
    CHECK(joined.leader == id);
    CHECK(joined.protocol_name == "range");
    CHECK(joined.members.at(0).metadata == join.protocols[0].metadata);
    CHECK(!joined.members.at(0).group_instance_id);

    CHECK(ask(HeartbeatRequest{group, 1, id}, version).error_code == kNone);
    SyncGroupRequest sync{.group_id = group, .member_id = id, .assignments = {{id, "share"}}};
    CHECK(ask(sync, version).error_code == kIllegalGeneration);
    sync.generation_id = 1;
    CHECK(ask(sync, version).assignment == "share");
    CHECK(ask(HeartbeatRequest{group, 2, id}, version).error_code == kIllegalGeneration);

    const auto leave = [&] {
      const LeaveGroupResponse left = ask(LeaveGroupRequest{group, id, {{id}}}, version);
      return version < 3 ? left.error_code : left.members.at(0).error_code;
    };
    CHECK(leave() == kNone);
    CHECK(leave() == kUnknownMemberId);
    join.member_id = id;
    const JoinGroupResponse refused = ask(join, version);
    CHECK(refused.error_code == kUnknownMemberId);
    CHECK(refused.member_id == id);
    CHECK(refused.protocol_name.has_value() == (version < 7));
  }
}

TEST_CASE_METHOD(AdminFixture,
                 "A static leader that restarts does not assign again and fences its old self") {
  const std::string first = form_group("billing", "host-1");
  const JoinGroupResponse old_style = ask(joining("billing", "host-1"), 5);
  CHECK(old_style.generation_id == 1);
  CHECK(old_style.leader == first);
  CHECK(old_style.member_id != first);
  const JoinGroupResponse new_style = ask(joining("billing", "host-1"), 9);
  CHECK(new_style.skip_assignment);
  CHECK(new_style.leader == new_style.member_id);
  CHECK(new_style.members.at(0).group_instance_id == "host-1");
  CHECK(ask(HeartbeatRequest{"billing", 1, first, "host-1"}).error_code == kFencedInstanceId);

  const auto left =
      ask(LeaveGroupRequest{.group_id = "billing", .members = {{"", "host-2"}, {"", "host-1"}}});
  CHECK(codes_of(left.members) == Codes{kUnknownMemberId, kNone});
  CHECK(left.members.at(1).group_instance_id == "host-1");
}

TEST_CASE_METHOD(AdminFixture, "The group with the empty id keeps offsets") {
  REQUIRE(commit("", 3) == kNone);
  const OffsetFetchRequest all{.groups = {{.group_id = "", .topics = std::nullopt}}};
  CHECK(ask(all, 9).groups.at(0).topics.at(0).partitions.at(0).committed_offset == 3);
  CHECK(codes_of(ask(DeleteGroupsRequest{{""}}, 2).results) == Codes{kNone});
  CHECK(ask(all, 9).groups.at(0).topics.empty());
}

TEST_CASE_METHOD(AdminFixture, "Calls about what Baton lacks are declined with the cause") {
  CHECK(ask(kafka::CreateDelegationTokenRequest{}, 3).error_code == kDelegationTokenAuthDisabled);
  CHECK(contains(ask(kafka::RemoveRaftVoterRequest{}, 0).error_message.value_or(""), "etcd"));
  CHECK(contains(ask(kafka::UnregisterBrokerRequest{}, 0).error_message.value_or(""), "drain"));
  CHECK(contains(ask(kafka::StreamsGroupHeartbeatRequest{}, 1).error_message.value_or(""), "classic"));
  CHECK(codes_of(ask(kafka::StreamsGroupDescribeRequest{{"app"}}, 1).groups) == Codes{kUnsupportedVersion});
  const auto states = ask(kafka::ReadShareGroupStateRequest{"mailer", {{.partitions = {{0}}}}}, 0).results;
  CHECK(codes_of(states.at(0).partitions) == Codes{kUnsupportedVersion});
  CHECK(client.call(kafka::AddPartitionsToTxnRequest{}, 5).error_code == kClusterAuthorizationFailed);
}

TEST_CASE_METHOD(AdminFixture, "Groups are described and listed and deleted in batches") {
  const std::string id = form_group("live");
  REQUIRE(commit("idle", 1) == kNone);
  for (const Version version : versions_from<DescribeGroupsRequest>()) {
    CAPTURE(version);
    const auto groups = ask(DescribeGroupsRequest{{"live", "none", "live", "\xff"}}, version).groups;
    REQUIRE(codes_of(groups) == Codes{kNone, version < 6 ? kNone : kGroupIdNotFound, kInvalidGroupId});
    CHECK(groups[0].group_state == "Stable");
    CHECK(groups[0].protocol_data == "range");
    CHECK(groups[0].members.at(0).member_id == id);
    CHECK(groups[0].members.at(0).client_host == "/127.0.0.1");
    CHECK(groups[0].members.at(0).member_assignment == "share");
    CHECK(groups[1].group_id == "none");
    CHECK(groups[1].group_state == "Dead");
    CHECK(ask(ListGroupsRequest{}, version).groups.size() == 2);
  }
  CHECK(ask(DescribeGroupsRequest{}).groups.empty());

  const auto stable = ask(ListGroupsRequest{{"STABLE", "Reconciling"}, {"Classic"}}).groups;
  REQUIRE(stable.size() == 1);
  CHECK(stable[0].group_id == "live");
  CHECK(ask(ListGroupsRequest{.states_filter = {"Reconciling"}}).groups.empty());
  CHECK(ask(ListGroupsRequest{.types_filter = {"share"}}).groups.empty());

  for (const Version version : versions_from<DeleteGroupsRequest>()) {
    REQUIRE(commit("idle", 1) == kNone);
    CHECK(codes_of(ask(DeleteGroupsRequest{{"live", "idle", "none"}}, version).results) ==
          Codes{kNonEmptyGroup, kNone, kGroupIdNotFound});
  }
}

TEST_CASE_METHOD(AdminFixture,
                 "Every version commits and fetches offsets with an outcome for each partition") {
  for (const Version version : versions_from<OffsetCommitRequest>()) {
    CAPTURE(version);
    const OffsetCommitRequest request{
        .group_id = "billing",
        .topics = {{"none", {{0, 1}}},
                   {"orders", {{0, version, 7, "note"}, {1, 1, -1, std::string(4097, 'x')}, {2, 1}}}}};
    const auto topics = ask(request, version).topics;
    CHECK(codes_of(topics.at(0).partitions) == Codes{kUnknownTopicOrPartition});
    CHECK(codes_of(topics.at(1).partitions) ==
          Codes{kNone, kOffsetMetadataTooLarge, kUnknownTopicOrPartition});
  }
  using Wanted = std::optional<std::vector<OffsetFetchRequestTopic>>;
  for (const Version version : versions_from<OffsetFetchRequest>()) {
    CAPTURE(version);
    const auto fetch = [&](const std::string& group, const Wanted& wanted) -> OffsetFetchResponseGroup {
      const OffsetFetchRequest request{group, wanted, {{.group_id = "other"}, {group, {}, -1, wanted}}};
      const OffsetFetchResponse response = ask(request, version);
      if (version >= 8) return response.groups.at(1);
      return {group, response.topics, response.error_code};
    };
    const Wanted both = std::vector<OffsetFetchRequestTopic>{{"orders", {0, 1, 0}}};
    const auto partitions = fetch("billing", both).topics.at(0).partitions;
    REQUIRE(codes_of(partitions) == Codes{kNone, kNone});
    CHECK(partitions[0].committed_offset == 9);
    CHECK(partitions[0].committed_leader_epoch == (version >= 5 ? 7 : kNoEpoch));
    CHECK(partitions[0].metadata == "note");
    CHECK(partitions[1].committed_offset == baton::kNoOffset);
    CHECK(fetch("billing", Wanted(std::in_place)).topics.empty());
    if (version == 1) {
      CHECK(codes_of(fetch("\xff", both).topics.at(0).partitions) == Codes{kInvalidGroupId, kInvalidGroupId});
    } else {
      CHECK(fetch("\xff", both).error_code == kInvalidGroupId);
      CHECK(fetch("billing", std::nullopt).topics.at(0).partitions.size() == 1);
    }
  }
}

TEST_CASE_METHOD(AdminFixture, "Outsiders change the offsets only of a group that is not using them") {
  const auto remove = [&](const std::string& group) {
    return ask(OffsetDeleteRequest{group, {{"orders", {{0}, {2}}}}});
  };
  form_group("live");
  CHECK(commit("live", 5) == kUnknownMemberId);
  CHECK(remove("live").topics.at(0).partitions.at(0).error_code == kGroupSubscribedToTopic);
  CHECK(remove("idle").error_code == kGroupIdNotFound);

  REQUIRE(commit("idle", 5) == kNone);
  CHECK(codes_of(remove("idle").topics.at(0).partitions) == Codes{kNone, kUnknownTopicOrPartition});
  CHECK(ask(OffsetFetchRequest{"idle", std::nullopt}, 7).topics.empty());
}

TEST_CASE_METHOD(AdminFixture, "Every version creates and grows and deletes topics in batches") {
  for (const Version version : versions_from<CreateTopicsRequest>()) {
    CAPTURE(version);
    const CreateTopicsRequest request{.topics = {new_topic("new"), new_topic("orders"), new_topic("twice"),
                                                 new_topic("twice"), new_topic("a/b")}};
    const auto created = ask(request, version).topics;
    REQUIRE(codes_of(created) == Codes{kNone, kTopicAlreadyExists, kInvalidRequest, kInvalidTopicException});
    CHECK(created[0].num_partitions == (version >= 5 ? 6 : -1));
    CHECK(created[0].configs->empty() == (version < 5));
    CHECK(created[1].error_message == "topic 'orders' already exists");

    const CreatePartitionsRequest growth{.topics = {{"new", 7}, {"orders", 2}, {"twice", 9}, {"twice", 9}}};
    CHECK(codes_of(ask(growth, version - 2).results) == Codes{kNone, kInvalidPartitions, kInvalidRequest});

    const DeleteTopicsRequest removal{.topics = {{"new"}, {"twice"}}, .topic_names = {"new", "twice"}};
    CHECK(codes_of(ask(removal, version - 1).responses) == Codes{kNone, kUnknownTopicOrPartition});
  }
}

TEST_CASE_METHOD(AdminFixture, "Partitions can be assigned to the node and to no other") {
  const auto place = [&](std::vector<CreatableReplicaAssignment> assignments, std::int32_t count = -1) {
    CreatableTopic topic = new_topic("placed", count);
    topic.assignments = std::move(assignments);
    return create(topic);
  };
  CHECK(place({{0, {1}}}, 1).error_code == kInvalidRequest);
  CHECK(place({{0, {1}}, {2, {1}}}).error_code == kInvalidReplicaAssignment);
  CHECK(place({{0, {2}}}).error_code == kInvalidReplicaAssignment);
  CHECK(place({{0, {1, 1}}}).error_code == kInvalidReplicaAssignment);
  CHECK(place({{1, {1}}, {0, {1}}}).num_partitions == 2);

  const auto grow = [&](std::int32_t count, NodeId node) {
    const std::vector<CreatePartitionsAssignment> one{{.broker_ids = {node}}};
    return ask(CreatePartitionsRequest{.topics = {{"placed", count, one}}}).results.at(0).error_code;
  };
  CHECK(grow(4, 1) == kInvalidReplicaAssignment);
  CHECK(grow(3, 2) == kInvalidReplicaAssignment);
  CHECK(grow(3, 1) == kNone);
}

TEST_CASE_METHOD(AdminFixture,
                 "A topic is deleted by its id and a request that only validates changes nothing") {
  const auto validated = ask(CreateTopicsRequest{.topics = {new_topic("new", 1)}, .validate_only = true});
  CHECK(validated.topics.at(0).error_code == kNone);
  CHECK(validated.topics.at(0).topic_id.is_nil());
  const TopicId id = create(new_topic("new", 1)).topic_id;
  for (int i = 0; i < 2; ++i) {
    CHECK(codes_of(ask(CreatePartitionsRequest{.topics = {{"new", 2}}, .validate_only = true}).results) ==
          Codes{kNone});
  }
  const DeleteTopicsRequest removal{
      .topics = {{"new", id}, {}, {.topic_id = Uuid::random()}, {.topic_id = id}}};
  const auto deleted = ask(removal).responses;
  REQUIRE(codes_of(deleted) == Codes{kInvalidRequest, kInvalidRequest, kUnknownTopicId, kNone});
  CHECK(deleted[3].name == "new");
  CHECK(create(new_topic("new")).error_code == kNone);
}

TEST_CASE_METHOD(AdminFixture, "Every version deletes records") {
  for (const Version version : versions_from<DeleteRecordsRequest>()) {
    REQUIRE(produce(-1) == kNone);
    const DeleteRecordsRequest request{.topics = {{"none", {{0, 0}}}, {"orders", {{1, 5}, {0, -1}}}}};
    const auto topics = ask(request, version).topics;
    CHECK(codes_of(topics.at(0).partitions) == Codes{kUnknownTopicOrPartition});
    CHECK(codes_of(topics.at(1).partitions) == Codes{kOffsetOutOfRange, kNone});
    CHECK(topics.at(1).partitions.at(1).low_watermark == version + 1);
  }
}

TEST_CASE_METHOD(AdminFixture, "Every version describes the settings of a topic and of the node") {
  REQUIRE(change({{"retention.ms", 0, "5"}}).error_code == kNone);
  using Keys = std::vector<std::string>;
  const DescribeConfigsRequest request{
      .resources = {{kTopic, "orders", Keys{"retention.ms", "nothing"}},
                    {kBroker, "1",
                     Keys{"log.retention.ms", "group.initial.rebalance.delay.ms", "num.partitions"}},
                    {kBroker, ""},
                    {kBroker, "2"},
                    {kTopic, "none"},
                    {16, "metrics"}},
      .include_synonyms = true,
      .include_documentation = true};
  for (const Version version : versions_from<DescribeConfigsRequest>()) {
    CAPTURE(version);
    const auto results = ask(request, version).results;
    REQUIRE(codes_of(results) ==
            Codes{kNone, kNone, kNone, kInvalidRequest, kUnknownTopicOrPartition, kInvalidRequest});
    std::string shown;
    for (const DescribeConfigsResult& result : results) {
      for (const DescribeConfigsResourceResult& config : result.configs) {
        CHECK(config.read_only == (result.resource_type == kBroker && config.name != "log.retention.ms"));
        CHECK(config.documentation->empty() == (version < 3));
        for (const auto& [name, value, source] : config.synonyms) {
          shown += fmt::format("{}={}@{} ", name, *value, source);
        }
        shown += "| ";
      }
    }
    CHECK(shown ==
          "retention.ms=5@1 log.retention.ms=3600000@4 log.retention.ms=604800000@5 | "
          "group.initial.rebalance.delay.ms=0@4 group.initial.rebalance.delay.ms=250@5 | "
          "log.retention.ms=3600000@4 log.retention.ms=604800000@5 | num.partitions=6@5 | ");
  }
}

TEST_CASE_METHOD(AdminFixture, "Every version of AlterConfigs replaces all of a topic's settings") {
  for (const Version version : versions_from<AlterConfigsRequest>()) {
    CAPTURE(version);
    REQUIRE(change({{"retention.ms", 0, "5"}}).error_code == kNone);
    AlterConfigsRequest request{.resources = {{kTopic, "orders", {{"segment.ms", "7"}}},
                                              {kBroker, "1", {{"log.retention.ms", "7"}}},
                                              {kTopic, "__consumer_offsets"}},
                                .validate_only = true};
    CHECK(codes_of(ask(request, version).responses) == Codes{kNone, kInvalidRequest, kInvalidConfig});
    CHECK(setting("retention.ms").value == "5");
    request.validate_only = false;
    ask(request, version);
    CHECK(setting("retention.ms").value == "3600000");
    CHECK(setting("segment.ms").value == "7");
  }
}

TEST_CASE_METHOD(AdminFixture, "Incremental changes to settings are made together or not at all") {
  constexpr std::int8_t kSet = 0;
  constexpr std::int8_t kDelete = 1;
  constexpr std::int8_t kAppend = 2;
  constexpr std::int8_t kSubtract = 3;
  const IncrementalAlterConfigsRequest oldest{
      .resources = {{kTopic, "orders", {{"cleanup.policy", kAppend, "compact"}, {"segment.ms", kSet, "7"}}}}};
  CHECK(codes_of(ask(oldest, 0).responses) == Codes{kNone});
  CHECK(setting("cleanup.policy").value == "compact,delete");
  CHECK(change({{"cleanup.policy", kSubtract, "delete"}, {"segment.ms", kDelete, std::nullopt}}).error_code ==
        kNone);
  CHECK(setting("cleanup.policy").value == "compact");
  CHECK(setting("segment.ms").value == "604800000");

  const auto check_refused = [&](const IncrementalAlterableConfig& bad, std::string_view cause) {
    const AlterConfigsResourceResponse response = change({{"retention.bytes", kSet, "9"}, bad});
    CAPTURE(response.error_message.value_or(""), cause);
    CHECK(response.error_code != kNone);
    CHECK(contains(response.error_message.value_or(""), cause));
    CHECK(setting("retention.bytes").value == "-1");
  };
  check_refused({"cleanup.policy", kAppend, "shred"}, "delete or compact");
  check_refused({"segment.ms", kAppend, "1"}, "not a list");
  check_refused({"segment.ms", kSet, std::nullopt}, "null");
  check_refused({"segment.ms", 4, "1"}, "unknown operation 4");
  check_refused({"retention.bytes", kSet, "8"}, "twice");
  check_refused({"retention.bytes", kDelete}, "two ways");
  check_refused({"remote.storage.enable", kSet, "true"}, "no remote storage");
  check_refused({"unclean.leader.election.enable", kSet, "maybe"}, "true");
}

TEST_CASE_METHOD(AdminFixture,
                 "A minimum of in-sync replicas above the replica count means all of them as in Kafka") {
  REQUIRE(change({{"min.insync.replicas", 0, "2"}}).error_code == kNone);
  CHECK(produce(-1) == kNone);
}

}  // namespace
}  // namespace baton::kafka
