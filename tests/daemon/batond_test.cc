#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <sstream>

#include "grpc/health/v1/health.pb.h"
#include "tests/daemon/node.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

Outcome run_batond(Arguments arguments) {
  arguments.insert(arguments.begin(),
                   {batond_path(), "--kafka-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"});
  return run_program(arguments);
}

void check_refused(const Arguments& arguments, std::string_view cause) {
  const Outcome outcome = run_batond(arguments);
  CAPTURE(arguments, outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.out.empty());
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(contains(outcome.err, cause));
}

// The word after `label`.
std::string word_after(const std::string& text, std::string_view label) {
  REQUIRE(contains(text, label));
  std::string word;
  std::istringstream(text.substr(text.find(label) + label.size())) >> word;
  return word;
}

TEST_CASE("batond prints its help and version and settings") {
  const Outcome help = run_batond({"--help"});
  CHECK(help.exit_code == 0);
  CHECK(contains(help.out, "Examples:"));
  CHECK(run_batond({"--version"}).out.starts_with("batond 0."));
  const std::string listed = run_batond({"--list-settings"}).out;
  CHECK(word_after(listed, "\nnum.partitions") == "6");
  CHECK(contains(listed, "\ngroup.consumer.waiting.heartbeat.interval.ms  50 "));
}

TEST_CASE("batond checks its settings without starting") {
  const TempDir folder;
  const std::filesystem::path data = folder.path() / "data";
  CHECK(run_batond({"--check", "--data-dir", data}).exit_code == 0);
  CHECK_FALSE(std::filesystem::exists(data));
  check_refused({"--check", "--set", "num.partitons=3"}, "num.partitions");
}

TEST_CASE("A bad flag or setting is one line and nothing is made") {
  const TempDir folder;
  const auto refuse = [&](Arguments arguments, std::string_view cause) {
    arguments.insert(arguments.begin(), {"--data-dir", folder.path() / "data"});
    check_refused(arguments, cause);
  };
  refuse({"--datadir", "x"}, "unknown flag '--datadir'; the nearest is '--data-dir'");
  refuse({"start"}, "unexpected argument 'start'");
  refuse({"--config"}, "--config");
  refuse({"--config", folder.path() / "missing.toml"}, "No such file or directory");
  refuse({"--set", "durability"}, "NAME=VALUE");
  refuse({"--set", "num.partitons=3"}, "'num.partitons'; the nearest is 'num.partitions'");
  refuse({"--set", "durability=snyc"}, "the nearest is 'sync'");
  refuse({"--node-id", "one\ntwo"}, "--node-id: node.id cannot be 'one\\x0atwo'");
  refuse({"--grpc-listen", "7092"}, "HOST:PORT");
  refuse({"--grpc-listen", "0.0.0.0:0"}, "--grpc-advertise");
  refuse({"--grpc-listen", "127.0.0.1:0", "--grpc-advertise", "0.0.0.0:7092"}, "wildcard");
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("A taken port or a locked folder is one line and the running node is unaffected") {
  Node node;
  node.create("orders");
  const TempDir folder;
  const std::string& taken = node.process().address();
  check_refused({"--data-dir", folder.path(), "--grpc-listen", taken}, taken + ": Address already in use");
  check_refused({"--data-dir", node.process().data_dir(), "--grpc-listen", "127.0.0.1:0"}, "another");
  CHECK(node.append({"orders", 0}, {"x"}) == 0);
}

TEST_CASE("A data folder that cannot be written is one line") {
  const TempDir folder;
  const std::filesystem::path file = folder.path() / "file";
  std::ofstream(file) << "not a folder";
  check_refused({"--data-dir", file / "data", "--grpc-listen", "127.0.0.1:0"}, "Not a directory");

  // Permissions do not bind root.
  if (geteuid() == 0) return;
  std::filesystem::create_directory(folder.path() / "read-only");
  std::filesystem::permissions(folder.path() / "read-only", std::filesystem::perms::owner_write,
                               std::filesystem::perm_options::remove);
  check_refused({"--data-dir", folder.path() / "read-only", "--grpc-listen", "127.0.0.1:0"},
                "Permission denied");
}

TEST_CASE("Flags override the environment which overrides the file") {
  const TempDir folder;
  const std::string file = folder.path() / "baton.toml";
  std::ofstream(file) << "retention.ms = 1\nsegment.ms = 1\ndelete.retention.ms = 1\nlog.level = 'warn'\n";
  Node node({.settings = {{"retention.ms", "3"}},
             .environment = {{"BATON_CONFIG", file},
                             {"BATON_LOG_RETENTION_MS", "2"},
                             {"BATON_SEGMENT_MS", "2"},
                             {"BATON_NUM_PARTITONS", "2"}}},
            1 << 20);
  node.create("orders");

  Settings values;
  const auto described = node.api().describe_settings("name: 'orders'");
  for (const v1::Setting& setting : described.settings()) values[setting.name()] = setting.value();
  CHECK(values["delete.retention.ms"] == "1");
  CHECK(values["segment.ms"] == "2");
  CHECK(values["retention.ms"] == "3");
  CHECK(contains(node.process().log(), "BATON_NUM_PARTITONS is not a setting"));
  CHECK(!contains(node.process().log(), "created topic"));
}

TEST_CASE("Each listener advertises its own address") {
  BrokerProcess broker({.flags = {"--grpc-listen", "inner=127.0.0.1:0", "--grpc-listen", "third=127.0.0.1:0",
                                  "--grpc-advertise", "inner=baton.invalid:7093"}});
  const std::string third = word_after(broker.log(), " grpc.third=");
  const Settings advertised{{broker.address(), broker.address()},
                            {word_after(broker.log(), " grpc.inner="), "baton.invalid:7093"},
                            {third, third}};
  REQUIRE(advertised.size() == 3);
  for (const auto& [listener, expected] : advertised) {
    Api api(listener);
    CHECK(api.metadata("").nodes().at(0).address() == expected);
    CHECK(api.find_coordinator("group: 'billing'").node().address() == expected);
  }
}

TEST_CASE("batond raises its limit on open files and survives SIGPIPE") {
  const TempDir folder;
  Process batond({"sh", "-c", R"(ulimit -S -n 200 && exec "$@")", "sh", batond_path(), "--data-dir",
                  folder.path(), "--grpc-listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0",
                  "--http-listen", "127.0.0.1:0"});
  REQUIRE(batond.wait_for_err(" ready node=1 grpc=127.0.0.1:"));
  std::ostringstream limits;
  limits << std::ifstream(fmt::format("/proc/{}/limits", batond.pid())).rdbuf();
  CHECK(std::stol(word_after(limits.str(), "Max open files")) > 200);

  batond.signal(SIGPIPE);
  CHECK(batond.stop().exit_code == 0);
}

TEST_CASE("batond serves more partitions than it may open files") {
  constexpr int kPartitions = 400;
  const TempDir folder;
  Process batond({"sh", "-c", R"(ulimit -n 256 && exec "$@")", "sh", batond_path(), "--data-dir",
                  folder.path(), "--grpc-listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0",
                  "--http-listen", "127.0.0.1:0"});
  REQUIRE(batond.wait_for_err(" data="));
  CHECK(contains(batond.err(), "log.max.open.files is lowered to 128"));

  Api api(word_after(batond.err(), " grpc="));
  api.create_topic(fmt::format("name: 'orders' partitions: {}", kPartitions));
  std::string records;
  for (int i = 0; i < kPartitions; ++i)
    records += fmt::format("records {{ topic: 'orders' partition: {} }}", i);
  const v1::ProduceResponse response = api.open_produce()->ask(records);
  REQUIRE(response.records_size() == kPartitions);
  for (const v1::Stored& stored : response.records()) REQUIRE(stored.error().message() == "");
  CHECK(batond.stop().exit_code == 0);
}

TEST_CASE("A setting that the data folder has fixed cannot change") {
  BrokerProcess broker;
  broker.stop();
  const auto refuse = [&](const std::string& assignment, std::string_view cause) {
    check_refused({"--data-dir", broker.data_dir(), "--grpc-listen", "127.0.0.1:0", "--set", assignment},
                  cause);
  };
  refuse("node.id=2", "belongs to node 1");
  refuse("offsets.topic.num.partitions=3", "fixed it at 50");
  broker.start();
}

TEST_CASE("batond stops cleanly in the midst of many calls") {
  for (int round = 0; round < 5; ++round) {
    Node node;
    node.create("orders");
    std::vector<std::unique_ptr<FetchStream>> readers;
    for (int i = 0; i < 100; ++i)
      readers.emplace_back(node.api().open_fetch())->ask("seek { topic: 'orders' }");

    std::atomic<int> answers = 0;
    const auto keep_calling = [&] {
      Api api(node.process().address());
      for (;; ++answers) api.commit("group: 'billing' offsets { topic: 'orders' }");
    };
    std::array callers{std::async(std::launch::async, keep_calling),
                       std::async(std::launch::async, keep_calling)};
    CHECK(eventually([&] { return answers > 10; }));
    node.process().stop();
    for (auto& caller : callers) CHECK_THROWS(caller.get());
  }
}

TEST_CASE("The health service answers for the node and for each service") {
  Node node;
  const auto about = [](const std::string& service) {
    return from_text<HealthCheckRequest>("service: '" + service + "'").SerializeAsString();
  };
  const auto saying = [](const std::string& status) {
    return from_text<HealthCheckResponse>("status: " + status).SerializeAsString();
  };
  for (const char* service : {"", "baton.v1.Broker", "baton.v1.Topics", "baton.v1.Groups"}) {
    CHECK(node.api().call_raw("/grpc.health.v1.Health/Check", about(service)).response == saying("SERVING"));
  }
  CHECK(node.api().call_raw("/grpc.health.v1.Health/Check", about("other")).code == Rpc::kNotFound);
  CHECK(node.api().first_raw_response("/grpc.health.v1.Health/Watch", about("")) == saying("SERVING"));
  CHECK(node.api().first_raw_response("/grpc.health.v1.Health/Watch", about("other")) ==
        saying("SERVICE_UNKNOWN"));
}

TEST_CASE("Reflection lists and describes every service") {
  Node node;
  // A request of one short string field.
  const auto reflect = [&](int field, const std::string& text) {
    const std::string header{static_cast<char>((field << 3) | 2), static_cast<char>(text.size())};
    return node.api()
        .call_raw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", header + text)
        .response;
  };
  constexpr int kFileContainingSymbol = 4;
  constexpr int kListServices = 7;
  for (const auto& [service, request] : Settings{{"baton.v1.Broker", "ProduceRequest"},
                                                 {"baton.v1.Topics", "CreateTopicRequest"},
                                                 {"baton.v1.Groups", "JoinGroupRequest"},
                                                 {"grpc.health.v1.Health", "HealthCheckRequest"}}) {
    CHECK(contains(reflect(kListServices, ""), service));
    CHECK(contains(reflect(kFileContainingSymbol, service), request));
  }
}

}  // namespace
}  // namespace baton::test
