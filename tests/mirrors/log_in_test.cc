// Reaching a secured source with the properties file that a Kafka client has.
#include <baton/properties.h>

#include <fstream>

#include "broker/mirrors/source_connection.h"
#include "proto/kafka/cluster_messages.h"
#include "tests/mirrors/sites.h"
#include "tests/support/authority.h"
#include "tests/support/web.h"

namespace baton::test::sdk {
namespace {

const std::string kSourcePassword = "tops3cret";

struct SecuredSites {
  BrokerOptions node(const Settings& more) {
    BrokerOptions options = authority.secured_node();
    options.settings.insert(kQuickMirrors.begin(), kQuickMirrors.end());
    options.settings.insert(more.begin(), more.end());
    return options;
  }

  SecuredSites() {
    there.create_topic({.name = "orders", .partitions = 1});
    there.set_user("mover", kSourcePassword);
    Producer({.brokers = {source.address()}, .security = as_admin}).send({.topic = "orders"}).get();
  }

  std::string save(const std::string& text) const {
    const std::filesystem::path file = folder.path() / "client.properties";
    std::ofstream(file) << "bootstrap.servers=" << source.kafka_address() << "\nacks=all\n" << text;
    return file;
  }

  std::string pkcs12(const std::string& name, Arguments flags) const {
    flags.insert(flags.begin(),
                 {"pkcs12", "-export", "-passout", "pass:" + kSourcePassword, "-out", folder.path() / name});
    openssl(flags);
    return folder.path() / name;
  }

  std::string scram(const std::string& password) const {
    return "security.protocol=SASL_SSL\nsasl.mechanisms=SCRAM-SHA-256\nsasl.username=mover\nsasl.password=" +
           password + "\nssl.ca.location=" + authority.certificate();
  }

  Authority authority;
  TempDir folder;
  const SecurityOptions as_admin{
      .ca_file = authority.certificate(), .user = "admin", .password = kAdminPassword};
  BrokerProcess source{node({{"super.users", "User:mover;User:CN=mover"},
                             {"ssl.client.auth", "requested"},
                             {"ssl.principal.mapping.rules", "DEFAULT"}})};
  BrokerProcess copy{node({{"log.level", "debug"}})};
  Admin there{{.brokers = {source.address()}, .security = as_admin}};
  Admin here{{.brokers = {copy.address()}, .security = as_admin}};
};

std::string as_one_line(const std::string& file) {
  std::string text = run_program({"cat", file}).out;
  std::ranges::replace(text, '\n', ' ');
  return text;
}

TEST_CASE_METHOD(SecuredSites, "a mirror logs in as Java's and librdkafka's properties say") {
  const auto [certificate, key] = authority.issue_to("/CN=mover");
  const std::string locked_key = folder.path() / "locked.key";
  openssl({"pkey", "-in", key, "-aes256", "-passout", "pass:" + kSourcePassword, "-out", locked_key});
  const std::string trust = "\nssl.truststore.password=" + kSourcePassword + "\nssl.truststore.location=" +
                            pkcs12("trust.jks", {"-nokeys", "-in", authority.certificate()});
  const std::string jaas =
      "\nsasl.jaas.config=a.LoginModule required \\\n  username=\"mover\" \\\n  password=\"" +
      kSourcePassword + "\";";
  for (const std::string& properties : {
           scram(kSourcePassword),
           "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512" + jaas + trust,
           "security.protocol=sasl_ssl\nsasl.mechanism=PLAIN" + jaas + trust,
           "security.protocol=SSL\nssl.keystore.password=" + kSourcePassword +
               "\nssl.keystore.location=" + pkcs12("keys.p12", {"-in", certificate, "-inkey", key}) + trust,
           "security.protocol=SSL\nssl.certificate.location=" + certificate +
               "\nssl.key.location=" + locked_key + "\nssl.key.password=" + kSourcePassword + trust,
           "security.protocol=SSL\nssl.keystore.certificate.chain=" + as_one_line(certificate) +
               "\nssl.keystore.key=" + as_one_line(key) +
               "\nssl.truststore.certificates=" + as_one_line(authority.certificate()),
       }) {
    CAPTURE(properties);
    CHECK(here.plan_mirror({.name = kMirror, .source = load_mirror_source(save(properties))})
              .topics.at(0)
              .records == 1);
  }
}

TEST_CASE_METHOD(SecuredSites, "a wrong log-in is refused with the cause and without the secret") {
  const auto refusal_of = [&](const std::string& properties) {
    const std::string text =
        error_from([&] {
          here.plan_mirror({.name = kMirror, .source = load_mirror_source(save(properties))});
        }).what();
    CHECK(!contains(text, "s3cret"));
    return text;
  };
  CHECK(contains(refusal_of(scram("wrongs3cret")), "refuses the user's name or password"));
  CHECK(contains(refusal_of("security.protocol=SSL"), "certificate"));
  CHECK(contains(refusal_of("security.protocol=TLS"), "not one of PLAINTEXT"));
  CHECK(contains(refusal_of(""), "TLS"));
  CHECK(contains(
      refusal_of(
          "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=M required password=s3cret;"),
      "no username"));
  CHECK(contains(
      refusal_of("security.protocol=SSL\nssl.truststore.password=wrongs3cret\nssl.truststore.location=" +
                 pkcs12("trust.p12", {"-nokeys", "-in", authority.certificate()})),
      "does not open"));
  std::ofstream(folder.path() / "old.jks") << "\xFE\xED\xFE\xED";
  CHECK(contains(
      refusal_of("security.protocol=SSL\nssl.truststore.location=" + (folder.path() / "old.jks").string()),
      "keytool"));
}

TEST_CASE_METHOD(SecuredSites, "a mirror copies access rules and takes a new password and shows none") {
  const Acl own{.user = "eve", .name = "audit"};
  const Acl copied{.user = "ann", .name = "orders"};
  here.create_acls({own});
  there.create_acls({copied});
  here.create_mirror(
      {.name = kMirror, .source = load_mirror_source(save(scram(kSourcePassword))), .copies_acls = true});
  await_copy(here, "orders", 1);
  CHECK(here.describe_acls({.user = "ann"}) == std::vector{copied});
  there.delete_acls({.user = "ann"});
  CHECK(eventually([&] { return here.describe_acls() == std::vector{own}; }));

  there.set_user("mover", "news3cret");
  source.stop();
  source.start();
  await_topic(here, "orders",
              [](const MirroredTopic& topic) { return contains(topic.problem, "name or password"); });
  here.alter_mirror(kMirror, {.source = load_mirror_source(save(scram("news3cret")))});
  await_copy(here, "orders", 1);

  CHECK(here.describe_mirror(kMirror).definition.source.password.empty());
  const WebReply page = http_get("https://" + copy.http_address() + "/console/data/mirrors",
                                 {"--cacert", authority.certificate(), "--user", "admin:" + kAdminPassword});
  CHECK(page.status == 200);
  CHECK(!contains(page.body + copy.log(), "s3cret"));
}

TEST_CASE_METHOD(SecuredSites, "a mirror with a wrong password does not get its user locked out") {
  const HostPort address = parse_host_port(source.kafka_address()).value();
  const MirrorSource wrong = load_mirror_source(save(scram("outdated")));
  broker::SourceConnection refused(address, wrong, {});
  for (int attempt = 0; attempt < 30; ++attempt)
    REQUIRE(code_of(refused.ask(kafka::MetadataRequest{})) == ErrorCode::kSaslAuthenticationFailed);

  const MirrorSource right = load_mirror_source(save(scram(kSourcePassword)));
  CHECK(ok(broker::SourceConnection(address, right, {}).ask(kafka::MetadataRequest{})).brokers.size() == 1);
  CHECK_FALSE(contains(source.log(), "too many log-ins"));
}

}  // namespace
}  // namespace baton::test::sdk
