// Whole clusters and their applications, moved by a mirror. kcat writes the traffic and compares the two
// sides.
#include <fmt/core.h>

#include <list>

#include "tests/interop/bank.h"
#include "tests/interop/sources.h"
#include "tests/support/lines.h"
#include "tests/support/sdk/mirroring.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

using Lines = std::vector<std::string>;

constexpr std::array kCodecNames{"none", "gzip", "snappy", "lz4", "zstd"};

Arguments kcat_producer(const std::string& brokers, const std::string& topic, Arguments flags = {}) {
  flags.insert(flags.begin(), {"kcat", "-P", "-b", brokers, "-t", topic, "-K:", "-Z", "-m", "100", "-X",
                               "enable.idempotence=true", "-X", "partitioner=murmur2_random"});
  return flags;
}

void expect_success(const Outcome& outcome) {
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
}

// "PARTITION KEY|OFFSET TIMESTAMP HEADERS VALUE" for each record, by partition and offset.
Lines kcat_records(const std::string& brokers, const std::string& topic,
                   const std::string& isolation = "read_committed") {
  const Outcome outcome = run_program({"kcat", "-C", "-b", brokers, "-t", topic, "-eqZ", "-m", "100", "-f",
                                       "%p %k|%o %T %h %s\n", "-X", "fetch.wait.max.ms=10", "-X",
                                       "check.crcs=true", "-X", "isolation.level=" + isolation});
  expect_success(outcome);
  Lines records = lines_of(outcome.out);
  std::ranges::stable_sort(records, {}, [](const std::string& record) { return record.front(); });
  return records;
}

// Each side compacts in its own time, so this is what the two must agree on.
std::map<std::string, std::string> last_of_each_key(const Lines& records) {
  std::map<std::string, std::string> last;
  for (const std::string& record : records) last[record.substr(0, record.find('|'))] = record;
  return last;
}

// Rounds of writes to a plain, a compacted and a transactional topic for each codec.
class Traffic {
 public:
  static constexpr std::size_t kRound = 200;

  explicit Traffic(Source& source) : brokers_(source.brokers()) {
    for (const std::string codec : kCodecNames) {
      for (const char* kind : {"plain-", "transactional-"})
        source.create_topic(topics.emplace_back(kind + codec), 2);
      source.create_topic(
          topics.emplace_back("compacted-" + codec), 2,
          {{"cleanup.policy", "compact"}, {"segment.ms", "100"}, {"min.cleanable.dirty.ratio", "0.01"}});
    }
  }

  void begin_round() {
    std::string input = "gone:\n";
    for (std::size_t number = 1; number < kRound; ++number)
      input += fmt::format("{}:{} {:x<60}\n", number % 20, rounds, number);
    for (const std::string& topic : topics)
      writers_.emplace_back(command_for(topic), ProcessOptions{.input = input});
    ++rounds;
  }

  void end_round() {
    for (const Process& writer : writers_) expect_success(writer.wait());
    writers_.clear();
  }

  void abort_a_transaction_in_each_codec() {
    for (const std::string codec : kCodecNames) {
      const std::string topic = "transactional-" + codec;
      const std::size_t before = kcat_records(brokers_, topic, "read_uncommitted").size();
      Process writer(command_for(topic), {.keep_input_open = true});
      for (int line = 0; line < 100; ++line) writer.write(fmt::format("{}:aborted {:x<60}\n", line, ""));
      REQUIRE(eventually([&] { return kcat_records(brokers_, topic, "read_uncommitted").size() > before; }));
      writer.stop(SIGKILL);
      // Its successor aborts what it has left.
      expect_success(run_program(command_for(topic)));
    }
  }

  std::vector<std::string> topics;
  std::size_t rounds = 0;

 private:
  Arguments command_for(const std::string& topic) const {
    Arguments flags{"-z", topic.substr(topic.find('-') + 1), "-H", "round=" + std::to_string(rounds)};
    if (topic.starts_with("transactional"))
      flags.insert(flags.end(), {"-X", "transactional.id=" + topic, "-X", "transaction.timeout.ms=120000"});
    return kcat_producer(brokers_, topic, flags);
  }

  std::string brokers_;
  std::list<Process> writers_;
};

struct Move {
  explicit Move(std::unique_ptr<Source> from) : source(std::move(from)) {}

  void start_mirror() {
    admin.create_mirror({.name = sdk::kMirror, .source = {.brokers = source->addresses()}});
  }
  std::string new_home() { return cluster.node(1).kafka_address(); }

  std::unique_ptr<Source> source;
  TestCluster cluster{
      {.settings = {{"mirror.sync.interval.ms", "500"}, {"group.initial.rebalance.delay.ms", "0"}}}};
  Admin admin{{.brokers = cluster.addresses()}};
};

void copy_traffic_while_nodes_die(Move move) {
  Traffic traffic(*move.source);
  REQUIRE(eventually([&] {
    traffic.begin_round();
    traffic.end_round();
    return kcat_records(move.source->brokers(), "compacted-zstd").size() < traffic.rounds * Traffic::kRound;
  }));
  traffic.abort_a_transaction_in_each_codec();
  move.start_mirror();
  sdk::await_copy(move.admin, traffic.topics.back(), 1);

  const NodeId controller = move.admin.describe_cluster().controller;
  const std::vector<std::function<void()>> events{
      [&] { move.source->kill(2); }, [&] { move.cluster.node(controller).kill(); }, [] {},
      [&] { move.source->start(2); }, [&] { move.cluster.node(controller).start(); }};
  for (const auto& event : events) {
    traffic.begin_round();
    event();
    traffic.end_round();
  }
  traffic.abort_a_transaction_in_each_codec();
  CHECK(sdk::promote_all(move.admin).size() == traffic.topics.size());

  for (const std::string& topic : traffic.topics) {
    CAPTURE(topic);
    const Lines original = kcat_records(move.source->brokers(), topic);
    const Lines copied = kcat_records(move.new_home(), topic);
    CHECK(last_of_each_key(copied) == last_of_each_key(original));
    CHECK(move.admin.describe_topic(topic).replica_count == 3);
    if (topic.starts_with("compacted")) continue;
    CHECK((copied == original));
    CHECK(copied.size() == traffic.rounds * Traffic::kRound);
  }
  for (const std::string topic : {"plain-gzip", "transactional-gzip"}) {
    expect_success(
        run_program(kcat_producer(move.new_home(), topic, {"-X", "transactional.id=" + topic}), "a:new\n"));
    CHECK(kcat_records(move.new_home(), topic).size() == (traffic.rounds * Traffic::kRound) + 1);
  }
}

// Returns the records that two members read, once they have read `count` between them and left.
Lines read_as_group(const Driver& java, const std::string& brokers, std::size_t count) {
  std::array members{Member(java.with({"consume", brokers, "orders", "billing", "range", "a"})),
                     Member(java.with({"consume", brokers, "orders", "billing", "range", "b"}))};
  REQUIRE(eventually([&] { return members[0].records().size() + members[1].records().size() >= count; }));
  Lines read;
  for (Member& member : members) {
    member.stop();
    for (const std::string& record : member.records()) read.push_back(record);
  }
  return read;
}

void move_a_group(Move& move, const Driver& java) {
  const auto write = [](const std::string& brokers) {
    std::string input;
    for (int number = 0; number < 500; ++number) input += fmt::format("{0}:{0}\n", number);
    expect_success(run_program(kcat_producer(brokers, "orders", {"-H", "a=b"}), input));
  };
  write(move.source->brokers());
  Lines read = read_as_group(java, move.source->brokers(), 500);
  write(move.source->brokers());
  sdk::promote_all(move.admin, {.topics = {"orders"}});
  write(move.new_home());
  std::ranges::move(read_as_group(java, move.new_home(), 1000), std::back_inserter(read));
  CHECK(read.size() == 1500);
  CHECK(std::set(read.begin(), read.end()).size() == 1500);
}

// It stops in the middle of its work, and starts again without its local state.
void move_kafka_streams(Move& move, const Driver& streams) {
  std::map<std::string, std::string> unsent;
  const auto flush = [&] {
    for (const auto& [topic, input] : std::exchange(unsent, {}))
      expect_success(run_program(kcat_producer(move.source->brokers(), topic), input));
  };
  Bank bank(move.cluster.addresses(),
            [&](const std::string& topic, const std::string& key, const std::string& value) {
              unsent[topic] += key + ":" + value + "\n";
            });
  bank.order(2000);
  flush();
  const std::array<TempDir, 2> states;
  Process before(streams.with({move.source->brokers(), "exactly_once_v2", states[0].path()}));
  bank.audit_postings();
  bank.order(20'000);
  flush();
  before.stop();
  // Its last request may still be on its way, and then rightly makes a promotion fail.
  std::vector<MirroredTopic> topics;
  REQUIRE(eventually([&] {
    topics = move.admin.promote_mirror(sdk::kMirror);
    return !contains(topics.at(0).refusal, "still being written to");
  }));
  for (const MirroredTopic& topic : topics) {
    CAPTURE(topic.name, topic.refusal, topic.problem);
    REQUIRE(topic.state == MirroredState::kPromoted);
  }
  CHECK(topics.size() > Bank::kInput.size() + Bank::kOutput.size() + 3);

  bank.move_in();
  bank.order(2000);
  const Process after(streams.with({move.new_home(), "exactly_once_v2", states[1].path()}));
  bank.audit_postings();
  bank.audit_tables();
}

void move_applications(Move move, const Driver& java, const Driver& streams) {
  std::vector<std::string> topics{"orders"};
  topics.insert(topics.end(), Bank::kInput.begin(), Bank::kInput.end());
  topics.insert(topics.end(), Bank::kOutput.begin(), Bank::kOutput.end());
  for (const std::string& topic : topics) move.source->create_topic(topic, Bank::kPartitions);
  move.start_mirror();
  for (const std::string& topic : topics) sdk::await_copy(move.admin, topic);
  move_a_group(move, java);
  move_kafka_streams(move, streams);
}

TEST_CASE("Kafka's traffic is mirrored record for record while a node dies on each side") {
  SKIP_UNLESS_INSTALLED("kcat");
  const Driver tools = prepare_driver("tools");
  SKIP_UNLESS(tools.lacks.empty(), tools.lacks);
  copy_traffic_while_nodes_die(Move(start_kafka_source(tools)));
}

TEST_CASE("Baton's traffic is mirrored record for record while a node dies on each side") {
  SKIP_UNLESS_INSTALLED("kcat");
  copy_traffic_while_nodes_die(Move(start_baton_source()));
}

TEST_CASE("a group and Kafka Streams move from Kafka by a mirror with nothing repeated or skipped") {
  SKIP_UNLESS_INSTALLED("kcat");
  const Driver java = prepare_driver("java");
  SKIP_UNLESS(java.lacks.empty(), java.lacks);
  move_applications(Move(start_kafka_source(prepare_driver("tools"))), java, prepare_driver("streams"));
}

TEST_CASE("a group and Kafka Streams move from Baton by a mirror with nothing repeated or skipped") {
  SKIP_UNLESS_INSTALLED("kcat");
  const Driver java = prepare_driver("java");
  SKIP_UNLESS(java.lacks.empty(), java.lacks);
  move_applications(Move(start_baton_source()), java, prepare_driver("streams"));
}

TEST_CASE("a forced promotion after a mirror's source is lost leaves a prefix of every partition") {
  SKIP_UNLESS_INSTALLED("kcat");
  Move move(start_baton_source());
  Traffic traffic(*move.source);
  move.start_mirror();
  traffic.begin_round();
  traffic.end_round();
  for (const std::string& topic : traffic.topics) sdk::await_copy(move.admin, topic, Traffic::kRound);
  // So that the copy is behind, somewhere in a transaction, when the source goes.
  move.admin.alter_mirror(sdk::kMirror, {.bytes_per_second = 20'000});
  for (int round = 0; round < 5; ++round) {
    traffic.begin_round();
    traffic.end_round();
  }
  std::map<std::string, Lines> originals;
  for (const std::string& topic : traffic.topics) {
    if (!topic.starts_with("compacted")) originals[topic] = kcat_records(move.source->brokers(), topic);
  }
  move.source.reset();
  sdk::promote_all(move.admin, {.force = true});

  for (const auto& [topic, original] : originals) {
    const Lines copied = kcat_records(move.new_home(), topic);
    CHECK(copied.size() >= Traffic::kRound);
    for (const char partition : {'0', '1'}) {
      CAPTURE(topic, partition);
      const auto of_partition = [&](const Lines& records) {
        return std::ranges::equal_range(records, partition, {},
                                        [](const std::string& record) { return record.front(); });
      };
      CHECK(std::ranges::mismatch(of_partition(copied), of_partition(original)).in1 ==
            of_partition(copied).end());
    }
  }
}

}  // namespace
}  // namespace baton::test::interop
