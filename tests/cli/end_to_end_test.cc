// The main job, with real processes that come, go and crash.

#include <algorithm>
#include <array>
#include <regex>

#include "base/text.h"
#include "tests/cli/harness.h"

namespace baton::test {
namespace {

constexpr int kLines = 1'000'000;
constexpr int kKeys = 1000;
constexpr int kPartitions = 6;

// Follows a stream in which each key's values count up from 0. A line may repeat, but none may be skipped
// or come before its turn.
class OrderChecker {
 public:
  // `stream` is everything so far.
  void read(std::string_view stream) {
    for (std::size_t end = 0; (end = stream.find('\n', position_)) != std::string_view::npos;
         position_ = end + 1) {
      check(stream.substr(position_, end - position_));
    }
  }

  int distinct() const { return distinct_; }
  int repeated() const { return repeated_; }
  const std::string& first_fault() const { return first_fault_; }

 private:
  void check(std::string_view line) {
    const std::size_t colon = line.find(':');
    const std::int64_t key = parse_integer(line.substr(0, colon)).value_or(-1);
    const std::int64_t value = parse_integer(line.substr(colon + 1)).value_or(-1);
    if (colon == std::string_view::npos || key < 0 || key >= kKeys || value < 0 || value > next_value_[key]) {
      if (first_fault_.empty()) first_fault_ = fmt::format("{} at byte {}", quote(line), position_);
    } else if (value < next_value_[key]) {
      ++repeated_;
    } else {
      ++next_value_[key];
      ++distinct_;
    }
  }

  std::array<std::int64_t, kKeys> next_value_{};
  std::size_t position_ = 0;
  int distinct_ = 0;
  int repeated_ = 0;
  std::string first_fault_;
};

// One producer, and a group whose members all write into one pipe, which puts their lines in the order in
// which they were printed.
class Pipeline : public Cli {
 public:
  Pipeline() : Cli({.settings = {{"group.min.session.timeout.ms", "1000"}}}) {
    out({"topic", "create", "orders", "-p", std::to_string(kPartitions)});
    producer_ = start({"produce", "orders", "--key-separator", ":", "--json"});
  }

  std::unique_ptr<Process> join(Millis session_timeout = kPatience) const {
    return start_writing_to(pipe_.path(), {"consume", "orders", "-g", "first", "--key-separator", ":", "-X",
                                           "heartbeat.interval.ms=100", "-X",
                                           fmt::format("session.timeout.ms={}", session_timeout.count())});
  }

  // Sends a burst, and returns as soon as the first of it comes out, so that the next event hits mid-stream.
  void get_flowing() {
    const int before = fed_;
    feed(kBurst);
    wait_for_lines(before + 1);
  }

  // Keeps lines coming while the group rebalances.
  void settle(std::size_t members) {
    const int limit = fed_ + kTrickleLimit;
    REQUIRE(eventually([&] {
      if (fed_ < limit) feed(kKeys);
      return has_settled("first", members, kPartitions);
    }));
  }

  void feed(int count) {
    std::string text;
    for (const int last = std::min(fed_ + count, kLines); fed_ < last; ++fed_) {
      text += std::to_string(fed_ % kKeys) + ":" + std::to_string(fed_ / kKeys) + "\n";
    }
    producer_->write(text);
  }

  void catch_up() { wait_for_lines(fed_); }

  Outcome finish_input() {
    feed(kLines);
    producer_->close_input();
    return producer_->wait();
  }

  const OrderChecker& checker() const { return checker_; }

 private:
  static constexpr int kBurst = 80'000;
  static constexpr int kTrickleLimit = 30'000;

  void wait_for_lines(int count) {
    const bool arrived = collector_.wait_for_out([&](std::string_view stream) {
      checker_.read(stream);
      return checker_.distinct() >= count || !checker_.first_fault().empty();
    });
    CAPTURE(count, checker_.distinct(), producer_->err());
    REQUIRE(checker_.first_fault() == "");
    REQUIRE(arrived);
  }

  NamedPipe pipe_;
  Process collector_{{"cat", pipe_.path()}};
  std::unique_ptr<Process> producer_;
  OrderChecker checker_;
  int fed_ = 0;
};

TEST_CASE("The order checker notices a skipped or early or torn line") {
  for (const char* stream : {"1:0\n1:2\n", "1:1\n1:0\n", "1:0\n1:1:1\n", "1\n"}) {
    OrderChecker checker;
    checker.read(stream);
    CHECK_FALSE(checker.first_fault().empty());
  }
}

TEST_CASE_METHOD(Pipeline,
                 "A million keyed lines arrive in order while consumers and the broker come and go") {
  const auto alice = join();
  get_flowing();
  const auto bob = join();
  settle(2);
  get_flowing();
  auto carol = join();
  settle(3);
  get_flowing();
  CHECK(carol->stop(SIGINT).exit_code == 0);
  settle(2);
  catch_up();
  CHECK(checker().repeated() == 0);  // Only crashes repeat lines.

  carol = join(std::chrono::seconds(2));
  settle(3);
  get_flowing();
  carol->stop(SIGKILL);
  settle(2);

  carol = join();
  settle(3);
  get_flowing();
  broker().kill();
  feed(kKeys);
  broker().start();

  // Again, in the middle of a rebalance.
  get_flowing();
  bob->signal(SIGTERM);
  REQUIRE(eventually([&] { return admin().describe_consumer_group("first").members.size() == 2; }));
  feed(10 * kKeys);
  broker().kill();
  broker().start();
  settle(2);

  const Outcome produced = finish_input();
  CAPTURE(produced.err);
  REQUIRE(produced.exit_code == 0);
  CHECK(json_at(produced.out, "/delivered") == std::to_string(kLines));
  catch_up();
  CHECK(alice->stop().exit_code == 0);
  CHECK(carol->stop().exit_code == 0);
  CHECK(committed("first") == kLines);

  // Nothing disturbs the second group, so it also shows that no retry stored a line twice.
  OrderChecker second;
  second.read(out({"consume", "orders", "-g", "second", "--key-separator", ":", "--until-end"}));
  CHECK(second.first_fault() == "");
  CHECK(second.distinct() == kLines);
  CHECK(second.repeated() == 0);
}

TEST_CASE("With the folder of offsets deleted a restart restores every commit from the log") {
  const bool crashes = GENERATE(false, true);
  Cli cli;
  cli.out({"produce", "t", "--key-separator", ":"}, numbered_lines(0, 1000));
  const auto consume = [&](const std::string& group, const std::string& stop_flag) {
    return cli.out({"consume", "t", "--key-separator", ":", "-g", group, stop_flag});
  };
  std::map<std::string, std::string> printed;
  printed["a"] = consume("a", "-n100");
  printed["a"] += consume("a", "-n250");
  printed["b"] = consume("b", "-n777");
  printed["c"] = consume("c", "--until-end");
  consume("deleted", "-n5");
  cli.out({"group", "delete", "deleted"});
  const auto describe = [&](const std::string& group) {
    static const std::regex kAges(R"("lag_seconds":[0-9.]+)");
    return std::regex_replace(cli.out({"group", "describe", group, "--json"}), kAges, "");
  };
  std::map<std::string, std::string> descriptions;
  for (const auto& [group, lines] : printed) descriptions[group] = describe(group);

  crashes ? cli.broker().kill() : cli.broker().stop();
  REQUIRE(std::filesystem::remove_all(cli.broker().data_dir() / "offsets") > 1);
  cli.broker().start();

  CHECK(cli.admin().list_consumer_groups().size() == printed.size());
  for (const auto& [group, lines] : printed) {
    CHECK(describe(group) == descriptions[group]);
    CHECK((sorted_lines(lines + consume(group, "--until-end")) == sorted_lines(numbered_lines(0, 1000))));
  }
}

}  // namespace
}  // namespace baton::test
