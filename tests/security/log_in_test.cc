#include <fstream>
#include <list>

#include "base/base64.h"
#include "broker/support/scram.h"
#include "proto/kafka/access_messages.h"
#include "proto/kafka/cluster_messages.h"
#include "tests/security/vault.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"
#include "tests/support/web.h"

namespace baton::test::security {
namespace {

using enum ErrorCode;

Error error_of_first_call(const BrokerProcess& broker, SecurityOptions security) {
  return error_from([&] {
    Admin({.brokers = {broker.address()}, .fail_fast = true, .security = std::move(security)})
        .describe_cluster();
  });
}

bool logs(BrokerProcess& broker, const std::string& text) { return broker.process().wait_for_err(text); }

TEST_CASE("SCRAM gives the messages of the example in RFC 7677") {
  auto exchange = ok(broker::ScramExchange::begin(broker::Hash::kSha256, "n,,n=user,r=rOprNGfwEbeRWgbNEkqO"));
  const broker::Credential credential{
      .sha256 = {from_base64("W22ZaJ0SNY7soEsUEjb6gQ==").value(), 4096,
                 from_base64("WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=").value(),
                 from_base64("wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU=").value()}};
  CHECK(credential.fits("pencil"));
  CHECK_FALSE(credential.fits("pencils"));
  const std::string nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  CHECK(exchange.challenge(credential, "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0") ==
        nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
  const std::string proof = ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
  CHECK(ok(exchange.verify(credential, "c=biws," + nonce + proof)) ==
        "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
  for (const std::string& bad :
       {std::string(), "c=biws,r=old" + proof, "c=eSws," + nonce + proof, "c=biws," + nonce + ",p=="}) {
    CHECK(code_of(exchange.verify(credential, bad)) == kSaslAuthenticationFailed);
  }
  for (const char* bad : {"", "n,,n=user", "p=tls-unique,,n=user,r=x", "n,a=admin,n=user,r=x"}) {
    CHECK(code_of(broker::ScramExchange::begin(broker::Hash::kSha256, bad)) == kSaslAuthenticationFailed);
  }
}

TEST_CASE("a wrong password or name is refused on every door and only the log tells which") {
  Vault vault(kPlainKafka);
  add_user(vault.admin, {}, "ann");
  const auto as = [&](const std::string& user) {
    return SecurityOptions{.ca_file = vault.authority.certificate(), .user = user, .password = "wrong"};
  };
  const Error wrong_password = error_of_first_call(vault.broker, as("ann"));
  CHECK(wrong_password.code() == kSaslAuthenticationFailed);
  CHECK(std::string(wrong_password.what()) == error_of_first_call(vault.broker, as("hunter2")).what());
  CHECK(logs(vault.broker, "the password of user 'ann' is wrong"));
  CHECK(logs(vault.broker, "there is no such user"));
  CHECK_FALSE(contains(vault.broker.log(), "hunter2"));

  CHECK(error_from([&] {
          Producer({.brokers = {vault.broker.address()}, .security = as("ann")})
              .send({.topic = "orders"})
              .get();
        }).code() == kSaslAuthenticationFailed);
  Consumer consumer({.brokers = {vault.broker.address()}, .group = "billing", .security = as("admin")});
  consumer.subscribe({"orders"});
  CHECK(error_from([&] { consumer.poll(kPatience); }).code() == kSaslAuthenticationFailed);

  RawClient client(vault.broker.kafka_address());
  CHECK(scram_log_in(client, "ann", "wrong") == kSaslAuthenticationFailed);
  CHECK_FALSE(client.receive_frame());
  CHECK(http_get("https://" + vault.broker.http_address(),
                 {"--cacert", vault.authority.certificate(), "--user", "ann:wrong"})
            .status == 401);
}

TEST_CASE("PLAIN is offered over TLS only") {
  Vault vault(kPlainKafka);
  const auto answer = RawClient(vault.broker.kafka_address()).call(kafka::SaslHandshakeRequest{"PLAIN"});
  CHECK(answer.error_code == kUnsupportedSaslMechanism);
  CHECK(answer.mechanisms == std::vector<std::string>{"SCRAM-SHA-256", "SCRAM-SHA-512"});
  CHECK(logs(vault.broker, "'PLAIN' is not offered without TLS"));
  CHECK(
      contains(error_from([] { Admin({.security = {.tls = false, .user = "ann", .password = "x"}}); }).what(),
               "only over TLS"));
}

TEST_CASE("a flood of failed log-ins is cut short while others carry on") {
  Vault vault(kPlainKafka);
  Admin anns(vault.options_of<AdminOptions>(add_user(vault.admin, {}, "ann")));
  anns.describe_cluster();
  const auto log_in = [&](const std::string& user, const std::string& password) {
    RawClient client(vault.broker.kafka_address());
    return scram_log_in(client, user, password);
  };
  REQUIRE(eventually([&] {
    log_in("ann", "a guess");
    return contains(vault.broker.log(), "too many log-ins of user 'ann' have failed");
  }));
  anns.describe_cluster();
  CHECK(log_in(add_user(vault.admin, {}), kPassword) == kNone);
  CHECK(eventually([&] { return log_in("ann", kPassword) == kNone; }));
}

TEST_CASE("a connection that once had the password cannot guess without limit") {
  Vault vault;
  add_user(vault.admin, {}, "ann");
  std::vector<std::string> passwords(20, "a guess");
  passwords.front() = passwords.back() = kPassword;
  std::vector<std::string> command{"curl"};
  for (const std::string& password : passwords) {
    command.insert(command.end(), {"--silent", "--noproxy", "*", "--insecure", "--output", "/dev/null",
                                   "--write-out", "%{http_code}", "--user", "ann:" + password,
                                   "https://" + vault.broker.http_address() + "/", "--next"});
  }
  command.pop_back();
  CHECK(eventually([&] {
    const std::string statuses = run_program(command).out;
    return statuses.starts_with("200") && statuses.ends_with("401");
  }));
}

TEST_CASE("a stranger has little time and few bytes") {
  Settings settings = kPlainKafka;
  SECTION("time") {
    settings["authentication.timeout.ms"] = "200";
    Authority authority;
    BrokerOptions options = authority.secured_node();
    options.settings.merge(settings);
    BrokerProcess broker(options);
    for (const std::string& address : {broker.kafka_address(), broker.http_address(), broker.address()})
      CHECK_FALSE(RawClient(address).receive_frame());
    CHECK(logs(broker, "has not set up TLS or logged in for 200 ms"));
    CHECK(logs(broker, "no whole request came within authentication.timeout.ms"));
  }
  SECTION("bytes") {
    Vault vault(settings);
    RawClient boaster(vault.broker.kafka_address());
    boaster.send_bytes(size_field(1 << 20));
    CHECK_FALSE(boaster.receive_frame());
    CHECK(logs(vault.broker, "sends over 65536 bytes without having logged in"));
    RawClient chatterer(vault.broker.kafka_address());
    int answered = 0;
    while (answered < 100 &&
           chatterer.send_bytes(chatterer.frame(kafka::ApiVersionsRequest{std::string(1000, 'x'), "1"})) &&
           chatterer.receive_frame())
      ++answered;
    CHECK(answered < 70);
  }
}

TEST_CASE("connections beyond the limits are closed on every door while others carry on") {
  const std::string limit = GENERATE("max.connections", "max.connections.per.ip");
  BrokerProcess broker({.settings = {{limit, "3"}}});
  Admin admin({.brokers = {broker.address()}});
  admin.describe_cluster();
  std::list<RawClient> flood;
  for (const auto& [door, address] : Settings{
           {"gRPC", broker.address()}, {"HTTP", broker.http_address()}, {"Kafka", broker.kafka_address()}}) {
    for (int i = 0; i < 5; ++i) flood.emplace_back(address);
    CHECK(logs(broker, fmt::format("closing the {} connection from {}: {} allows only 3", door,
                                   flood.back().own_address(), limit)));
  }
  admin.describe_cluster();
  flood.clear();
  CHECK(eventually(
      [&] { return run_program({baton_path(), "-b", broker.address(), "topic", "list"}).exit_code == 0; }));
  CHECK(eventually([&] { return http_get("http://" + broker.http_address() + "/healthz").status == 200; }));
}

TEST_CASE("an expired or foreign or missing client certificate is refused with the cause") {
  Authority authority;
  Authority foreign;
  BrokerOptions options = authority.tls_node();
  options.settings["ssl.client.auth"] = "required";
  BrokerProcess broker(options);
  const auto is_served = [&](const Authority::Issued& shown) {
    const bool by_grpc = error_of_first_call(broker, {.ca_file = authority.certificate(),
                                                      .certificate_file = shown.certificate,
                                                      .key_file = shown.key})
                             .code() == kNone;
    Arguments flags{"--cacert", authority.certificate()};
    if (!shown.key.empty()) flags.insert(flags.end(), {"--cert", shown.certificate, "--key", shown.key});
    CHECK(by_grpc == (http_get("https://" + broker.http_address() + "/metrics", flags).status == 200));
    return by_grpc;
  };
  CHECK(is_served(authority.issue()));
  CHECK_FALSE(is_served(foreign.issue()));
  CHECK(logs(broker, "its certificate is refused: unable to get local issuer certificate"));
  CHECK(logs(broker, "a TLS handshake for gRPC failed"));
  const Authority::Issued expired = authority.issue(-1);
  CHECK_FALSE(is_served(expired));
  CHECK(logs(broker, "its certificate is refused: certificate has expired"));
  CHECK_FALSE(is_served({}));
  for (const std::string page : {"/healthz", "/readyz", "/metrics", "/"}) {
    CHECK(http_get("https://" + broker.http_address() + page, {"--cacert", authority.certificate()}).status ==
          (page.ends_with('z') ? 200 : 403));
  }
  run_program({"openssl", "s_client", "-connect", broker.kafka_address(), "-quiet"});
  CHECK(logs(broker, "peer did not return a certificate"));

  run_program({"openssl", "s_client", "-connect", broker.kafka_address(), "-cert", expired.certificate,
               "-key", expired.key, "-quiet"});
  CHECK(broker.process().wait_for_err([](std::string_view log) {
    return log.substr(std::min(log.find("Kafka connection"), log.size())).contains("has expired");
  }));
  RawClient(broker.kafka_address()).send(kafka::ApiVersionsRequest{});
  CHECK(logs(broker, "it speaks plain text, but this port takes TLS"));
}

TEST_CASE("a client refuses a broker whose certificate is foreign or for another name") {
  Authority authority;
  BrokerOptions options = authority.tls_node();
  const Authority::Issued elsewhere = authority.issue(2, "DNS:elsewhere.invalid");
  options.settings["ssl.certificate.location"] = elsewhere.certificate;
  options.settings["ssl.key.location"] = elsewhere.key;
  const BrokerProcess broker(options);
  const Authority foreign;
  CHECK(contains(error_of_first_call(broker, {.ca_file = foreign.certificate()}).what(),
                 "is not signed by ssl.ca.location"));
  CHECK(contains(error_of_first_call(broker, {.ca_file = authority.certificate()}).what(),
                 "is for another name"));
  CHECK(contains(error_of_first_call(BrokerProcess(), {.ca_file = authority.certificate()}).what(),
                 "does not speak TLS"));
  CHECK(contains(run_program({baton_path(), "-b", broker.address(), "topic", "list"}).err,
                 "give --ca or --tls"));
}

TEST_CASE("a node serves TLS with a certificate and a key alone") {
  Authority authority;
  BrokerOptions options = authority.tls_node();
  options.settings.erase("ssl.ca.location");
  const BrokerProcess broker(options);
  Admin admin({.brokers = {broker.address()}, .security = {.ca_file = authority.certificate()}});
  CHECK(admin.describe_cluster().nodes.size() == 1);
}

TEST_CASE("a node does not start with settings that would leave it open or unusable") {
  Authority authority;
  const TempDir folder;
  const auto refusal = [&](Settings settings, const Settings& base = {}) {
    settings.insert(base.begin(), base.end());
    Arguments command{batond_path(), "--data-dir", folder.path() / "data"};
    for (const char* door : {"grpc", "kafka", "http"})
      settings.try_emplace(std::string(door) + ".listen", "127.0.0.1:0");
    for (const auto& [name, value] : settings)
      command.insert(command.end(), {"--set", fmt::format("{}={}", name, value)});
    const Outcome outcome = run_program(command);
    CHECK(outcome.exit_code == 1);
    return outcome.err;
  };
  // An address that is set aside for documentation, so that nothing could listen there even if the check
  // failed.
  for (const char* door : {"grpc", "kafka", "http"}) {
    CHECK(
        contains(refusal({{std::string(door) + ".listen", "192.0.2.1:0"}}), "allow.remote.unauthenticated"));
  }
  CHECK(contains(refusal({{"authentication.enable", "true"}}), "passwords travel only over TLS"));
  const Settings tls = authority.tls_node().settings;
  CHECK(contains(refusal({{"authentication.enable", "true"}}, tls),
                 "admin.password.file or the variable BATON_ADMIN_PASSWORD"));
  const std::string file = folder.path() / "password";
  std::ofstream(file) << "short\n";
  CHECK(contains(refusal({{"admin.password.file", file}}, tls), "no effect without authentication.enable"));
  CHECK(contains(refusal({{"authentication.enable", "true"},
                          {"admin.password.file", file},
                          {"cluster.secret.file", file},
                          {"etcd.endpoints", "127.0.0.1:1"}},
                         tls),
                 "at least 16 bytes"));
  Settings tokens = TokenIssuer().settings();
  tokens.insert(tls.begin(), tls.end());
  CHECK(contains(refusal(tokens), "no effect without authentication.enable"));
  tokens.insert({{"authentication.enable", "true"}, {"admin.password.file", file}});
  for (const auto& [name, value, cause] : std::vector<std::array<std::string, 3>>{
           {"sasl.oauthbearer.expected.audience", "", "meant for other services"},
           {"sasl.oauthbearer.jwks.endpoint.url", "http://192.0.2.1/keys", "needs https"},
           {"ssl.principal.mapping.rules", "DEFAULT", "needs ssl.client.auth"},
           {"ssl.principal.mapping.rules", "RULE:CN=(.*/$1/", "valid patterns"},
           {"ssl.principal.mapping.rules", "RULE:CN=(.*)/$1", "RULE:PATTERN/REPLACEMENT/"},
           {"super.users", "User:ann,User:bob", "semicolons"},
           {"grpc.plaintext.listeners", "default", "only over TLS"}}) {
    CAPTURE(name, value);
    CHECK(contains(refusal({{name, value}}, tokens), cause));
  }
  CHECK(contains(refusal({{"ssl.key.location", authority.issue().key}}, tls),
                 "is not that of the certificate"));
  CHECK(contains(refusal({{"ssl.certificate.location", file}}, tls), "holds no certificate"));
  const Authority::Issued expired = authority.issue(-1);
  CHECK(contains(
      refusal({{"ssl.certificate.location", expired.certificate}, {"ssl.key.location", expired.key}}),
      "has expired"));
}

TEST_CASE("a node with another secret gets no records") {
  Authority authority;
  const BrokerOptions node = authority.secured_node();
  TestCluster cluster({.nodes = 2, .settings = node.settings, .environment = node.environment});
  const SecurityOptions as_admin = log_in_as(authority, "admin");
  Admin admin({.brokers = {cluster.node(1).address()}, .security = as_admin});
  admin.create_topic(
      {.name = "orders", .partitions = 1, .replicas = 2, .configs = {{"min.insync.replicas", "1"}}});
  Producer producer({.brokers = {cluster.node(1).address()}, .security = as_admin});
  const auto second_node_holds = [&](const std::string& text) {
    return run_program({"grep", "-rqF", text, cluster.node(2).data_dir() / "logs"}).exit_code == 0;
  };
  producer.send({.topic = "orders", .value = "while trusted"}).get();
  REQUIRE(eventually([&] { return second_node_holds("while trusted"); }));

  cluster.node(2).stop();
  producer.send({.topic = "orders", .value = "once mistrusted"}).get();
  cluster.node(2).options().environment["BATON_CLUSTER_SECRET"] = "not what the others know";
  cluster.node(2).start();
  CHECK(logs(cluster.node(2),
             "cannot copy from node 1: it refuses this node: the nodes' cluster secrets differ"));
  CHECK(logs(cluster.node(1), "the nodes' cluster secrets differ"));
  cluster.node(2).stop();
  CHECK_FALSE(second_node_holds("once mistrusted"));
}

TEST_CASE("Kafka-style properties say who a client is and never show its password") {
  const auto options = parse_properties<ProducerOptions>(
      "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\n"
      "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  "
      "username=\"ann\" password='a b';\n");
  CHECK(
      (options.security.tls == true && options.security.user == "ann" && options.security.password == "a b"));
  const std::string message =
      error_from([] { Admin({.security = {.user = "ann", .password = "hunter2\xff"}}); }).what();
  CHECK((contains(message, "sasl.password") && !contains(message, "hunter2")));
}

}  // namespace
}  // namespace baton::test::security
