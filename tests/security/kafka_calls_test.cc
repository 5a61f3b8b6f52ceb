#include <array>

#include "base/base64.h"
#include "proto/consumer_protocol.h"
#include "proto/kafka/client_headers.h"
#include "tests/security/every_call.h"
#include "tests/support/kafka/all_requests.h"
#include "tests/support/kafka/records.h"

namespace baton::test::security {
namespace {

using namespace kafka;  // NOLINT(google-build-using-namespace)
using enum AclOperation;

template <typename T>
bool has_denial(const T& value);

template <typename T>
struct DenialSearch {
  using Struct = T;

  void field(std::string_view /*name*/, auto member, FieldRule /*rule*/) {
    found = found || has_denial(value.*member);
  }
  void tagged_field(int /*tag*/, std::string_view /*name*/, auto /*member*/, FieldRule /*rule*/) {}

  const T& value;
  bool found = false;
};

// Whether any part of a response has an authorization error.
template <typename T>
bool has_denial(const T& value) {
  if constexpr (std::is_same_v<T, ErrorCode>) {
    return error_name(value).ends_with("AUTHORIZATION_FAILED");
  } else if constexpr (requires(DenialSearch<T> search) { T::describe(search); }) {
    DenialSearch<T> search{value};
    T::describe(search);
    return search.found;
  } else if constexpr (
      requires { value.front().error_code; } || requires { value.front().partitions; } ||
      requires { value.front().partition_responses; } || requires { value.front().results_by_partition; } ||
      requires { value.front().partition_error_code; } || requires { value.front().topics; }) {
    return std::ranges::any_of(value, [](const auto& item) { return has_denial(item); });
  } else {
    return false;
  }
}

// Its Kafka listener has TLS unless the way is by password.
struct KafkaVault : Vault {
  explicit KafkaVault(Way chosen = Way::kPassword)
      : Vault(chosen == Way::kPassword ? kPlainKafka : Settings{}), way(chosen) {}

  RawClient connect_as(const std::string& user) {
    RawClient client(broker.kafka_address());
    if (way != Way::kPassword)
      client.start_tls(way == Way::kCertificate && !user.empty() ? certificate_of(user)
                                                                 : Authority::Issued{});
    if (user.empty()) return client;
    if (way == Way::kPassword) REQUIRE(scram_log_in(client, user) == ErrorCode::kNone);
    if (way == Way::kToken)
      REQUIRE(token_log_in(client, issuer.token_for(user)).error_code == ErrorCode::kNone);
    return client;
  }

  Way way;
};

// A list is not refused, but lacks `shown`.
template <typename Request>
std::pair<std::string, Row> row_for(KafkaVault& vault, const Request& request, Needs needs,
                                    const std::string& shown = "",
                                    Version version = usual_version(Request::kApi)) {
  const auto try_as = [&vault, request, shown, version](const std::string& user) {
    RawClient client = vault.connect_as(user);
    client.send(request, version);
    const std::optional<std::string> frame = client.receive_frame();
    if (!frame) return Verdict::kNotLoggedIn;
    const std::string_view body = ok(decode_response_header(*frame, Request::kApi, version)).body;
    const bool is_denied = has_denial(ok(decode<typename Request::Response>(body, version)));
    return is_denied || !contains(body, shown) ? Verdict::kDenied : Verdict::kServed;
  };
  return {std::string(Request::kApi.name), Row{std::move(needs), try_as}};
}

TEST_CASE("every Kafka API needs a log-in and its own rights") {
  KafkaVault vault(GENERATE(Way::kPassword, Way::kCertificate, Way::kToken));
  CAPTURE(vault.way);
  vault.admin.alter_consumer_group_offsets("other", {{{"orders", 0}, {.offset = 0}}});
  vault.admin.create_queue({"spare", {"orders"}});
  RawClient insider = vault.connect_as(add_user(vault.admin, {on_topic(kDescribe)}));
  const Uuid orders_id =
      insider.call(MetadataRequest{.topics = {{{.name = "orders"}}}}).topics.at(0).topic_id;
  const auto row = [&](const auto&... arguments) { return row_for(vault, arguments...); };
  const auto for_anybody = [](std::pair<std::string, Row> entry) {
    entry.second.is_for_anybody = true;
    return entry;
  };
  const std::string batch = batch_of("x", wall_now());
  const Needs member{on_group(kRead)};
  const Needs observer{on_group(kDescribe)};
  const Needs describer{on_topic(kDescribe)};
  const Needs configurer{on_topic(kAlterConfigs), on_group(kAlterConfigs)};
  const Needs administrator{on_cluster(kAlter)};
  const Needs inspector{on_cluster(kDescribe)};
  constexpr std::int8_t kTopicResource = 2;
  const std::map<std::string, Row> table{
      for_anybody(row(ApiVersionsRequest{}, Needs{})),
      for_anybody(row(SaslHandshakeRequest{"SCRAM-SHA-512"}, Needs{})),
      for_anybody(row(SaslAuthenticateRequest{}, Needs{})),
      row(DescribeClusterRequest{}, Needs{}),
      row(MetadataRequest{.topics = {{{.name = "fresh"}}}, .allow_auto_topic_creation = true},
          Needs{on_topic(kDescribe, "fresh"), on_cluster(kCreate)}),
      row(producing(0, batch), Needs{on_topic(kWrite)}),
      row(InitProducerIdRequest{.transactional_id = std::nullopt}, Needs{on_cluster(kIdempotentWrite)}),
      row(FetchRequest{.max_bytes = 1000, .topics = {{.topic = "orders", .partitions = {at(0, 0)}}}},
          Needs{on_topic(kRead)}, "paid", Version{12}),
      row(ListOffsetsRequest{.topics = {{"orders", {{.timestamp = -1}}}}}, describer),
      row(OffsetForLeaderEpochRequest{.topics = {{"orders", {{.partition = 0}}}}}, describer),
      row(DeleteRecordsRequest{.topics = {{"orders", {{0, 0}}}}}, Needs{on_topic(kDelete)}),
      row(CreateTopicsRequest{.topics = {{.name = "view",
                                          .num_partitions = -1,
                                          .replication_factor = -1,
                                          .configs = {{"view.source", "orders"}}}}},
          Needs{on_topic(kCreate, "view"), on_topic(kRead)}),
      row(DeleteTopicsRequest{.topics = {{.name = "view"}}}, Needs{on_topic(kDelete, "view")}),
      row(CreatePartitionsRequest{.topics = {{.name = "orders", .count = 2}}, .validate_only = true},
          Needs{on_topic(kAlter)}),
      row(DescribeConfigsRequest{.resources = {{kTopicResource, "orders"}, {4, "1"}, {32, "billing"}}},
          Needs{on_topic(kDescribeConfigs), on_cluster(kDescribeConfigs), on_group(kDescribeConfigs)}),
      row(AlterConfigsRequest{.resources = {{kTopicResource, "orders"}, {32, "billing"}}}, configurer),
      row(IncrementalAlterConfigsRequest{.resources = {{kTopicResource, "orders"}, {32, "billing"}}},
          configurer),
      row(FindCoordinatorRequest{.coordinator_keys = {"billing"}}, observer),
      row(JoinGroupRequest{.group_id = "billing"}, member),
      row(SyncGroupRequest{.group_id = "billing"}, member),
      row(HeartbeatRequest{.group_id = "billing"}, member),
      row(LeaveGroupRequest{.group_id = "billing", .members = {{.member_id = "m"}}}, member),
      row(ConsumerGroupHeartbeatRequest{.group_id = "billing", .subscribed_topic_names = {{"orders"}}},
          Needs{on_group(kRead), on_topic(kDescribe)}),
      row(ConsumerGroupDescribeRequest{.group_ids = {"billing"}}, observer),
      row(DescribeGroupsRequest{.groups = {"billing"}}, observer),
      row(ListGroupsRequest{}, observer, "billing"),
      row(DeleteGroupsRequest{.groups_names = {"gone"}}, Needs{on_group(kDelete, "gone")}),
      row(OffsetCommitRequest{.group_id = "billing", .topics = {{"orders", {{0, 0}}}}},
          Needs{on_group(kRead), on_topic(kRead)}),
      row(OffsetFetchRequest{.groups = {{.group_id = "billing", .topics = {{{"orders", {0}}}}}}},
          Needs{on_group(kDescribe), on_topic(kDescribe)}),
      row(OffsetDeleteRequest{.group_id = "other", .topics = {{"orders", {{0}}}}},
          Needs{on_group(kDelete, "other"), on_topic(kRead)}),
      row(AddPartitionsToTxnRequest{"teller", 0, 0, {{"orders", {0}}}},
          Needs{on_id(kWrite), on_topic(kWrite)}),
      row(AddOffsetsToTxnRequest{"teller", 0, 0, "billing"}, Needs{on_id(kWrite), on_group(kRead)}),
      row(TxnOffsetCommitRequest{"teller", "billing", 0, 0, -1, "", {}, {{"orders", {{0, 0}}}}},
          Needs{on_id(kWrite), on_group(kRead)}),
      row(EndTxnRequest{"teller"}, Needs{on_id(kWrite)}),
      row(WriteTxnMarkersRequest{{{.topics = {{"orders", {0}}}}}}, administrator),
      row(DescribeProducersRequest{{{"orders", {0}}}}, Needs{on_topic(kRead)}),
      row(DescribeTransactionsRequest{{"teller"}}, Needs{on_id(kDescribe)}),
      row(ListTransactionsRequest{}, Needs{on_id(kDescribe)}, "teller"),
      row(ShareGroupHeartbeatRequest{"live", "m", 0, {}, {{"orders"}}},
          Needs{on_group(kRead, "live"), on_topic(kDescribe)}),
      row(ShareGroupDescribeRequest{{"packing"}}, Needs{on_queue(kDescribe)}),
      row(
          ShareFetchRequest{
              .group_id = "packing", .member_id = "m", .max_records = 1, .topics = {{orders_id, {{0}}}}},
          Needs{on_queue(kRead), on_topic(kRead)}),
      row(ShareAcknowledgeRequest{"packing", "m", 1}, Needs{on_queue(kRead)}),
      row(DescribeShareGroupOffsetsRequest{{{"packing", {{{"orders", {0}}}}}}},
          Needs{on_queue(kDescribe), on_topic(kDescribe)}),
      row(AlterShareGroupOffsetsRequest{"packing", {{"orders", {{0, 0}}}}},
          Needs{on_queue(kRead), on_topic(kRead)}),
      row(DeleteShareGroupOffsetsRequest{"spare", {{"orders"}}},
          Needs{on_group(kDelete, "spare"), on_topic(kRead)}),
      row(DescribeTopicPartitionsRequest{{{"orders"}}}, describer),
      row(DescribeLogDirsRequest{}, inspector),
      row(AlterReplicaLogDirsRequest{{{"/elsewhere", {{"orders", {0}}}}}}, administrator),
      row(AlterPartitionReassignmentsRequest{}, administrator),
      row(ListPartitionReassignmentsRequest{}, inspector),
      row(ElectLeadersRequest{}, administrator),
      row(DescribeQuorumRequest{}, inspector),
      row(ListConfigResourcesRequest{}, Needs{on_cluster(kDescribeConfigs)}),
      row(DescribeClientQuotasRequest{}, Needs{on_cluster(kDescribeConfigs)}),
      row(AlterClientQuotasRequest{{{{{"user", "eve"}}}}}, Needs{on_cluster(kAlterConfigs)}),
      row(DescribeUserScramCredentialsRequest{}, inspector),
      row(AlterUserScramCredentialsRequest{{{"eve", 1}}}, administrator),
      row(CreateDelegationTokenRequest{}, Needs{}),
      row(RenewDelegationTokenRequest{}, Needs{}),
      row(ExpireDelegationTokenRequest{}, Needs{}),
      row(DescribeDelegationTokenRequest{}, Needs{}),
      row(UnregisterBrokerRequest{}, Needs{}),
      row(AddRaftVoterRequest{}, Needs{}),
      row(RemoveRaftVoterRequest{}, Needs{}),
      row(InitializeShareGroupStateRequest{}, Needs{}),
      row(ReadShareGroupStateRequest{}, Needs{}),
      row(WriteShareGroupStateRequest{}, Needs{}),
      row(DeleteShareGroupStateRequest{}, Needs{}),
      row(ReadShareGroupStateSummaryRequest{}, Needs{}),
      row(StreamsGroupHeartbeatRequest{}, Needs{}),
      row(StreamsGroupDescribeRequest{}, Needs{}),
      row(StreamsGroupTopologyDescriptionUpdateRequest{}, Needs{}),
      row(UnregisterControllerRequest{}, Needs{}),
      row(DescribeAclsRequest{}, Needs{on_cluster(kDescribe)}),
      row(CreateAclsRequest{{{.principal = "User:eve"}}}, administrator),
      row(DeleteAclsRequest{{{.principal_filter = "User:eve"}}}, administrator),
  };
  std::set<std::string> calls;
  for (const ApiVersion& api : insider.call(ApiVersionsRequest{}).api_keys) {
    calls.emplace(find_api(static_cast<ApiKey>(api.api_key))->name);
  }
  check_every_call(vault.admin, calls, table);
}

TEST_CASE("only a user who may configure the cluster changes the brokers' settings") {
  KafkaVault vault;
  const auto [name, row] =
      row_for(vault, IncrementalAlterConfigsRequest{.resources = {{4, ""}}}, {on_cluster(kAlterConfigs)});
  check_every_call(vault.admin, {name}, {{name, row}});
}

TEST_CASE("Kafka's SCRAM calls manage a user's credential for each mechanism") {
  Vault vault(kPlainKafka);
  const std::string user = add_user(vault.admin, {});
  RawClient client(vault.broker.kafka_address());
  REQUIRE(scram_log_in(client, "admin", kAdminPassword) == ErrorCode::kNone);
  const auto alter = [&](const AlterUserScramCredentialsRequest& request) {
    return client.call(request).results.at(0).error_code;
  };
  const auto logs_in = [&](const std::string& password) {
    RawClient other(vault.broker.kafka_address());
    return scram_log_in(other, user, password) == ErrorCode::kNone;
  };
  CHECK(alter({.deletions = {{user, 1}}}) == ErrorCode::kNone);
  CHECK_FALSE(logs_in(kPassword));
  CHECK(client.call(DescribeUserScramCredentialsRequest{{{{user}}}})
            .results.at(0)
            .credential_infos.at(0)
            .mechanism == 2);

  // The example of RFC 7677, whose password is "pencil".
  ScramCredentialUpsertion pencil{user, 1, 4096, from_base64("W22ZaJ0SNY7soEsUEjb6gQ==").value(),
                                  from_base64("xKSVEDI6tPlSysH6mUQZOeeOp01r6B3fcJbodRPcYV0=").value()};
  CHECK(alter({.upsertions = {pencil}}) == ErrorCode::kNone);
  CHECK(logs_in("pencil"));

  vault.admin.set_user(user, "leaked");
  CHECK(alter({.upsertions = {{user, 2, 4096, "salt", std::string(64, 'x')}}}) == ErrorCode::kNone);
  CHECK_FALSE(logs_in("leaked"));

  CHECK(alter({.upsertions = {pencil}}) == ErrorCode::kNone);
  RawClient earlier(vault.broker.kafka_address());
  REQUIRE(scram_log_in(earlier, user, "pencil") == ErrorCode::kNone);
  vault.admin.create_acls({{.user = user, .name = "orders"}});
  const MetadataRequest about_orders{.topics = {{{.name = "orders"}}}};
  CHECK_FALSE(has_denial(earlier.call(about_orders)));
  pencil.salted_password.back() ^= 1;
  CHECK(alter({.upsertions = {pencil}}) == ErrorCode::kNone);
  CHECK(has_denial(earlier.call(about_orders)));
  pencil.iterations = 1;
  CHECK(alter({.upsertions = {pencil}}) == ErrorCode::kUnacceptableCredential);
}

TEST_CASE("a transaction needs rights on its id and on all that it touches") {
  Vault vault(kPlainKafka);
  const Needs all{on_id(kWrite), on_topic(kWrite), on_topic(kRead), on_group(kRead)};
  const std::array refusals{ErrorCode::kTransactionalIdAuthorizationFailed,
                            ErrorCode::kTopicAuthorizationFailed, ErrorCode::kTopicAuthorizationFailed,
                            ErrorCode::kGroupAuthorizationFailed, ErrorCode::kNone};
  for (std::size_t lacking = 0; lacking < refusals.size(); ++lacking) {
    CAPTURE(lacking);
    Needs rules = all;
    if (lacking < all.size()) rules.erase(rules.begin() + static_cast<std::ptrdiff_t>(lacking));
    auto options = vault.options_of<ProducerOptions>(add_user(vault.admin, rules));
    options.transactional_id = "teller";
    Producer producer(options);
    const Error error = error_from([&] {
      producer.init_transactions();
      producer.begin_transaction();
      producer.send({.topic = "orders", .value = "x"});
      producer.send_offsets_to_transaction({{{"orders", 0}, {1}}}, {.group = "billing"});
      producer.commit_transaction();
    });
    CHECK(error.code() == refusals[lacking]);
  }

  RawClient client(vault.broker.kafka_address());
  REQUIRE(scram_log_in(client, add_user(vault.admin, {on_topic(kWrite), on_cluster(kIdempotentWrite)})) ==
          ErrorCode::kNone);
  CHECK(has_denial(client.call(InitProducerIdRequest{"teller", 1000})));
  CHECK(has_denial(client.call(FindCoordinatorRequest{.key_type = 1, .coordinator_keys = {"teller"}})));
  const TransactionDescription teller = vault.admin.describe_transaction("teller");
  const std::string batch = batch_of(
      "x", wall_now(), {teller.producer_id, static_cast<std::int16_t>(teller.producer_epoch), 0, true});
  ProduceRequest request = producing(0, batch);
  request.transactional_id = "teller";
  CHECK(has_denial(client.call(request)));
}

TEST_CASE("Kafka's ACL APIs manage the same rules as the SDK does") {
  Vault vault(kPlainKafka);
  RawClient client(vault.broker.kafka_address());
  REQUIRE(scram_log_in(client, "admin", kAdminPassword) == ErrorCode::kNone);
  const auto created = client
                           .call(CreateAclsRequest{{{2, "ord", 4, "User:ann", "*", 3, 3},
                                                    {2, "orders", 3, "User:*", "10.0.0.1", 4, 2},
                                                    {2, "orders", 3, "Group:staff", "*", 3, 3},
                                                    {4, "kafka-cluster", 3, "User:ann", "*", 99, 3}}})
                           .results;
  CHECK(contains(created.at(2).error_message.value_or(""), "is not User:NAME"));
  CHECK(contains(created.at(3).error_message.value_or(""), "no operation 99"));
  const Acl anns{.user = "ann", .pattern_type = PatternType::kPrefixed, .name = "ord"};
  const Acl everybodys{.user = "*",
                       .name = "orders",
                       .operation = kWrite,
                       .permission = AclPermission::kDeny,
                       .host = "10.0.0.1"};
  CHECK((vault.admin.describe_acls() == std::vector{everybodys, anns}));

  const auto resources_for = [&](std::int8_t pattern) {
    return client.call(DescribeAclsRequest{{2, "orders", pattern, std::nullopt, std::nullopt, 1, 1}})
        .resources;
  };
  CHECK(resources_for(1).size() == 1);
  CHECK(resources_for(2).size() == 2);
  const auto deleted = client.call(DeleteAclsRequest{{{1, std::nullopt, 1, "User:ann", std::nullopt, 1, 1}}})
                           .filter_results.at(0);
  CHECK(deleted.matching_acls.at(0).resource_name == "ord");
  CHECK((vault.admin.describe_acls() == std::vector{everybodys}));
}

TEST_CASE("the coordinator assigns to a classic member only topics that its user may know of") {
  Vault vault(kPlainKafka);
  vault.admin.configure_group("billing", {.set = {{"consumer.assignor", "sticky"}}});
  RawClient client(vault.broker.kafka_address());
  REQUIRE(scram_log_in(client, add_user(vault.admin, {on_group(kRead), on_topic(kRead)})) ==
          ErrorCode::kNone);
  const auto is_denied = [&](const std::string& topic) {
    return has_denial(
        client.call(JoinGroupRequest{.group_id = "billing",
                                     .session_timeout_ms = 10'000,
                                     .protocol_type = "consumer",
                                     .protocols = {{"range", encode_subscription({{topic}})}}}));
  };
  CHECK_FALSE(is_denied("orders"));
  CHECK(is_denied("salaries"));
}

TEST_CASE("Kafka's rules are stored as they were written and enforced as Kafka does") {
  KafkaVault vault(Way::kCertificate);
  RawClient client = vault.connect_as(add_user(vault.admin, {on_cluster(kAlter)}));
  const std::string app = "User:CN=app,O=shop";
  const std::vector<AclCreation> rules{{2, "ord", 4, app, "0:0:0:0:0:ffff:7f00:1", 8, 3},
                                       {2, "logs*", 4, app, "*", 8, 3},
                                       {2, "ordeals", 3, app, "127.0.0.0/8", 2, 2},
                                       {2, "orders", 3, app, "0:0:0:0:0:0:0:1", 2, 2},
                                       {2, "orders", 3, app, "::/0", 2, 2},
                                       {2, "orders", 3, app, "gateway.example", 2, 2},
                                       {3, "billing", 3, "User:admin", "*", 4, 3},
                                       {4, "kafka-cluster", 3, "User:CN=a/b", "*", 9, 3},
                                       {6, "*", 3, app, "*", 8, 3},
                                       {7, "User:ann", 3, app, "*", 13, 3}};
  for (const AclCreationResult& result : client.call(CreateAclsRequest{rules}).results)
    CHECK(result.error_message == std::nullopt);
  vault.broker.kill();
  vault.broker.start();
  client = vault.connect_as(add_user(vault.admin, {on_cluster(kDescribe)}));
  for (const AclCreation& rule : rules) {
    CAPTURE(rule.resource_name, rule.host);
    const DescribeAclsRequest exactly{{rule.resource_type, rule.resource_name, rule.resource_pattern_type,
                                       rule.principal, rule.host, rule.operation, rule.permission_type}};
    CHECK(client.call(exactly).resources.size() == 1);
  }

  RawClient apps(vault.broker.kafka_address());
  apps.start_tls(vault.authority.issue_to("/O=shop/CN=app"));
  const auto sees = [&](const std::string& topic) {
    return !has_denial(apps.call(MetadataRequest{.topics = {{{.name = topic}}}}));
  };
  CHECK(sees("orders"));
  CHECK_FALSE(sees("ordeals"));
  CHECK_FALSE(sees("logs1"));
}

TEST_CASE("a pattern matches only the topics that its user may know of") {
  KafkaVault vault;
  Acl family = on_topic(kRead, "shop.");
  family.pattern_type = PatternType::kPrefixed;
  Acl exception = on_topic(kAll, "shop.salaries");
  exception.permission = AclPermission::kDeny;
  for (const char* topic : {"shop.sales", "shop.salaries", "shoplifting"})
    vault.admin.create_topic({.name = topic, .partitions = 1});
  const std::string user = add_user(vault.admin, {on_group(kRead, "clerks"), family, exception});
  const auto assigned = [&] {
    std::set<std::string> topics;
    const ConsumerGroupDescription group = vault.admin.describe_consumer_group("clerks");
    for (const TopicPartition& where : group.members.at(0).assignment) topics.insert(where.topic);
    return topics;
  };
  Consumer consumer(
      {.brokers = {vault.broker.address()}, .group = "clerks", .security = log_in_as(vault.authority, user)});
  consumer.subscribe(SubscriptionPattern{"^(?<family>shop).*"});
  const auto comes_to_have = [&](const std::set<std::string>& topics) {
    return eventually([&] {
      consumer.poll(Millis(10));
      return !consumer.assignment().empty() && assigned() == topics;
    });
  };
  CHECK(comes_to_have({"shop.sales"}));

  vault.broker.stop();
  vault.broker.start();
  for (const char* topic : {"shopping", "shop.stock"})
    vault.admin.create_topic({.name = topic, .partitions = 1});
  CHECK(comes_to_have({"shop.sales", "shop.stock"}));
  vault.admin.create_acls({{.user = user, .name = "shopping", .host = "127.0.0.1"}});
  CHECK(comes_to_have({"shop.sales", "shop.stock", "shopping"}));
}

}  // namespace
}  // namespace baton::test::security
