#include "tests/interop/driver.h"
#include "tests/interop/site.h"
#include "tests/support/catch.h"
#include "tests/support/lines.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

// A running `transact` command.
class Transactor {
 public:
  Transactor(const Driver& driver, const BrokerProcess& broker)
      : process_(driver.with({"transact", broker.kafka_address(), kTopic, "teller"}),
                 {.keep_input_open = true}) {
    REQUIRE(next_answer() == "ok");
  }

  std::string call(const std::string& line) {
    process_.write(line + "\n");
    return next_answer();
  }

  // Each must succeed.
  void run(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      CAPTURE(line);
      REQUIRE(call(line) == "ok");
    }
  }

 private:
  std::string next_answer() {
    if (!process_.wait_for_out(
            [this](std::string_view out) { return complete_lines_of(out).size() > answers_; }))
      FAIL("the driver did not answer: " << process_.err());
    return complete_lines_of(process_.out()).at(answers_++);
  }

  Process process_;
  std::size_t answers_ = 0;
};

// `fenced` is part of the client's words for that.
void check_transactions(const std::string& client, std::string_view fenced) {
  const Driver driver = prepare_driver(client);
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  const BrokerProcess broker({.settings = {{"group.initial.rebalance.delay.ms", "0"}}});
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = kTopic, .partitions = 1});
  const bool has_offsets = client != "franz-go";
  const auto offset = [&](int number) {
    return has_offsets ? "offset billing " + std::to_string(number) : "send skipped";
  };

  Transactor first(driver, broker);
  first.run({"begin", "send a", "send b"});
  if (has_offsets) first.run({offset(1)});
  first.run({"commit", "begin", "send aborted", offset(2), "abort"});
  first.run({"begin", "send c", "commit", "begin", "send fenced"});

  Transactor second(driver, broker);
  second.run({"begin", "send d"});
  const std::string refusal = first.call("commit");
  CAPTURE(refusal);
  CHECK(refusal.starts_with("failed: "));
  CHECK(contains(refusal, fenced));
  second.run({"send end", "commit"});

  const Outcome read = run_program(driver.with({"read", broker.kafka_address(), kTopic}));
  INFO(read.err);
  CHECK(lines_of(read.out) == std::vector<std::string>{"a", "b", "c", "d", "end"});
  if (has_offsets) CHECK(admin.list_consumer_group_offsets(kGroup).at({kTopic, 0}).offset == 1);
}

TEST_CASE("the Java client commits and aborts and is fenced") {
  check_transactions("java", "ProducerFencedException");
}
TEST_CASE("confluent-kafka commits and aborts and is fenced") {
  check_transactions("confluent-kafka", "_FENCED");
}
TEST_CASE("kafka-python commits and aborts and is fenced") {
  check_transactions("kafka-python", "ProducerFenced");
}
TEST_CASE("franz-go commits and aborts and is fenced") { check_transactions("franz-go", "PRODUCER_FENCED"); }
TEST_CASE("sarama commits and aborts and is fenced") {
  check_transactions("sarama", "fences the current one");
}
TEST_CASE("kafkajs commits and aborts and is fenced") {
  check_transactions("kafkajs", "INVALID_PRODUCER_EPOCH");
}

}  // namespace
}  // namespace baton::test::interop
