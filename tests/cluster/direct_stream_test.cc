// The connection over which a follower copies from a leader.
#include "base/credentials.h"
#include "tests/cluster/stage.h"
#include "tests/support/authority.h"

namespace baton::test {
namespace {

constexpr std::string_view kDirectGreeting = "BATON-REPLICATION-DIRECT/1\r\n\r\n";
constexpr std::string_view kTurnedAway = "takes no direct stream";

RawClient greeted_by(const BrokerProcess& node) {
  RawClient client(node.address());
  REQUIRE(client.send_bytes(kDirectGreeting));
  std::string answer(kDirectGreeting.size(), '\0');
  REQUIRE(client.receive_exactly(answer));
  CHECK(answer == kDirectGreeting);
  return client;
}

// A LogIn message, behind its size.
std::string log_in_frame(const std::string& authorization) {
  const std::string message = std::string{'\n', static_cast<char>(authorization.size())} + authorization;
  return size_field(static_cast<std::int32_t>(message.size())) + message;
}

TEST_CASE("Followers copy batches of any size directly and a node survives bad streams") {
  Stage stage({.nodes = 2, .settings = {{"authentication.timeout.ms", "5000"}}});
  stage.create({1, 2}, {{"max.message.bytes", "20000000"}});
  const auto check_closes = [&](const std::string& bytes, std::string_view cause) {
    CAPTURE(cause);
    RawClient client = greeted_by(stage.node(1));
    client.send_bytes(bytes);
    CHECK_FALSE(client.receive_frame());
    stage.await_log(1, cause);
  };
  check_closes(size_field(1 << 30), "a message has 1073741824 bytes, but the limit is 16384");
  check_closes(log_in_frame("") + size_field(1 << 30), "but the limit is 4194304");
  check_closes(log_in_frame("") + size_field(1) + "\xff", "a message is no baton.peer.Report");
  check_closes("", "has not set up TLS or logged in for 5000 ms");
  CHECK_FALSE(RawClient(stage.node(1).address()).receive_frame());

  const Values values{"small", std::string(10'000'000, 'x'), "small again"};
  for (const std::string& value : values) stage.door(1).append(value);
  stage.await_copies({1, 2}, values);
  CHECK_FALSE(contains(stage.node(2).log(), kTurnedAway));
  const std::string threads = fmt::format("/proc/{}/task", stage.node(2).process().pid());
  CHECK(contains(run_program({"sh", "-c", "cat \"$0\"/*/comm", threads}).out, "copy-io"));
}

TEST_CASE("A follower copies over gRPC through a proxy that takes nothing else") {
  Stage stage({.nodes = 2});
  Process proxy({"python3", "tests/cluster/grpc_only_proxy.py", stage.node(1).address()});
  REQUIRE(proxy.wait_for_out("\n"));
  stage.node(1).stop();
  stage.node(1).options().settings["grpc.advertise"] = proxy.out().substr(0, proxy.out().find('\n'));
  stage.node(1).start();
  stage.create({1, 2});
  stage.door(1).append("through the proxy");
  stage.await_copies({1, 2}, {"through the proxy"});
  CHECK(contains(stage.node(2).log(), kTurnedAway));
}

TEST_CASE("Only a node may open a direct stream") {
  Authority authority;
  const BrokerOptions node = authority.secured_node();
  TestCluster cluster({.nodes = 1, .settings = node.settings, .environment = node.environment});
  const auto [authorization, refusal] = GENERATE(
      table<std::string, std::string>({{"", "needs a user name and a password"},
                                       {basic_authorization("(node)", "a guess"), "cluster secrets differ"},
                                       {basic_authorization("admin", kAdminPassword), "for nodes only"}}));
  RawClient client = greeted_by(cluster.node(1));
  client.start_tls();
  REQUIRE(client.send_bytes(log_in_frame(authorization)));
  const std::string answer = client.receive_frame().value();
  CAPTURE(answer);
  CHECK(contains(answer, refusal));
}

TEST_CASE("Nodes copy from each other if they trust a certificate that is not a root") {
  Authority authority;
  Settings settings = authority.tls_node().settings;
  settings["ssl.ca.location"] = settings.at("ssl.certificate.location");
  settings["ssl.client.auth"] = "required";
  settings["kafka.plaintext.listeners"] = "default";
  Stage stage({.nodes = 2, .settings = settings});
  stage.create({1, 2});
  stage.door(1).append("trusted");
  stage.await_copies({1, 2}, {"trusted"});
}

TEST_CASE("A follower refuses a leader whose certificate is not the right one") {
  Authority authority;
  Authority stranger;
  const bool is_foreign = GENERATE(true, false);
  Settings settings = authority.tls_node().settings;
  settings["kafka.plaintext.listeners"] = "default";
  Stage stage({.nodes = 2, .settings = settings});
  const Authority::Issued wrong = is_foreign ? stranger.issue() : authority.issue(2, "DNS:elsewhere.example");
  stage.node(1).stop();
  stage.node(1).options().settings["ssl.certificate.location"] = wrong.certificate;
  stage.node(1).options().settings["ssl.key.location"] = wrong.key;
  stage.node(1).start();
  stage.create({1, 2});
  stage.await_log(
      2, "cannot copy from node 1: its advertised address does not answer: its certificate is refused");
}

}  // namespace
}  // namespace baton::test
