// Users whom a certificate or a token names.
#include <fstream>

#include "broker/settings/principal_mapping.h"
#include "proto/kafka/cluster_messages.h"
#include "tests/security/vault.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"
#include "tests/support/web.h"

namespace baton::test::security {
namespace {

// What the node says to a call that no rule allows.
std::string answer_to(const Vault& vault, SecurityOptions security) {
  security.ca_file = vault.authority.certificate();
  return error_from([&] {
           Admin({.brokers = {vault.broker.address()},
                  .timeout = Millis(8000),
                  .fail_fast = true,
                  .security = security})
               .list_users();
         })
      .what();
}

SecurityOptions showing(const Authority::Issued& own) {
  return {.certificate_file = own.certificate, .key_file = own.key};
}

SecurityOptions bearing(const std::string& token) {
  return {.token = [token] { return token; }};
}

RawClient tls_client(const Vault& vault) {
  RawClient client(vault.broker.kafka_address());
  client.start_tls();
  return client;
}

// Empty if the token is accepted.
std::string refusal_of(const Vault& vault, const std::string& token) {
  RawClient client = tls_client(vault);
  return token_log_in(client, token).error_message.value_or("");
}

TEST_CASE("mapping rules give the names that Kafka's do") {
  const auto mapping = ok(broker::PrincipalMapping::parse(
      R"(RULE:^CN=(.*?),OU=ServiceUsers.*$/$1/, RULE:^CN=(.*?),OU=(?<unit>.*?),O=a\/b$/$1@${unit}/L ,)"
      "\n"
      R"(RULE:^.*[Cc][Nn]=([a-z]{2,3}),C=.*$/\$$1$2/U)"));
  CHECK(ok(mapping.name_of("CN=Billing,OU=ServiceUsers,O=shop")) == "Billing");
  CHECK(ok(mapping.name_of("CN=Ann,OU=Admin,O=a/b")) == "ann@admin");
  CHECK(ok(mapping.name_of("CN=bob,C=DE")) == "$BOB$2");
  CHECK(code_of(mapping.name_of("CN=robert,C=DE")) == ErrorCode::kSaslAuthenticationFailed);
}

TEST_CASE("a certificate's subject is spelt as Java spells it") {
  Vault vault;
  const Authority::Issued own = vault.authority.issue_to("/DC=org/O=Müller, Sons/CN=a=b/emailAddress=a@b");
  CHECK(contains(answer_to(vault, showing(own)),
                 R"(user '1.2.840.113549.1.9.1=#1603614062,CN=a\=b,O=Müller\, Sons,DC=org' may not)"));
}

TEST_CASE("a certificate names nobody unless a mapping rule matches it") {
  const auto [rules, cause] = GENERATE(table<std::string, std::string>(
      {{"", "needs a user name and a password"},
       {"RULE:^CN=(.*),O=shop$/$1/", "none of ssl.principal.mapping.rules"}}));
  Vault vault(Settings{{"ssl.principal.mapping.rules", rules}});
  CHECK(contains(answer_to(vault, showing(vault.certificate_of("ann"))), cause));
  RawClient client(vault.broker.kafka_address());
  client.start_tls(vault.certificate_of("ann"));
  client.send(kafka::MetadataRequest{});
  CHECK(client.receive_frame() == std::nullopt);
}

TEST_CASE("a password counts before a certificate and only super users are above the rules") {
  Vault vault(Settings{{"super.users", "User:root; User:CN=ops,O=shop"}});
  CHECK(contains(answer_to(vault, showing(vault.certificate_of("admin"))), "user 'admin' may not"));
  CHECK(contains(answer_to(vault, bearing(vault.issuer.token_for("admin"))), "user 'admin' may not"));
  const std::string served = error_from([] {}).what();
  CHECK(answer_to(vault, showing(vault.authority.issue_to("/O=shop/CN=ops"))) == served);
  CHECK(answer_to(vault, bearing(vault.issuer.token_for("root"))) == served);

  SecurityOptions both = showing(vault.certificate_of("root"));
  both.user = add_user(vault.admin, {}, "ann");
  both.password = kPassword;
  CHECK(contains(answer_to(vault, both), "user 'ann' may not"));

  add_user(vault.admin, {}, "root");
  RawClient client = tls_client(vault);
  REQUIRE(scram_log_in(client, "root") == ErrorCode::kNone);
  const kafka::DescribeAclsRequest listing;
  CHECK(client.call(listing).error_code == ErrorCode::kNone);
  vault.admin.delete_user("root");
  CHECK(client.call(listing).error_code == ErrorCode::kClusterAuthorizationFailed);
}

TEST_CASE("a bad token is refused on every door with the cause") {
  Vault vault;
  TokenIssuer& issuer = vault.issuer;
  for (const char* algorithm : {"RS256", "PS256"}) {
    issuer.add_key(algorithm, algorithm);
    CHECK(refusal_of(vault, issuer.token_for("ann", {{"aud", R"("kafka")"}}, algorithm)).empty());
  }
  TokenIssuer foreign;
  foreign.add_key("other");
  const std::string good = issuer.token_for("ann");
  const std::string claims = good.substr(good.find('.'), good.rfind('.') - good.find('.'));
  const auto with_header = [&](const std::string& header) {
    return to_base64url(header) + good.substr(good.find('.'));
  };
  const std::string symmetric = to_base64url(R"({"alg":"HS256","kid":"first"})") + claims;
  const std::vector<std::pair<std::string, std::string>> cases{
      {issuer.token_for("ann", {{"exp", seconds_from_now(-60)}}), "the token expired"},
      {issuer.token_for("ann", {{"exp", ""}}), "when it expires"},
      {issuer.token_for("ann", {{"nbf", seconds_from_now(600)}}), "not valid yet"},
      {issuer.token_for("ann", {{"iss", R"("https://other.example")"}}), "expected.issuer"},
      {issuer.token_for("ann", {{"aud", R"("mail")"}}), "expected.audience"},
      {issuer.token_for("ann", {{"sub", "7"}}), "lacks the claim 'sub'"},
      {issuer.token_for("*"), "no principal's name"},
      {foreign.token_for("ann"), "signature is not the issuer's"},
      {foreign.token_for("ann", {}, "other"), "key 'other' is not one of the issuer's"},
      {to_base64url(R"({"alg":"none"})") + claims + ".", "algorithm 'none'"},
      {symmetric + "." + to_base64url(openssl({"dgst", "-sha256", "-binary", "-hmac", "first"}, symmetric)),
       "algorithm 'HS256'"},
      {with_header(R"({"alg":"RS256","kid":"first"})"), "signature is not the issuer's"},
      {with_header(R"({"alg":"ES256","kid":"first","crit":["x"]})"), "critical extensions"},
      {with_header(R"({"alg":7})"), "not a signed JSON Web Token"},
      {good.substr(0, good.size() - 43), "signature is not the issuer's"},
      {"A=.A.A", "not a signed JSON Web Token"},
      {good.substr(0, good.find('.')) + ".A=.AA", "not a signed JSON Web Token"},
      {good.substr(0, good.rfind('.')) + ".A", "not a signed JSON Web Token"},
      {"opaque", "not a signed JSON Web Token"}};
  for (const auto& [token, cause] : cases) {
    CAPTURE(cause);
    CHECK(contains(refusal_of(vault, token), cause));
    CHECK(contains(answer_to(vault, bearing(token)), cause));
    const WebReply page = http_get("https://" + vault.broker.http_address() + "/metrics",
                                   {"--cacert", vault.authority.certificate(), "--oauth2-bearer", token});
    CHECK(page.status == 401);
    CHECK(contains(page.body, cause));
  }
  CHECK_FALSE(contains(vault.broker.log(), claims));
  const std::string large = issuer.token_for("ann", {{"groups", '"' + std::string(8500, 'g') + '"'}});
  CHECK(contains(answer_to(vault, bearing(large)), "user 'ann' may not"));
}

TEST_CASE("keys rotate and known keys outlast their server") {
  Credentials elsewhere;
  TokenIssuer& issuer = elsewhere.issuer;
  const Authority::Issued own = elsewhere.authority.issue();
  Process server(
      {"openssl", "s_server", "-WWW", "-accept", "127.0.0.1:0", "-cert", own.certificate, "-key", own.key},
      {.keep_input_open = true, .working_directory = issuer.keys_file().parent_path()});
  REQUIRE(server.wait_for_out(
      [](std::string_view out) { return out.contains("ACCEPT ") && out.ends_with('\n'); }));
  const std::string out = server.out();
  const std::string url =
      fmt::format("https://127.0.0.1:{}/keys.json", std::stoi(out.substr(out.rfind(':') + 1)));
  Vault distrustful(Settings{{"sasl.oauthbearer.jwks.endpoint.url", url}});
  const WebReply page =
      http_get("https://" + distrustful.broker.http_address() + "/metrics",
               {"--cacert", distrustful.authority.certificate(), "--oauth2-bearer", issuer.token_for("ann")});
  CHECK(page.status == 503);
  CHECK(contains(page.body, "cannot get the set of keys"));

  const Vault vault(Settings{{"sasl.oauthbearer.jwks.endpoint.url", url},
                             {"sasl.oauthbearer.jwks.ssl.ca.location", elsewhere.authority.certificate()},
                             {"sasl.oauthbearer.jwks.endpoint.refresh.ms", "1000"}});
  CHECK(refusal_of(vault, issuer.token_for("ann")).empty());
  issuer.add_key("second");
  const std::string token = issuer.token_for("ann", {}, "second");
  CHECK(refusal_of(vault, token).empty());
  issuer.withdraw_key("first");
  CHECK(eventually(
      [&] { return contains(refusal_of(vault, issuer.token_for("ann")), "not one of the issuer's"); }));

  server.signal(SIGSTOP);
  issuer.add_key("third");
  CHECK(contains(refusal_of(vault, issuer.token_for("ann", {}, "third")), "took over 2000 ms"));
  CHECK(refusal_of(vault, token).empty());
  server.stop(SIGKILL);
  CHECK(eventually(
      [&] { return contains(refusal_of(vault, issuer.token_for("ann", {}, "third")), "gave no answer"); }));
  CHECK(refusal_of(vault, token).empty());
}

TEST_CASE("a Kafka connection ends with its token unless it shows the next one") {
  Vault vault(Settings{{"sasl.oauthbearer.clock.skew.seconds", "0"}});
  const std::string brief = vault.issuer.token_for("ann", {{"exp", seconds_from_now(15)}});
  std::array clients{tls_client(vault), tls_client(vault), tls_client(vault)};
  for (RawClient& client : clients) {
    const std::int64_t lifetime_ms = token_log_in(client, brief).session_lifetime_ms;
    CHECK((lifetime_ms > 0 && lifetime_ms <= 15'000));
  }
  auto& [renewing, changing, idle] = clients;
  CHECK(token_log_in(renewing, vault.issuer.token_for("ann")).session_lifetime_ms > 15'000);
  CHECK(contains(token_log_in(changing, vault.issuer.token_for("bob")).error_message.value_or(""),
                 "another user"));
  CHECK(eventually([&client = idle] {
    return !client.send_bytes(client.frame(kafka::MetadataRequest{})) || !client.receive_frame();
  }));
  CHECK(vault.broker.process().wait_for_err("after its token had expired"));
  CHECK(renewing.call(kafka::MetadataRequest{}).brokers.size() == 1);
}

TEST_CASE("the SDK's streams go on with the token that its file has now") {
  Vault vault(Settings{{"sasl.oauthbearer.clock.skew.seconds", "0"}});
  add_user(vault.admin, {on_topic(AclOperation::kRead), on_queue(AclOperation::kRead)}, "ann");
  const TempDir folder;
  const std::string file = folder.path() / "token";
  const auto save = [&](int seconds) {
    const std::string token = vault.issuer.token_for("ann", {{"exp", seconds_from_now(seconds)}});
    std::ofstream(file + ".new") << "\xef\xbb\xbf" << token << "\r\n";
    std::filesystem::rename(file + ".new", file);
    return token;
  };
  const std::string brief = save(15);
  ConsumerOptions options{.brokers = {vault.broker.address()},
                          .security = {.ca_file = vault.authority.certificate()}};
  options.set("sasl.mechanism", "OAUTHBEARER");
  options.set("sasl.oauthbearer.token.endpoint.url", "file://" + file);
  Consumer renewing(options);
  QueueConsumer worker({.brokers = options.brokers, .queue = "packing", .security = options.security},
                       {"orders"});
  std::vector<Job> held;
  REQUIRE(eventually([&] { return !(held = worker.poll(Millis(50))).empty(); }));
  options.security = {.ca_file = vault.authority.certificate(), .token = bearing(brief).token};
  Consumer lapsing(options);
  const auto gets_a_record = [](Consumer& consumer) {
    return eventually([&] { return !consumer.poll(Millis(50)).empty(); });
  };
  for (Consumer* consumer : {&renewing, &lapsing}) {
    consumer->assign({{"orders", 0}});
    REQUIRE(gets_a_record(*consumer));
  }
  save(3600);
  CHECK(eventually(
      [&] { return contains(error_from([&] { lapsing.poll(Millis(50)); }).what(), "the token expired"); }));
  Producer(vault.options_of<ProducerOptions>("admin")).send({.topic = "orders", .value = "later"}).get();
  CHECK(gets_a_record(renewing));
  // The job that the worker held was not taken from it.
  std::vector<Job> next;
  REQUIRE(eventually([&] { return !(next = worker.poll(Millis(50))).empty(); }));
  CHECK(next.front().value() == "later");
  CHECK(run_program({baton_path(), "-b", vault.broker.address(), "--ca", vault.authority.certificate(),
                     "--token-file", file, "consume", "orders", "--until-end"})
            .out == "paid\nlater\n");
}

TEST_CASE("a node asks another with no more rights than a token's user has") {
  Credentials credentials;
  const BrokerOptions node = credentials.node();
  TestCluster cluster({.nodes = 2, .settings = node.settings, .environment = node.environment});
  Admin admin({.brokers = cluster.addresses(), .security = log_in_as(credentials.authority, "admin")});
  admin.create_topic({.name = "orders", .partitions = 1, .replicas = 1});
  for (const char* group : {"billing", "salaries"})
    admin.alter_consumer_group_offsets(group, {{{"orders", 0}, {.offset = 0}}});
  Acl rule = on_group(AclOperation::kDescribe);
  rule.user = "Zoë, of the shop";
  admin.create_acls({rule});
  for (const int id : {1, 2}) {
    std::string page;
    CHECK(eventually([&] {
      page = http_get("https://" + cluster.node(id).http_address() + "/console/data/groups",
                      {"--cacert", credentials.authority.certificate(), "--oauth2-bearer",
                       credentials.issuer.token_for(rule.user)})
                 .body;
      return contains(page, "billing");
    }));
    CHECK_FALSE(contains(page, "salaries"));
  }
}

TEST_CASE("a client with a certificate may not send a huge SASL message") {
  Vault vault;
  RawClient client(vault.broker.kafka_address());
  client.start_tls(vault.certificate_of("ann"));
  client.call(kafka::SaslHandshakeRequest{"PLAIN"});
  CHECK(contains(
      client.call(kafka::SaslAuthenticateRequest{std::string(100'000, '\0')}).error_message.value_or(""),
      "over 64 KiB"));
}

TEST_CASE("a client of SaslHandshake 0 logs in without Kafka's headers") {
  Vault vault;
  const bool is_right = GENERATE(true, false);
  RawClient client = tls_client(vault);
  REQUIRE(client.call(kafka::SaslHandshakeRequest{"PLAIN"}, 0).error_code == ErrorCode::kNone);
  const std::string message = fmt::format("{0}admin{0}{1}", '\0', is_right ? kAdminPassword : "wrong");
  client.send_bytes(size_field(static_cast<std::int32_t>(message.size())) + message);
  CHECK(client.receive_frame() == (is_right ? std::optional<std::string>("") : std::nullopt));
  if (is_right) CHECK(client.call(kafka::DescribeAclsRequest{}).error_code == ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::test::security
