#include <baton/producer.h>

#include <cmath>
#include <thread>

#include "tests/cli/harness.h"
#include "tools/load/payload.h"
#include "tools/load/sdk_clients.h"
#include "tools/load/workloads.h"

namespace baton::test {
namespace {

double number_at(std::string_view document, const std::string& pointer) {
  return std::stod(json_at(document, pointer));
}

struct BenchedTopic : Cli {
  void send(const std::vector<std::string>& values) {
    Producer producer({.brokers = {broker().address()}});
    for (const std::string& value : values) producer.send({.topic = "t", .value = value, .partition = 0});
    producer.flush();
  }

  load::Payloads payloads{100};
  const std::string first{payloads.next()};
  const std::string second{payloads.next()};
};

TEST_CASE_METHOD(Cli, "What bench produces it reads back and verifies and other records are only counted") {
  const std::string produced =
      out({"bench", "produce", "t", "-n", "5000", "--size", "1K", "--keyed", "--json"});
  CHECK(json_at(produced, "/records") == "5000");
  CHECK(json_at(produced, "/bytes") == "5120000");
  CHECK(std::llround(number_at(produced, "/bytes_per_second") * number_at(produced, "/seconds")) ==
        5'120'000);
  CHECK(out({"bench", "produce", "t", "-n", "3", "--size", "600K", "-X", "compression.type=lz4"})
            .starts_with("Produced 3 records in "));
  out({"produce", "t"}, "a line\n");

  const std::string consumed = out({"bench", "consume", "t", "--json"});
  CHECK(json_at(consumed, "/records") == "5004");
  CHECK(json_at(consumed, "/verified") == "5003");
  CHECK(json_at(consumed, "/bytes") == std::to_string(5'120'000 + (3 * 614'400) + 6));
  CHECK(out({"bench", "consume", "t", "-n", "1"}).starts_with("Consumed 1 record in "));
  CHECK(out({"group", "list", "--json"}) == "[]\n");
}

TEST_CASE_METHOD(BenchedTopic, "Bench fails on a record that comes twice") {
  send({first, second, first});
  CHECK(contains(failure({"bench", "consume", "t"}), "in partition 0, has come twice"));
}

TEST_CASE_METHOD(BenchedTopic, "Bench fails on records that are out of order") {
  send({second, first});
  CHECK(contains(failure({"bench", "consume", "t"}), "has come after a later one"));
}

TEST_CASE_METHOD(BenchedTopic, "A change to any byte of a made-up value after its mark is noticed") {
  for (std::size_t position = 4; position < first.size(); ++position) {
    std::string changed = first;
    changed[position] ^= 1;
    CHECK_THROWS_WITH(load::Verifier().check(0, changed), Catch::Matchers::EndsWith("is damaged"));
  }
  send({first.substr(0, first.size() - 1)});
  CHECK(contains(failure({"bench", "consume", "t"}), "is damaged"));
}

TEST_CASE("A quantile is the least delay that its share of the records did not exceed") {
  std::vector<float> delays;
  for (int delay = 1000; delay > 0; --delay) delays.push_back(static_cast<float>(delay));
  std::vector<double> found;
  for (const load::Quantile& quantile : load::kQuantiles) found.push_back(load::Delays(delays).at(quantile));
  CHECK(found == std::vector<double>{500, 990, 999, 1000});
}

// The SDK, except that one send() takes 400 ms.
class StallingClients final : public load::Clients {
 public:
  StallingClients(const std::string& broker, int stalled)
      : real_(load::sdk_clients("t", {.brokers = {broker}}, {.brokers = {broker}})), stalled_(stalled) {}

  std::unique_ptr<load::Writer> writer() override {
    return std::make_unique<Writer>(real_->writer(), stalled_);
  }
  std::unique_ptr<load::Reader> reader(load::From from) override { return real_->reader(from); }
  std::unique_ptr<load::Committer> committer(const std::string& group) override {
    return real_->committer(group);
  }

 private:
  struct Writer final : load::Writer {
    Writer(std::unique_ptr<load::Writer> inner, int sends) : real(std::move(inner)), sends_to_stall(sends) {}

    void send(std::optional<std::string_view> key, std::string_view value) override {
      if (sends_to_stall-- == 0) std::this_thread::sleep_for(Millis(400));
      real->send(key, value);
    }
    void flush() override { real->flush(); }
    void check() override { real->check(); }

    const std::unique_ptr<load::Writer> real;
    int sends_to_stall;
  };

  const std::unique_ptr<load::Clients> real_;
  const int stalled_;
};

TEST_CASE_METHOD(Cli, "A stall counts against every record that it holds up") {
  // The first of the ten that are timed stalls. The others were due within 90 ms of it.
  StallingClients clients(broker().address(), 100);
  const load::Delays delays = load::measure_latency(clients, {.count = 10, .rate = 100});
  CHECK(delays.count() == 10);
  CHECK(delays.at({.share = 0}) >= 309);

  StallingClients behind(broker().address(), 0);
  CHECK_THROWS(load::measure_latency(behind, {.count = 10, .rate = 100, .patience = Millis(200)}));
}

TEST_CASE_METHOD(Cli, "Bench times as many records as it was asked to") {
  const std::string timed = out({"bench", "latency", "t", "--rate", "10", "--seconds", "1", "--json",
                                 "--consumer-property", "fetch.max.wait.ms=50"});
  CHECK(json_at(timed, "/records") == "10");
  CHECK(number_at(timed, "/p50_ms") > 0);
  CHECK(number_at(timed, "/max_ms") >= number_at(timed, "/p50_ms"));
}

TEST_CASE("Bench reads to the end of a topic whose last record was compacted away") {
  Cli cli({.settings = {{"log.retention.check.interval.ms", "50"}}});
  cli.out({"topic", "create", "t", "-p", "1", "-c", "cleanup.policy=compact", "-c", "segment.ms=1", "-c",
           "delete.retention.ms=0", "-c", "min.cleanable.dirty.ratio=0"});
  cli.out({"produce", "t", "--key-separator", ":", "--null-marker", "-"}, "kept:1\ngone:-\n");
  CHECK(eventually([&] { return json_at(cli.out({"bench", "consume", "t", "--json"}), "/records") == "1"; }));
}

TEST_CASE_METHOD(Cli, "Ctrl-C ends a bench with the figures so far") {
  const auto running = start({"bench", "latency", "t", "--seconds", "100000", "--rate", "100"});
  REQUIRE(running->wait_for_err([](std::string_view progress) { return lines_of(progress).size() >= 3; }));
  const Outcome outcome = running->stop(SIGINT);
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out.starts_with("Timed "));
}

TEST_CASE_METHOD(Cli, "Bench names what is wrong with its arguments and its topic") {
  const auto usage_error = [&](const Arguments& arguments) {
    const Outcome outcome = run(arguments);
    CHECK(outcome.exit_code == 2);
    return outcome.err;
  };
  CHECK(contains(usage_error({"bench", "produce", "t", "--size", "19"}), "19 is not between 20 and"));
  CHECK(contains(usage_error({"bench", "latency", "t", "--size", "1G"}), "max.request.size"));
  CHECK(contains(usage_error({"bench", "latency", "t", "--rate", "0"}), "--rate"));
  CHECK(contains(usage_error({"bench", "produce", "t", "-X", "ack=1"}), "acks"));
  CHECK(contains(failure({"bench", "consume", "t"}), "there is no topic 't'"));
  out({"topic", "create", "t", "-c", "max.message.bytes=1000"});
  CHECK(out({"bench", "consume", "t"}).starts_with("Consumed 0 records"));
  for (const char* command : {"produce", "latency"}) {
    CHECK(contains(failure({"bench", command, "t", "--seconds", "100000", "--size", "2000"}),
                   "max.message.bytes"));
  }
}

}  // namespace
}  // namespace baton::test
