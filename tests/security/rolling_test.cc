// Changes to a running cluster's security, one node at a time.
#include "tests/security/vault.h"
#include "tests/support/cluster.h"

namespace baton::test::security {
namespace {

// Three nodes. After each restart, a record must reach all three before it is acknowledged.
class Roll {
 public:
  explicit Roll(const BrokerOptions& node)
      : cluster({.settings = node.settings, .environment = node.environment}) {}

  void use(const std::vector<std::string>& brokers, const SecurityOptions& security) {
    const auto quiet = [](LogLevel, std::string_view) {};
    if (!producer_) {
      Admin({.brokers = brokers, .security = security})
          .create_topic({.name = "orders", .partitions = 3, .configs = {{"min.insync.replicas", "3"}}});
    }
    producer_.emplace(ProducerOptions{.brokers = brokers, .log = quiet, .security = security});
    write();
  }

  void restart_each(const std::function<void(BrokerOptions& node)>& change) {
    for (int id = 1; id <= cluster.size(); ++id) {
      cluster.node(id).stop();
      change(cluster.node(id).options());
      cluster.node(id).start();
      write();
    }
  }

  TestCluster cluster;

 private:
  void write() {
    for (PartitionIndex partition = 0; partition < 3; ++partition)
      CHECK(producer_->send({.topic = "orders", .value = "paid", .partition = partition}).get().offset ==
            written_);
    ++written_;
  }

  std::optional<Producer> producer_;
  Offset written_ = 0;
};

TEST_CASE("a running cluster turns TLS on one node at a time") {
  Authority authority;
  const Settings tls = authority.tls_node().settings;
  Roll roll({});
  roll.use(roll.cluster.addresses(), {});
  roll.restart_each([&](BrokerOptions& node) {
    node.settings.insert(tls.begin(), tls.end());
    node.flags.insert(node.flags.end(), {"--grpc-listen", "tls=127.0.0.1:0"});
    node.settings["grpc.plaintext.listeners"] = "default";
  });
  roll.restart_each([](BrokerOptions& node) { node.settings["inter.broker.listener.name"] = "tls"; });

  const std::string log = roll.cluster.node(3).log();
  const std::size_t from = log.rfind("grpc.tls=") + std::string_view("grpc.tls=").size();
  const std::string last_address = log.substr(from, log.find(' ', from) - from);
  roll.use({last_address}, {.ca_file = authority.certificate()});
  roll.restart_each([](BrokerOptions& node) { node.settings.erase("grpc.plaintext.listeners"); });
}

TEST_CASE("a running cluster changes its secret one node at a time") {
  Authority authority;
  Roll roll(authority.secured_node());
  roll.use(roll.cluster.addresses(), log_in_as(authority, "admin"));
  constexpr const char* kAlternate = "BATON_CLUSTER_ALTERNATE_SECRET";
  roll.restart_each([](BrokerOptions& node) { node.environment[kAlternate] = "what the nodes know next"; });
  roll.restart_each([](BrokerOptions& node) {
    node.environment[kAlternate].swap(node.environment["BATON_CLUSTER_SECRET"]);
  });
  roll.restart_each([](BrokerOptions& node) { node.environment.erase(kAlternate); });
  for (const int id : {1, 2, 3}) CHECK_FALSE(contains(roll.cluster.node(id).log(), "secrets differ"));
}

}  // namespace
}  // namespace baton::test::security
