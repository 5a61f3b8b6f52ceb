// Certificates that change or run out, and how a node secures its way to etcd.
#include <csignal>
#include <filesystem>

#include "tests/security/vault.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"
#include "tests/support/wall_clock.h"
#include "tests/support/web.h"

namespace baton::test::security {
namespace {

void overwrite(const std::string& target, const std::string& source) {
  std::filesystem::copy_file(source, target, std::filesystem::copy_options::overwrite_existing);
}

bool is_trusted_at(const std::string& address, const Authority& authority) {
  return contains(run_program({"openssl", "s_client", "-connect", address, "-alpn", "h2", "-CAfile",
                               authority.certificate()})
                      .out,
                  "Verification: OK");
}

TEST_CASE("Every listener takes a renewed certificate and keeps the old one until its key has come too") {
  Authority first;
  Authority second;
  const BrokerOptions options = first.tls_node();
  BrokerProcess broker(options);
  const Authority::Issued renewed = second.issue();
  const std::array addresses{broker.address(), broker.kafka_address(), broker.http_address()};

  overwrite(options.settings.at("ssl.certificate.location"), renewed.certificate);
  REQUIRE(broker.process().wait_for_err("is not that of the certificate"));
  for (const std::string& address : addresses) CHECK(is_trusted_at(address, first));

  const std::string key = options.settings.at("ssl.key.location");
  if (GENERATE(false, true)) {
    overwrite(key, renewed.key);
  } else {
    // As when only its owner changes.
    std::filesystem::last_write_time(renewed.key, std::filesystem::last_write_time(key));
    std::filesystem::rename(renewed.key, key);
  }
  REQUIRE(broker.process().wait_for_err("loaded the certificates"));
  for (const std::string& address : addresses) CHECK(is_trusted_at(address, second));

  // Only the signal can tell the node of files that keep their times.
  const Authority::Issued third = first.issue();
  for (const auto& [from, to] :
       {std::pair(third.certificate, options.settings.at("ssl.certificate.location")),
        std::pair(third.key, key)}) {
    std::filesystem::last_write_time(from, std::filesystem::last_write_time(to));
    std::filesystem::rename(from, to);
  }
  broker.process().signal(SIGHUP);
  CHECK(eventually([&] { return is_trusted_at(broker.address(), first); }));
}

TEST_CASE("A certificate that is about to expire shows in the log and the status and the metrics") {
  Authority authority;
  BrokerOptions options = authority.tls_node();
  BrokerProcess broker(options);
  WallClock clock(broker);
  Admin admin({.brokers = {broker.address()}, .security = {.ca_file = authority.certificate()}});
  CHECK(admin.cluster_status().problems.empty());

  clock.shift(std::chrono::hours(44));
  CHECK(broker.process().wait_for_err(options.settings.at("ssl.certificate.location") + " expires on"));
  CHECK(admin.cluster_status().problems.at(0).kind == "certificate_expiring");
  CHECK(contains(
      http_get("https://" + broker.http_address() + "/metrics", {"--cacert", authority.certificate()}).body,
      "baton_certificate_expiry_timestamp_seconds{file="));
}

TEST_CASE("A node that demands log-ins refuses to keep its users in a remote etcd that is open") {
  Authority authority;
  BrokerOptions options = authority.secured_node();
  options.flags = {"--etcd", "etcd.invalid:2379"};
  BrokerProcess broker(options, Startup::kInBackground);
  CHECK(broker.wait_for_exit() == 1);
  CHECK(contains(broker.log(), "which stores the users, is open to anybody"));
}

TEST_CASE("A node logs in to etcd with a password and again when its token is void") {
  EtcdCluster etcd;
  const auto etcdctl = [&](Arguments arguments) {
    arguments.insert(arguments.begin(),
                     {"etcdctl", "--endpoints", etcd.endpoints(), "--command-timeout=60s"});
    REQUIRE(run_program(arguments).exit_code == 0);
  };
  etcdctl({"user", "add", "root:root's"});
  etcdctl({"user", "grant-role", "root", "root"});
  etcdctl({"user", "add", "baton:its password"});
  etcdctl({"role", "add", "baton"});
  etcdctl({"role", "grant-permission", "baton", "--prefix=true", "readwrite", "baton/"});
  etcdctl({"user", "grant-role", "baton", "baton"});
  etcdctl({"auth", "enable"});

  BrokerProcess broker({.flags = {"--etcd", etcd.endpoints()}}, Startup::kInBackground);
  CHECK(broker.wait_for_exit() == 1);
  CHECK(contains(broker.log(), "set etcd.user"));
  broker.options().settings["etcd.user"] = "baton";
  broker.options().environment["BATON_ETCD_PASSWORD"] = "a wrong one";
  broker.launch();
  CHECK(broker.wait_for_exit() == 1);
  CHECK(contains(broker.log(), "invalid user ID or password"));

  broker.options().environment["BATON_ETCD_PASSWORD"] = "its password";
  broker.start();
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = "before", .replicas = 1});
  etcdctl({"--user", "root:root's", "auth", "disable"});
  etcdctl({"auth", "enable"});
  admin.create_topic({.name = "after", .replicas = 1});
  CHECK(admin.cluster_status().problems.empty());
  CHECK_FALSE(contains(broker.log(), "its password"));
}

}  // namespace
}  // namespace baton::test::security
