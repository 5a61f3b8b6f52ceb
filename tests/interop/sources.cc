#include "tests/interop/sources.h"

#include <fmt/core.h>

#include <fstream>

#include "client/testing/harness/harness.h"
#include "proto/kafka/topic_messages.h"
#include "tests/support/kafka/raw_client.h"

namespace baton::test::interop {
namespace {

class BatonSource final : public Source {
 public:
  std::string address(int node) override { return cluster_.node(node).kafka_address(); }
  void kill(int node) override { cluster_.node(node).kill(); }
  void start(int node) override { cluster_.node(node).start(); }

 private:
  TestCluster cluster_{
      {.settings = {{"group.initial.rebalance.delay.ms", "0"}, {"log.retention.check.interval.ms", "200"}}}};
};

class KafkaSource final : public Source {
 public:
  explicit KafkaSource(Driver tools) : tools_(std::move(tools)) {
    tools_.command.insert(tools_.command.begin() + 1,
                          {"-Xmx400m", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"});
    std::vector<std::unique_ptr<Process>> formatters;
    for (int id = 1; id <= 3; ++id) {
      std::ofstream(file_of(id)) << properties_of(id);
      formatters.push_back(std::make_unique<Process>(tools_.with(
          {"kafka.tools.StorageTool", "format", "-t", "AAAAAAAAQACAAAAAAAAAAg", "-c", file_of(id)})));
    }
    for (const auto& formatter : formatters) REQUIRE(formatter->wait().exit_code == 0);
    for (int id = 1; id <= 3; ++id) start(id);
    for (const Node& node : nodes_) {
      const bool is_ready = node.process->wait_for_err("Kafka Server started");
      INFO(node.process->err());
      REQUIRE(is_ready);
    }
  }

  std::string address(int node) override { return fmt::format("127.0.0.1:{}", port_of(at(node).broker)); }
  void kill(int node) override { at(node).process.reset(); }
  void start(int node) override { at(node).process.emplace(tools_.with({"kafka.Kafka", file_of(node)})); }

 private:
  struct Node {
    Descriptor broker{harness::reserve_port("127.0.0.1:0")};
    Descriptor controller{harness::reserve_port("127.0.0.1:0")};
    std::optional<Process> process;
  };

  Node& at(int id) { return nodes_.at(static_cast<std::size_t>(id - 1)); }
  std::string file_of(int id) const { return folder_.path() / fmt::format("{}.properties", id); }

  std::string properties_of(int id) {
    return fmt::format(R"(node.id={0}
process.roles=broker,controller
listeners=PLAINTEXT://{1},CONTROLLER://127.0.0.1:{2}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{3},2@127.0.0.1:{4},3@127.0.0.1:{5}
log.dirs={6}/{0}
default.replication.factor=3
min.insync.replicas=2
offsets.topic.num.partitions=3
transaction.state.log.num.partitions=3
group.initial.rebalance.delay.ms=0
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4000000
)",
                       id, address(id), port_of(at(id).controller), port_of(at(1).controller),
                       port_of(at(2).controller), port_of(at(3).controller), folder_.path().string());
  }

  Driver tools_;
  TempDir folder_;
  std::array<Node, 3> nodes_;
};

}  // namespace

void Source::create_topic(const std::string& name, std::int32_t partitions, const Settings& settings) {
  kafka::CreateTopicsRequest request{.topics = {{name, partitions, 3, {}, {}}}};
  for (const auto& [setting, value] : settings) request.topics[0].configs.push_back({setting, value});
  const auto outcome = RawClient(address(1)).call(request).topics.at(0);
  INFO(outcome.error_message.value_or(""));
  REQUIRE(outcome.error_code == ErrorCode::kNone);
}

std::unique_ptr<Source> start_baton_source() { return std::make_unique<BatonSource>(); }

std::unique_ptr<Source> start_kafka_source(const Driver& tools) {
  return std::make_unique<KafkaSource>(tools);
}

}  // namespace baton::test::interop
