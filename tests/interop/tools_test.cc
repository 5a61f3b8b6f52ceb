// The programs that come with Apache Kafka, as its operators run them.
#include <baton/admin.h>
#include <baton/producer.h>

#include <fstream>

#include "tests/interop/driver.h"
#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/cluster.h"
#include "tests/support/eventually.h"
#include "tests/support/lines.h"
#include "tests/support/skip.h"
#include "tests/support/token_issuer.h"

namespace baton::test::interop {
namespace {

using Replicas = std::vector<NodeId>;

class Operator {
 public:
  Operator(Driver tools, ClusterOptions options, const SecurityOptions& security = {})
      : cluster(std::move(options)),
        admin({.brokers = cluster.addresses(), .security = security}),
        tools_(std::move(tools)) {}

  Outcome attempt(const std::string& tool, Arguments arguments) {
    arguments.insert(arguments.begin(), {"org.apache.kafka.tools." + tool, "--bootstrap-server",
                                         cluster.node(1).kafka_address()});
    return run_program(tools_.with(arguments));
  }

  // The output of a command that must succeed.
  std::string run(const std::string& tool, const Arguments& arguments) {
    const Outcome outcome = attempt(tool, arguments);
    CAPTURE(tool, arguments, outcome.out, outcome.err);
    REQUIRE(outcome.exit_code == 0);
    return outcome.out;
  }

  // Returns its path.
  std::string write_file(const std::string& text) {
    const std::filesystem::path path = folder_.path() / "input.json";
    std::ofstream(path) << text;
    return path;
  }

  PartitionInfo orders() { return admin.describe_topic("orders").partitions.at(0); }

  TestCluster cluster;
  Admin admin;

 private:
  Driver tools_;
  TempDir folder_;
};

TEST_CASE("Kafka's tools move replicas and leaders and show their sizes") {
  const Driver tools = prepare_driver("tools");
  SKIP_UNLESS(tools.lacks.empty(), tools.lacks);
  Operator site(tools, {.settings = {{"auto.leader.rebalance.enable", "false"},
                                     {"broker.session.timeout.ms", "60000"}}});
  site.run("TopicCommand", {"--create", "--topic", "orders", "--replica-assignment", "1"});
  Producer producer({.brokers = site.cluster.addresses()});
  for (int count = 0; count < 100; ++count)
    producer.send({.topic = "orders", .value = std::string(100'000, 'x')});
  producer.close();
  CHECK(contains(site.run("LogDirsCommand", {"--describe", "--topic-list", "orders"}),
                 R"("partition":"orders-0","size":1000)"));

  const std::string reassign = "reassign.ReassignPartitionsCommand";
  const std::string topics = site.write_file(R"({"version":1,"topics":[{"topic":"orders"}]})");
  CHECK(
      contains(site.run(reassign, {"--generate", "--topics-to-move-json-file", topics, "--broker-list", "3"}),
               R"("replicas":[3])"));
  const auto to = [&](const std::string& replicas, Arguments action) {
    action.push_back(
        "--reassignment-json-file=" +
        site.write_file(R"({"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":)" +
                        replicas + "}]}"));
    return action;
  };

  site.run(reassign, to("[3]", {"--execute", "--throttle", "1000"}));
  CHECK(contains(site.run(reassign, {"--list"}), "orders-0: replicas: 3,1. adding: 3. removing: 1."));
  CHECK(contains(site.run(reassign, to("[3]", {"--cancel"})), "Successfully cancelled"));
  CHECK(eventually([&] { return site.orders().replicas == Replicas{1}; }));

  site.run(reassign, to("[2,1]", {"--execute"}));
  CHECK(eventually([&] { return contains(site.run(reassign, to("[2,1]", {"--verify"})), "is completed"); }));
  site.run("LeaderElectionCommand", {"--election-type", "preferred", "--all-topic-partitions"});
  CHECK(eventually([&] { return site.orders().leader == 2; }));
  CHECK(contains(site.run("TopicCommand", {"--describe", "--topic", "orders"}), "Leader: 2\tReplicas: 2,1"));
  CHECK(contains(site.run("MetadataQuorumCommand", {"describe", "--status"}), "LeaderId:"));
  CHECK(contains(site.run("FeatureCommand", {"describe"}), "transaction.version"));
}

TEST_CASE("kafka-configs changes quotas and the settings of groups and brokers") {
  const Driver tools = prepare_driver("tools");
  SKIP_UNLESS(tools.lacks.empty(), tools.lacks);
  Operator site(tools, {.nodes = 1});
  const auto [type, entity, setting] = GENERATE(table<std::string, std::string, std::string>(
      {{"users", "--entity-name=ann", "producer_byte_rate=4096"},
       {"clients", "--entity-default", "consumer_byte_rate=4096"},
       {"groups", "--entity-name=billing", "consumer.session.timeout.ms=50000"},
       {"brokers", "--entity-default", "log.retention.ms=5000"}}));
  site.run("ConfigCommand", {"--entity-type", type, entity, "--alter", "--add-config", setting});
  CHECK(contains(site.run("ConfigCommand", {"--entity-type", type, entity, "--describe"}), setting));
}

TEST_CASE("Kafka's tools log in by certificate and by token and manage rules and users") {
  Driver tools = prepare_driver("tools");
  SKIP_UNLESS(tools.lacks.empty(), tools.lacks);
  Authority authority;
  const TokenIssuer issuer;
  BrokerOptions node = authority.secured_node();
  node.settings.merge(issuer.settings());
  node.settings.insert({{"ssl.client.auth", "requested"},
                        {"ssl.principal.mapping.rules", "DEFAULT"},
                        {"super.users", "User:CN=ops,O=shop"}});
  const TempDir folder;
  const std::string token = folder.path() / "token";
  std::ofstream(token) << issuer.token_for("ann");
  const Authority::Issued own = authority.issue_to("/O=shop/CN=ops");
  const std::string store = folder.path() / "ops.pem";
  std::ofstream(store) << std::ifstream(own.key).rdbuf() << std::ifstream(own.certificate).rdbuf();
  tools.command.insert(
      tools.command.begin(),
      {"env", "JAVA_TOOL_OPTIONS=-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://" + token});
  Operator site(tools, {.nodes = 1, .settings = node.settings, .environment = node.environment},
                {.ca_file = authority.certificate(), .user = "admin", .password = kAdminPassword});
  const auto with = [&](const std::string& properties, Arguments arguments) {
    arguments.push_back("--command-config=" + site.write_file(fmt::format(
                                                  "ssl.truststore.type=PEM\nssl.truststore.location={}\n{}\n",
                                                  authority.certificate(), properties)));
    return arguments;
  };
  const std::string as_ops = "security.protocol=SSL\nssl.keystore.type=PEM\nssl.keystore.location=" + store;
  const std::string by_token =
      "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
      "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;\n"
      "sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer."
      "OAuthBearerLoginCallbackHandler\n"
      "sasl.oauthbearer.token.endpoint.url=file://" +
      token;
  const std::string by_password =
      "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\n"
      "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=ann "
      "password=secret;";
  for (const char* topic : {"orders", "salaries"}) site.admin.create_topic({.name = topic, .replicas = 1});

  const Arguments rule{"--allow-principal=User:ann",       "--consumer", "--topic=ord", "--group=bill",
                       "--resource-pattern-type=prefixed", "--force"};
  const auto change_rule = [&](const char* action) {
    Arguments arguments = with(as_ops, rule);
    arguments.emplace_back(action);
    site.run("AclCommand", arguments);
  };
  change_rule("--add");
  CHECK(contains(site.run("AclCommand", with(as_ops, {"--list"})),
                 "principal=User:ann, host=*, operation=READ"));
  site.run("ConfigCommand",
           with(as_ops, {"--user=ann", "--alter", "--add-config=SCRAM-SHA-512=[password=secret]"}));
  CHECK(contains(site.run("ConfigCommand", with(as_ops, {"--user=ann", "--describe"})),
                 "SCRAM-SHA-512=iterations=4096"));
  for (const std::string& as_ann : {by_token, by_password})
    CHECK(site.run("TopicCommand", with(as_ann, {"--list"})) == "orders\n");
  change_rule("--remove");
  CHECK(site.admin.describe_acls().empty());
}

}  // namespace
}  // namespace baton::test::interop
