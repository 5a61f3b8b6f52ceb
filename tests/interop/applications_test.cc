// Kafka Streams, Kafka Connect and the SDK's Processor, as whole programs.
#include <fmt/ranges.h>

#include <array>
#include <fstream>
#include <functional>
#include <optional>
#include <set>

#include "tests/interop/bank.h"
#include "tests/interop/churn.h"
#include "tests/interop/driver.h"
#include "tests/support/catch.h"
#include "tests/support/cluster.h"
#include "tests/support/lines.h"
#include "tests/support/sdk/sdk_support.h"
#include "tests/support/skip.h"
#include "tests/support/web.h"

namespace baton::test::interop {
namespace {

const Settings kQuickGroups = {{"group.initial.rebalance.delay.ms", "0"},
                               {"offsets.topic.num.partitions", "3"}};

// A program that must run until the test kills it. It shows its log if the test is failing.
class Worker {
 public:
  explicit Worker(Arguments command) : command_(std::move(command)), process_(std::in_place, command_) {}
  ~Worker() {
    if (std::uncaught_exceptions() > 0) fmt::print(stderr, "---- a worker's log ----\n{}\n", log());
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  std::string log() const { return process_->err(); }

  // As an operator stops it. It must have logged no error.
  void stop() {
    CHECK_THAT(log(), !Catch::Contains(" ERROR "));
    process_->stop(SIGTERM);
  }

  void kill_and_restart() {
    REQUIRE(process_->stop(SIGKILL).exit_code == 128 + SIGKILL);
    process_.emplace(command_);
  }

 private:
  const Arguments command_;
  std::optional<Process> process_;
};

// Returns the ids of its members.
std::set<std::string> await_stable_group(Admin& admin, const std::string& name, std::size_t size) {
  std::set<std::string> ids;
  REQUIRE(eventually([&] {
    if (std::ranges::count(admin.list_consumer_groups(), name, &ConsumerGroupListing::group) == 0)
      return false;
    const ConsumerGroupDescription group = admin.describe_consumer_group(name);
    ids.clear();
    for (const MemberDescription& member : group.members) ids.insert(member.member_id);
    return group.state == GroupState::kStable && ids.size() == size;
  }));
  return ids;
}

// Starts and stops a second worker in turn. The first must keep its place throughout.
void come_and_go_beside(Admin& admin, const std::string& group, const Arguments& command,
                        const std::function<void()>& work) {
  const std::set<std::string> first = await_stable_group(admin, group, 1);
  Churn churn(1);
  while (churn.next()) {
    Worker second(command);
    CHECK(std::ranges::includes(await_stable_group(admin, group, 2), first));
    work();
    second.stop();
    CHECK(await_stable_group(admin, group, 1) == first);
    work();
  }
  fmt::print("{} joins and as many leaves\n", churn.changes());
}

// Each kill comes while transfers are being processed.
void kill_everything_in_turn(TestCluster& cluster, Bank& bank, std::array<Worker, 2>& workers) {
  Admin admin({.brokers = cluster.addresses()});
  const auto get_busy = [&] {
    bank.await_progress();
    bank.order(2000);
    std::ignore = eventually([&] { return !admin.list_transactions({TransactionState::kOngoing}).empty(); },
                             Millis(1000));
  };
  for (NodeId id = 1; id <= 3; ++id) {
    get_busy();
    cluster.node(id).kill();
    bank.await_progress();
    cluster.node(id).start();
    REQUIRE(eventually([&] { return admin.cluster_status().under_replicated_count == 0; }));
  }
  for (Worker& worker : workers) {
    get_busy();
    worker.kill_and_restart();
  }
  bank.await_progress();
}

TEST_CASE("Kafka Streams counts and joins with and without exactly-once") {
  const Driver streams = prepare_driver("streams");
  SKIP_UNLESS(streams.lacks.empty(), streams.lacks);
  const std::string guarantee = GENERATE("at_least_once", "exactly_once_v2");
  CAPTURE(guarantee);
  const BrokerProcess broker({.settings = kQuickGroups});
  Bank bank({broker.address()});
  bank.order(2000);
  const TempDir state;
  const Worker worker(streams.with({broker.kafka_address(), guarantee, state.path()}));
  bank.audit_postings();
  bank.audit_tables();
  Admin admin = sdk::admin_of(broker);
  CHECK_THROWS_WITH(admin.configure_group(admin.list_consumer_groups().at(0).group,
                                          {.set = {{"consumer.assignor", "sticky"}}}),
                    Catch::Contains("their own assignor"));
  CHECK(sdk::admin_of(broker).list_transactions().empty() == (guarantee == "at_least_once"));
}

TEST_CASE("Kafka Streams keeps exact balances while workers and nodes are killed") {
  const Driver streams = prepare_driver("streams");
  SKIP_UNLESS(streams.lacks.empty(), streams.lacks);
  TestCluster cluster({.settings = kQuickGroups});
  Bank bank(cluster.addresses());
  const std::string brokers = fmt::format("{},{},{}", cluster.node(1).kafka_address(),
                                          cluster.node(2).kafka_address(), cluster.node(3).kafka_address());
  const std::array<TempDir, 2> states;
  std::array workers{Worker(streams.with({brokers, "exactly_once_v2", states[0].path()})),
                     Worker(streams.with({brokers, "exactly_once_v2", states[1].path()}))};
  kill_everything_in_turn(cluster, bank, workers);
  bank.audit_postings();
  bank.audit_tables();
}

TEST_CASE("Kafka Streams workers come and go") {
  const Driver streams = prepare_driver("streams");
  SKIP_UNLESS(streams.lacks.empty(), streams.lacks);
  const BrokerProcess broker({.settings = kQuickGroups});
  Admin admin = sdk::admin_of(broker);
  Bank bank({broker.address()});
  const std::array<TempDir, 2> states;
  Worker first(streams.with({broker.kafka_address(), "exactly_once_v2", states[0].path()}));
  bank.await_progress();
  come_and_go_beside(admin, admin.list_consumer_groups().at(0).group,
                     streams.with({broker.kafka_address(), "exactly_once_v2", states[1].path()}),
                     [&] { bank.await_progress(); });
  bank.audit_postings();
  bank.audit_tables();
  first.stop();
}

TEST_CASE("Processors keep exact balances while workers and nodes are killed") {
  TestCluster cluster({.settings = kQuickGroups});
  Bank bank(cluster.addresses());
  std::array workers{Worker({BATON_TRANSFERS_EXAMPLE, cluster.node(1).address()}),
                     Worker({BATON_TRANSFERS_EXAMPLE, cluster.node(2).address()})};
  kill_everything_in_turn(cluster, bank, workers);
  bank.audit_postings();
}

// A distributed worker that copies the lines of one file through the topic "lines" to another.
class ConnectSite {
 public:
  ConnectSite(const Driver& connect, bool is_exactly_once) {
    sdk::admin_of(broker_).create_topic({.name = "lines", .partitions = 1});
    std::ofstream(folder_.path() / "worker.properties") << fmt::format(
        R"(bootstrap.servers={}
exactly.once.source.support={}
group.id=connect
listeners=http://127.0.0.1:0
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-statuses
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.flush.interval.ms=100
consumer.isolation.level=read_committed
plugin.discovery=service_load
session.timeout.ms=3000
heartbeat.interval.ms=500
scheduled.rebalance.max.delay.ms=0
)",
        broker_.kafka_address(), is_exactly_once ? "enabled" : "disabled");
    command = connect.with({folder_.path() / "worker.properties"});
    // Its log is the only place that names the port.
    command.insert(command.begin() + 1,
                   "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.connect.runtime.rest=info");
    worker.emplace(command);
  }

  void add_connector(std::string_view kind, const std::string& file, std::string_view topic_property) {
    const std::string config =
        fmt::format(R"({{"connector.class": "FileStream{}", "file": "{}", "{}": "lines"}})", kind,
                    (folder_.path() / file).string(), topic_property);
    REQUIRE(eventually([&] {
      const std::string log = worker->log();
      const std::size_t start = log.find("http://127.0.0.1:", log.find("REST server listening at"));
      if (start == std::string::npos) return false;
      const std::string url = log.substr(start, log.find("/,", start) - start);
      return http_get(fmt::format("{}/connectors/{}/config", url, kind),
                      {"--request", "PUT", "--header", "Content-Type: application/json", "--data", config})
                     .status /
                 100 ==
             2;
    }));
  }

  // Returns all that it has written so far.
  std::vector<std::string> write_lines(int count) {
    std::ofstream file(folder_.path() / "in", std::ios::app);
    for (; count > 0; --count) file << written_++ << '\n';
    return sdk::counting_to(written_);
  }

  std::vector<std::string> stored() const { return sdk::stored_values(broker_, {"lines", 0}); }
  std::vector<std::string> copied() const {
    return complete_lines_of(run_program({"cat", folder_.path() / "out"}).out);
  }
  bool has_transactions() const { return !sdk::admin_of(broker_).list_transactions().empty(); }

 private:
  BrokerProcess broker_{{.settings = kQuickGroups}};
  TempDir folder_;
  int written_ = 0;

 public:
  Admin admin = sdk::admin_of(broker_);
  Arguments command;
  std::optional<Worker> worker;
};

TEST_CASE("Kafka Connect copies a file with and without exactly-once") {
  const Driver connect = prepare_driver("connect");
  SKIP_UNLESS(connect.lacks.empty(), connect.lacks);
  const bool is_exactly_once = GENERATE(false, true);
  CAPTURE(is_exactly_once);
  ConnectSite site(connect, is_exactly_once);
  std::vector<std::string> lines = site.write_lines(1000);
  site.add_connector("Source", "in", "topic");
  site.add_connector("Sink", "out", "topics");
  REQUIRE(eventually([&] { return site.copied().size() >= lines.size(); }));
  CHECK(site.copied() == lines);
  CHECK(site.has_transactions() == is_exactly_once);
  if (!is_exactly_once) return;

  const std::size_t before = lines.size();
  lines = site.write_lines(50'000);
  REQUIRE(eventually([&] { return site.stored().size() > before; }));
  site.worker->kill_and_restart();
  lines = site.write_lines(1000);
  REQUIRE(eventually([&] { return site.stored().back() == lines.back(); }));
  CHECK((site.stored() == lines));
}

TEST_CASE("Kafka Connect workers come and go") {
  const Driver connect = prepare_driver("connect");
  SKIP_UNLESS(connect.lacks.empty(), connect.lacks);
  ConnectSite site(connect, /*is_exactly_once=*/true);
  site.write_lines(100);
  site.add_connector("Source", "in", "topic");
  site.add_connector("Sink", "out", "topics");
  come_and_go_beside(site.admin, "connect", site.command, [&] {
    const std::vector<std::string> lines = site.write_lines(100);
    REQUIRE(eventually([&] { return site.stored().size() >= lines.size(); }));
    CHECK((site.stored() == lines));
  });
  site.worker->stop();
}

}  // namespace
}  // namespace baton::test::interop
