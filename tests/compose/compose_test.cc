#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tests/compose/engine.h"
#include "tests/support/catch.h"
#include "tests/support/lines.h"
#include "tests/support/skip.h"

#define SKIP_UNLESS_ENGINE()               \
  SKIP_UNLESS_INSTALLED("docker-compose"); \
  SKIP_UNLESS_INSTALLED("socat");          \
  SKIP_UNLESS_NETWORK()

namespace baton::test {
namespace {

using Lines = std::multiset<std::string>;

// Enough keys to reach every partition, and so every broker.
std::string keyed_lines(std::string_view prefix) {
  std::string text;
  for (int i = 0; i < 60; ++i) text += fmt::format("{}-{}:paid\n", prefix, i);
  return text;
}

std::string succeed(const Outcome& outcome) {
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

Arguments produce(const std::string& broker) {
  return {"baton", "-b", broker, "produce", "orders", "--key-separator", ":"};
}

Arguments consume(const std::string& broker, const std::string& group) {
  return {"baton", "-b", broker, "consume", "orders", "-g", group, "--key-separator", ":", "--until-end"};
}

Arguments kcat_produce(const std::string& broker) {
  return {"kcat", "-b", broker, "-P", "-t", "orders", "-K:"};
}

Arguments kcat_consume(const std::string& broker) {
  return {"kcat", "-b", broker, "-C", "-t", "orders", "-e", "-K:"};
}

// Creating the topic fails, without a retry, unless all three brokers have joined.
void require_writable(const Engine& engine, const std::string& topic) {
  succeed(engine.exec("broker-1", {"baton", "topic", "create", topic, "-r", "3"}));
  succeed(engine.run_in_container({"baton", "-b", "broker-3:7092", "produce", topic}, "paid\n"));
}

void require_clean_stop(Engine& engine) {
  for (const auto& [name, outcome] : engine.down()) {
    INFO(name << ":\n" << outcome.err);
    // etcd ends by raising the signal again.
    REQUIRE(outcome.exit_code == (name.starts_with("etcd") ? 128 + SIGTERM : 0));
  }
}

// The highest number among the demo's lines, which end in "order NUMBER".
int last_order(const Process& consumer) {
  int last = 0;
  for (const std::string& line : lines_of(consumer.out())) {
    last = std::max(last, std::stoi(line.substr(line.rfind(' '))));
  }
  return last;
}

bool are_all_in_sync(const Engine& engine) {
  return engine.exec("broker-1", {"baton", "cluster", "status"}).out.contains("all writable and in sync");
}

TEST_CASE("the compose file runs one image with a volume each and publishes only brokers on loopback") {
  SKIP_UNLESS_INSTALLED("docker-compose");
  Lines volumes;
  std::set<int> published;
  for (const auto& [name, service] : read_compose_file()) {
    CAPTURE(name);
    CHECK(service.image == "baton:local");
    CHECK(service.restart == "unless-stopped");
    CHECK_FALSE(service.health_check.empty());
    CHECK(service.ports.size() == (name.starts_with("broker") ? 3 : 0));
    volumes.insert(service.volume);
    for (const PublishedPort& port : service.ports) {
      CHECK(port.host_ip == "127.0.0.1");
      published.insert(port.published);
    }
  }
  CHECK(volumes == Lines{"broker-1", "broker-2", "broker-3", "etcd-1", "etcd-2", "etcd-3"});
  CHECK(published == std::set{7092, 7093, 7094, 8092, 8093, 8094, 9092, 9093, 9094});
}

TEST_CASE("the compose cluster serves containers and the host through both doors and again after down") {
  SKIP_UNLESS_ENGINE();
  SKIP_UNLESS_INSTALLED("kcat");
  Variables ports;
  for (int node = 1; node <= 3; ++node) {
    ports[fmt::format("BATON_GRPC_PORT_{}", node)] = std::to_string(8100 + node);
    ports[fmt::format("BATON_KAFKA_PORT_{}", node)] = std::to_string(8200 + node);
  }
  Engine engine;
  engine.up(read_compose_file(ports));
  require_writable(engine, "first");

  succeed(engine.run_in_container(produce("broker-1:7092"), keyed_lines("a")));
  succeed(engine.run_in_container(kcat_produce("broker-2:9092"), keyed_lines("b")));
  succeed(engine.run_on_host(produce("127.0.0.1:8103"), keyed_lines("c")));
  succeed(engine.run_on_host(kcat_produce("127.0.0.1:8201"), keyed_lines("d")));
  const auto all = sorted_lines(keyed_lines("a") + keyed_lines("b") + keyed_lines("c") + keyed_lines("d"));
  REQUIRE(sorted_lines(succeed(engine.run_in_container(consume("broker-3:7092", "inside")))) == all);
  REQUIRE(sorted_lines(succeed(engine.run_in_container(kcat_consume("broker-1:9092")))) == all);
  REQUIRE(sorted_lines(succeed(engine.run_on_host(consume("127.0.0.1:8102", "outside")))) == all);
  REQUIRE(sorted_lines(succeed(engine.run_on_host(kcat_consume("127.0.0.1:8203")))) == all);
  require_clean_stop(engine);

  // On the default ports this time, so the host must be told the new ones.
  engine.up(read_compose_file());
  require_writable(engine, "second");
  succeed(engine.run_on_host(produce("127.0.0.1:7092"), keyed_lines("e")));
  REQUIRE(sorted_lines(succeed(engine.run_on_host(consume("127.0.0.1:7094", "outside")))) ==
          sorted_lines(keyed_lines("e")));
  REQUIRE(sorted_lines(succeed(engine.run_on_host(kcat_consume("127.0.0.1:9093")))).size() == 300);
  require_clean_stop(engine);
}

TEST_CASE("the compose demo carries on while a broker and an etcd member die and return at new addresses") {
  SKIP_UNLESS_ENGINE();
  Services services = read_compose_file({}, "demo");
  services["consumer-2"] = services.at("consumer");
  Engine engine;
  engine.up(services);
  const auto consumers_advance = [&] {
    const int seen =
        std::max(last_order(engine.process("consumer")), last_order(engine.process("consumer-2")));
    return eventually([&] {
      return last_order(engine.process("consumer")) > seen && last_order(engine.process("consumer-2")) > seen;
    });
  };
  REQUIRE(consumers_advance());

  engine.kill("broker-2");
  engine.kill("etcd-1");
  succeed(engine.run_on_host(produce("127.0.0.1:7092"), keyed_lines("a")));
  REQUIRE(sorted_lines(succeed(engine.run_on_host(consume("127.0.0.1:7094", "outside")))) ==
          sorted_lines(keyed_lines("a")));
  REQUIRE(consumers_advance());
  REQUIRE(eventually([&] { return engine.is_healthy("broker-1") && engine.is_healthy("broker-3"); }));

  // Only if those two have rejoined can the cluster spare two others.
  engine.up(services);
  REQUIRE(eventually([&] { return are_all_in_sync(engine); }));
  engine.kill("broker-3");
  engine.kill("etcd-2");
  succeed(engine.run_on_host(produce("127.0.0.1:7093"), keyed_lines("b")));
  REQUIRE(consumers_advance());

  const int last = last_order(engine.process("consumer"));
  REQUIRE(eventually([&] {
    const std::string seen = engine.process("consumer").out() + engine.process("consumer-2").out();
    for (int order = 1; order <= last; ++order) {
      if (!seen.contains(fmt::format(": order {}\n", order))) return false;
    }
    return true;
  }));
  require_clean_stop(engine);
}

}  // namespace
}  // namespace baton::test
