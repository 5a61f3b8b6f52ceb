// Makes the same random calls on Baton and on Apache Kafka, and compares the answers. `run` starts Kafka.
#include <cstdlib>
#include <fstream>

#include "tests/differential/known_differences.h"
#include "tests/differential/subject.h"
#include "tests/support/broker_process.h"

namespace baton::test::differential {
namespace {

constexpr int kCallsInASequence = 150;

const BrokerOptions kPromptBaton{
    .settings = {{"group.initial.rebalance.delay.ms", "0"}, {"log.retention.check.interval.ms", "50"}}};

struct Tally {
  int calls = 0;
  std::map<std::string_view, int> known_differences;
};

// The cleaning comes first, as a difference that changes what is stored ends the sequence.
void compare_one_sequence(unsigned seed, const std::string& kafka_address, const BrokerProcess& baton_process,
                          Tally& tally) {
  const std::string prefix = fmt::format("{}-{}", wall_now(), seed);
  Subject kafka(kafka_address, prefix);
  Subject baton(baton_process.kafka_address(), prefix);
  Dice dice(seed);
  std::string history;
  for (int step = 0; step < kCallsInASequence; ++step) {
    const Call call =
        step == 0 ? draw_cleaning_call(dice)
                  : dice.pick<Call (*)(Dice&)>({draw_topic_call, draw_record_call, draw_group_call})(dice);
    const Answers answers{call.description, call.make(kafka), call.make(baton)};
    ++tally.calls;
    if (answers.kafka != answers.baton) {
      const KnownDifference* known = find_known_difference(answers);
      if (known == nullptr) {
        fmt::print("seed {} differs at {}\n  Kafka: {}\n  Baton: {}\nafter:\n{}", seed, call.description,
                   answers.kafka, answers.baton, history);
        FAIL_CHECK("seed " << seed << " shows a difference that is not known");
        return;
      }
      ++tally.known_differences[known->documented_as];
      if (known->changes_what_is_stored) return;
    }
    history += fmt::format("  {} -> {}\n", call.description, answers.kafka);
  }
}

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) FAIL(name << " is not set; use tests/differential/run");
  return value;
}

TEST_CASE("Baton answers as Apache Kafka does but for the known differences", "[.kafka]") {
  const BrokerProcess baton(kPromptBaton);
  const auto first = static_cast<unsigned>(std::stoul(required_variable("BATON_FIRST_SEED")));
  const auto count = static_cast<unsigned>(std::stoul(required_variable("BATON_SEED_COUNT")));
  Tally tally;
  for (unsigned seed = first; seed < first + count; ++seed)
    compare_one_sequence(seed, required_variable("BATON_KAFKA_ADDRESS"), baton, tally);
  fmt::print("{} calls in {} sequences; known differences:\n", tally.calls, count);
  for (const auto& [text, times] : tally.known_differences) fmt::print("{:6}  {}\n", times, text);
}

TEST_CASE("two brokers that are alike give the same answers to a whole sequence") {
  const BrokerProcess one(kPromptBaton);
  const BrokerProcess other(kPromptBaton);
  Tally tally;
  compare_one_sequence(1, one.kafka_address(), other, tally);
  CHECK(tally.calls == kCallsInASequence);
  CHECK(tally.known_differences.empty());
}

TEST_CASE("every known difference is in the manual") {
  std::string manual;
  std::ifstream file("docs/kafka.md");
  for (std::string word; file >> word;) manual += word + " ";
  for (const KnownDifference& known : known_differences()) {
    CAPTURE(known.documented_as);
    CHECK(contains(manual, known.documented_as));
  }
}

}  // namespace
}  // namespace baton::test::differential
