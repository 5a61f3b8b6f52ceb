// The benchmarks of tools/bench, in miniature. No test looks at how good a figure is.
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/skip.h"
#include "tests/support/temp_dir.h"

namespace baton::test {
namespace {

using Names = std::set<std::string>;

struct Rig {
  Outcome run(const std::string& script, Arguments arguments) const {
    const std::filesystem::path programs = std::filesystem::path(batond_path()).parent_path();
    arguments.insert(arguments.begin(), {"python3", "tools/benchmarks/rig/" + script});
    arguments.insert(arguments.end(), {"--bin", programs, "--out", out});
    return Process(arguments).wait(std::chrono::minutes(9));
  }

  nlohmann::json results(const std::string& script, const Arguments& arguments,
                         const std::string& file) const {
    const Outcome outcome = run(script, arguments);
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
    CHECK(outcome.out.starts_with("| Median"));
    return nlohmann::json::parse(std::ifstream(out / file));
  }

  Names files() const {
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(out)) names.insert(entry.path().filename());
    return names;
  }

  TempDir folder;
  const std::filesystem::path out = folder.path() / "a folder's name";
};

Names workloads_in(const nlohmann::json& results) {
  Names names;
  for (const auto& figure : results["figures"]) names.insert(figure["workload"].get<std::string>());
  return names;
}

TEST_CASE_METHOD(Rig, "every workload runs on Baton through both clients and leaves only its results") {
  SKIP_UNLESS_INSTALLED("java");
  SKIP_UNLESS_INSTALLED("mvn");
  const auto found =
      results("versus_kafka.py", {"--only", "Baton os", "--rounds", "1", "--ms", "50"}, "kafka-1.json");
  CHECK(workloads_in(found) == Names{"bulk", "small", "lz4", "wide", "java", "requests", "commits", "latency",
                                     "txn-v1", "txn-v2", "queue", "queue-key", "footprint"});
  CHECK(found["figures"][0]["results"]["Baton os, SDK"]["median"] > 0);
  CHECK(files() == Names{"kafka-1.json", "kafka-1.svg"});
}

TEST_CASE_METHOD(Rig, "Apache Kafka and Baton take turns and a median is the middle round") {
  SKIP_UNLESS_INSTALLED("java");
  SKIP_UNLESS_INSTALLED("mvn");
  const auto found =
      results("versus_kafka.py", {"small", "--rounds", "3", "--warm-ups", "0", "--ms", "20"}, "kafka-1.json");
  CHECK(found["kafka_version"].get<std::string>().starts_with("4."));
  for (const std::string name : {"Kafka", "Kafka flush", "Baton os", "Baton sync"}) {
    const auto& result = found["figures"][0]["results"][name];
    auto rounds = result["rounds"].get<std::vector<double>>();
    std::ranges::sort(rounds);
    REQUIRE(rounds.size() == 3);
    CHECK(result["median"] == rounds[1]);
  }
}

TEST_CASE_METHOD(Rig, "a workload runs on three nodes") {
  const auto found = results("versus_kafka.py",
                             {"bulk", "--nodes", "3", "--only", "Baton sync", "--rounds", "1", "--ms", "50"},
                             "kafka-3.json");
  CHECK(found["figures"][0]["results"]["Baton sync"]["median"] > 0);
  CHECK(found["figures"][0]["results"]["Baton sync, 1 node"]["median"] > 0);
}

TEST_CASE_METHOD(Rig, "a workload runs over TLS on Apache Kafka and on Baton") {
  SKIP_UNLESS_INSTALLED("java");
  SKIP_UNLESS_INSTALLED("mvn");
  const auto found =
      results("versus_kafka.py", {"bulk", "--tls", "--rounds", "1", "--warm-ups", "0", "--ms", "50"},
              "kafka-1-tls.json");
  for (const std::string name : {"Kafka", "Baton sync"})
    CHECK(found["figures"][0]["results"][name]["median"] > 0);
}

TEST_CASE_METHOD(Rig, "every case of scale runs") {
  CHECK(workloads_in(results("scale.py", {"--shrink", "100"}, "scale.json")) ==
        Names{"partitions:", "data:", "connections:", "groups:", "heartbeats:", "backlog:", "queues:",
              "replay:", "search:", "export:", "http:", "threads:"});
}

TEST_CASE_METHOD(Rig, "stock clients rebalance on Apache Kafka and on Baton") {
  SKIP_UNLESS_INSTALLED("java");
  SKIP_UNLESS_INSTALLED("mvn");
  const auto found = results("stock.py", {"cooperative", "assigned", "--members", "1", "--rounds", "1"},
                             "stock-confluent-kafka.json");
  CHECK(workloads_in(found) == Names{"cooperative", "assigned"});
  for (const std::string name : {"Kafka", "Baton"})
    CHECK(found["figures"][2]["results"][name]["median"] == 24);
}

TEST_CASE_METHOD(Rig, "every case of repair runs") {
  CHECK(workloads_in(results("repair.py", {"--shrink", "100", "--rounds", "1"}, "repair.json")) ==
        Names{"tail:", "scrub:", "catch-up:"});
}

TEST_CASE_METHOD(Rig, "the idle case of mirror runs") {
  CHECK(workloads_in(results("mirror.py", {"idle", "--shrink", "100"}, "mirror.json")) == Names{"idle:"});
}

TEST_CASE_METHOD(Rig, "a misspelt workload is refused before anything starts") {
  const Outcome outcome = run("versus_kafka.py", {"bluk"});
  CHECK(outcome.exit_code == 2);
  CHECK(contains(outcome.err, "'bluk' is none of: bulk, "));
  CHECK_FALSE(std::filesystem::exists(out));
}

}  // namespace
}  // namespace baton::test
