#include <deque>
#include <random>

#include "client/producer/window.h"
#include "proto/record_reader.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

using client::OutcomePtr;
using client::Placement;
using client::Window;

// One partition that applies Kafka's rules for sequences, and refuses records called "large".
class ModelPartition {
 public:
  Result<Placement> append(std::string_view bytes) {
    const BatchView batch = ok(BatchView::parse(bytes));
    ok(batch.verify_checksum());
    std::vector<std::string> values;
    RecordReader reader = ok(RecordReader::open(batch));
    while (const RecordView* record = reader.next()) values.emplace_back(*record->value);
    if (std::ranges::count(values, "large") > 0) return fail(ErrorCode::kMessageTooLarge, "too large");

    Writer& writer = writers_[batch.producer_id()];
    if (batch.producer_epoch() < writer.epoch) return fail(ErrorCode::kInvalidProducerEpoch, "fenced");
    const bool same_epoch = batch.producer_epoch() == writer.epoch;
    for (const Known& known : writer.recent) {
      if (same_epoch && known.first == batch.base_sequence() && known.last == batch.last_sequence()) {
        return Placement{known.offset};
      }
    }
    if (batch.base_sequence() != (same_epoch ? writer.recent.back().last + 1 : 0)) {
      return fail(ErrorCode::kOutOfOrderSequenceNumber, "out of order");
    }
    if (!same_epoch) writer = {.epoch = batch.producer_epoch()};
    if (writer.recent.size() == 5) writer.recent.pop_front();
    writer.recent.push_back({batch.base_sequence(), batch.last_sequence(), std::ssize(log)});
    log.insert(log.end(), values.begin(), values.end());
    return Placement{writer.recent.back().offset};
  }

  std::vector<std::string> log;

 private:
  struct Known {
    std::int32_t first;
    std::int32_t last;
    Offset offset;
  };
  struct Writer {
    std::int16_t epoch = -1;
    std::deque<Known> recent{};
  };

  std::map<ProducerId, Writer> writers_;
};

// A window, and a wire to a partition on which the test decides each batch's fate.
struct Rig {
  explicit Rig(std::int16_t epoch = 0) { window.set_producer_id(next_producer++, epoch); }

  void add(const std::vector<std::string>& values) {
    client::OpenBatch batch{BatchBuilder(),
                            std::make_shared<client::Outcome>(TopicPartition{"t", 0}, added.size()),
                            Instant(Millis(added.size()))};
    for (const std::string& value : values) batch.records.append({.timestamp = 0, .value = value});
    added.push_back(values);
    window.add(std::move(batch));
    send_all();
  }

  void send_all() {
    if (window.needs_producer_id()) window.set_producer_id(next_producer++, 0);
    while (window.can_send()) {
      const Window::Sending sending = window.send_next();
      wire.emplace_back(sending.id, sending.bytes);
    }
  }

  void answer(Result<Placement> result) {
    window.on_answer(wire.front().first, std::move(result));
    wire.pop_front();
  }
  void deliver() { answer(partition.append(wire.front().second)); }

  // The first `arriving` batches are stored, but no answer comes back.
  void break_connection(std::size_t arriving) {
    for (std::size_t position = 0; const auto& [id, bytes] : std::exchange(wire, {})) {
      if (position++ < arriving) std::ignore = partition.append(bytes);
      window.on_no_answer(id);
    }
  }

  void run_to_end() {
    for (send_all(); !wire.empty(); send_all()) deliver();
  }

  std::vector<OutcomePtr> finished;
  Window window{{.size = 5, .idempotent = true}, [this](OutcomePtr outcome) {
                  outcome->publish();
                  finished.push_back(std::move(outcome));
                }};
  ModelPartition partition;
  ProducerId next_producer = 7;
  std::vector<std::vector<std::string>> added;
  std::deque<std::pair<Window::BatchId, std::string>> wire;
};

TEST_CASE("Five batches whose answers were lost get their original offsets") {
  Rig rig;
  for (const std::string& value : counting_to(5)) {
    REQUIRE(rig.window.can_add());
    rig.add({value});
  }
  CHECK_FALSE(rig.window.can_add());
  rig.break_connection(GENERATE(0, 3, 5));
  rig.run_to_end();

  CHECK(rig.partition.log == counting_to(5));
  REQUIRE(rig.finished.size() == 5);
  for (Offset offset = 0; const OutcomePtr& outcome : rig.finished)
    CHECK(outcome->get(0, 0).offset == offset++);
}

TEST_CASE("A second batch that overtakes a refused first one is stored after it") {
  Rig rig;
  rig.add({"0"});
  rig.add({"1"});
  rig.answer(fail(ErrorCode::kNotLeaderOrFollower, "not yet"));
  rig.deliver();
  CHECK(rig.partition.log.empty());
  rig.run_to_end();
  CHECK(rig.partition.log == counting_to(2));
  CHECK(rig.finished.size() == 2);
}

TEST_CASE("A window that runs out of epochs takes a new producer id") {
  Rig rig(INT16_MAX);
  rig.add({"0", "large"});
  rig.add({"1"});
  rig.run_to_end();
  CHECK(rig.partition.log == counting_to(2));
  CHECK(rig.window.producer_id() == 8);
}

void run_random_history(Rig& rig, unsigned seed) {
  std::minstd_rand random(seed);
  int next_value = 0;
  for (int step = 0; step < 150; ++step) {
    const auto dice = random() % 100;
    if (dice < 45 && rig.window.can_add()) {
      std::vector<std::string> values(1 + (random() % 4));
      for (std::string& value : values) value = random() % 20 == 0 ? "large" : std::to_string(next_value++);
      rig.add(values);
    } else if (rig.wire.empty() || dice < 55) {
      rig.send_all();
    } else if (dice < 85) {
      rig.deliver();
    } else if (dice < 89) {
      rig.answer(fail(ErrorCode::kNotLeaderOrFollower, "refused"));
    } else if (dice < 92) {
      std::ignore = rig.partition.append(rig.wire.front().second);
      rig.answer(fail(ErrorCode::kRequestTimedOut, "appended but not confirmed"));
    } else if (dice < 97) {
      rig.break_connection(random() % 6);
    } else if (const auto oldest = rig.window.oldest()) {
      rig.window.give_up(*oldest, {ErrorCode::kTimedOut, "expired"});
    }
  }
  rig.run_to_end();
}

TEST_CASE("Under any faults a window stores nothing twice or out of order and reports true offsets") {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    CAPTURE(seed);
    Rig rig;
    run_random_history(rig, seed);

    const std::vector<std::string>& log = rig.partition.log;
    const auto is_not_rising = [](const auto& a, const auto& b) { return std::stoi(a) >= std::stoi(b); };
    REQUIRE(std::ranges::adjacent_find(log, is_not_rising) == log.end());
    REQUIRE(rig.finished.size() == rig.added.size());
    for (std::uint64_t number = 0; const OutcomePtr& outcome : rig.finished) {
      REQUIRE(outcome->number() == number);
      for (std::int32_t index = 0; const std::string& value : rig.added[number++]) {
        try {
          const Offset offset = outcome->get(index++, 0).offset;
          REQUIRE(log.at(static_cast<std::size_t>(offset)) == value);
        } catch (const Error& error) {
          REQUIRE((error.code() == ErrorCode::kTimedOut || value == "large"));
        }
      }
    }
  }
}

}  // namespace
}  // namespace baton::test::sdk
