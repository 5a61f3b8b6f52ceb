#include <baton/baton.h>

#include <algorithm>

#include "tests/interop/driver.h"
#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/cluster.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

constexpr const char* kPassword = "ann's secret, in full";

// Every hop has TLS: to the clients, between the nodes, and to etcd, which wants the nodes' certificates.
ClusterOptions secured_cluster(Authority& authority) {
  BrokerOptions node = authority.secured_node();
  const Authority::Issued etcd = authority.issue();
  for (const std::string name : {"ssl.ca.location", "ssl.certificate.location", "ssl.key.location"})
    node.settings["etcd." + name] = node.settings[name];
  return {.settings = node.settings,
          .environment = node.environment,
          .etcd_tls_flags = {"--cert-file=" + etcd.certificate, "--key-file=" + etcd.key,
                             "--client-cert-auth", "--trusted-ca-file=" + authority.certificate()}};
}

Arguments kcat(TestCluster& cluster, const Authority& authority, const std::string& mechanism,
               const Arguments& more) {
  Arguments command{"kcat", "-F", "/dev/null", "-b", cluster.node(2).kafka_address()};
  for (const std::string& property : Arguments{
           "security.protocol=SASL_SSL", "ssl.ca.location=" + authority.certificate(),
           "sasl.mechanism=" + mechanism, "sasl.username=ann", std::string("sasl.password=") + kPassword}) {
    command.insert(command.end(), {"-X", property});
  }
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

Arguments java(const Driver& driver, const Authority& authority, const std::string& mechanism,
               const Arguments& arguments) {
  Arguments command = driver.with(arguments);
  command.insert(
      command.begin(),
      {"env",
       fmt::format(
           "DRIVER_PROPERTIES=security.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location={}"
           "\nsasl.mechanism={}\n"
           R"(sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="ann" password="{}";)",
           authority.certificate(), mechanism, kPassword)});
  return command;
}

void succeed(const Arguments& command, std::string input) {
  const Outcome outcome = run_program(command, std::move(input));
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
}

TEST_CASE("kcat and the Java client and the SDK share three nodes over TLS with SCRAM") {
  const Driver driver = prepare_driver("java");
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  Authority authority;
  TestCluster cluster(secured_cluster(authority));
  const SecurityOptions ann{.ca_file = authority.certificate(), .user = "ann", .password = kPassword};
  Admin admin({.brokers = cluster.addresses(),
               .security = {.ca_file = ann.ca_file, .user = "admin", .password = kAdminPassword}});
  admin.set_user("ann", kPassword);
  admin.create_acls({{.user = "ann", .name = "orders"},
                     {.user = "ann", .name = "orders", .operation = AclOperation::kWrite},
                     {.user = "ann", .resource_type = ResourceType::kGroup, .name = "*"}});
  admin.create_topic({.name = "orders", .partitions = 3});

  // Large enough to fill a socket's buffer, and to be sent from the segment files.
  Producer producer({.brokers = cluster.addresses(), .security = ann});
  for (int i = 0; i < 30; ++i)
    producer.send({.topic = "orders", .key = "sdk", .value = std::string(300'000, 'v'), .partition = i % 3});
  producer.close();
  for (const char* mechanism : {"SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN"}) {
    succeed(kcat(cluster, authority, mechanism, {"-P", "-t", "orders"}), std::string(200'000, 'k') + "\n");
  }
  succeed(
      java(driver, authority, "SCRAM-SHA-256", {"produce", cluster.node(3).kafka_address(), "orders", "lz4"}),
      "java paid\n");
  constexpr std::size_t kRecords = 34;

  // The others have every record, so they have been copying over TLS.
  cluster.node(1).stop();
  const Outcome by_kcat =
      run_program(kcat(cluster, authority, "SCRAM-SHA-512",
                       {"-G", "kcat", "-X", "auto.offset.reset=earliest", "-e", "-f", "%S\n", "orders"}));
  CHECK(std::ranges::count(by_kcat.out, '\n') == kRecords);
  Member by_java(java(driver, authority, "SCRAM-SHA-512",
                      {"consume", cluster.node(2).kafka_address(), "orders", "java", "uniform", "java"}));
  CHECK(eventually([&] { return by_java.records().size() == kRecords; }));
  by_java.stop();
  Consumer by_sdk({.brokers = cluster.addresses(), .group = "sdk", .security = ann});
  by_sdk.subscribe({"orders"});
  std::size_t read = 0;
  CHECK(eventually([&] { return (read += by_sdk.poll(Millis(50)).size()) == kRecords; }));
}

}  // namespace
}  // namespace baton::test::interop
