// Runs one workload for tools/bench, through librdkafka, the SDK or HTTP, and prints its figures as JSON.
//
//   load_benchmark librdkafka|sdk|http WORKLOAD BROKERS TOPIC [NAME=VALUE]...
//
// A name with a dot in it is a property of the client, and for the SDK of its producer.
#include <fmt/core.h>

#include <cstdio>
#include <span>
#include <stdexcept>

#include "base/text.h"
#include "tools/benchmarks/load/http.h"
#include "tools/benchmarks/load/rdkafka.h"
#include "tools/load/sdk_clients.h"
#include "tools/load/workloads.h"

namespace baton::load {
namespace {

struct Job {
  std::string client;
  std::string workload;
  std::string brokers;
  std::string topic;
  std::map<std::string, std::int64_t, std::less<>> numbers{};
  rdkafka::Properties properties{};

  std::optional<std::int64_t> number(std::string_view name) const {
    const auto found = numbers.find(name);
    return found == numbers.end() ? std::nullopt : std::optional(found->second);
  }
};

Job parse_job(std::span<char*> words) {
  constexpr std::size_t kFixedWords = 4;
  if (words.size() < kFixedWords) throw std::runtime_error("this program is for tools/bench");
  Job job{words[0], words[1], words[2], words[3]};
  for (const std::string_view word : words.subspan(kFixedWords)) {
    const std::string name(word.substr(0, word.find('=')));
    const std::string_view value = word.substr(std::min(word.size(), name.size() + 1));
    if (name.contains('.')) {
      job.properties[name] = value;
    } else if (const std::optional<std::int64_t> number = parse_integer(value)) {
      job.numbers[name] = *number;
    } else {
      throw std::runtime_error(fmt::format("{} is not NAME=NUMBER", quote(word)));
    }
  }
  job.properties["bootstrap.servers"] = job.brokers;
  return job;
}

Plan plan_of(const Job& job) {
  Plan plan{.keyed = job.number("keyed") == 1, .count = job.number("count")};
  plan.value_bytes = static_cast<std::size_t>(job.number("size").value_or(plan.value_bytes));
  if (const auto keys = job.number("keys")) plan.key_count = static_cast<std::uint64_t>(*keys);
  plan.rate = job.number("rate").value_or(plan.rate);
  plan.reading_rate = job.number("rate");
  plan.clients = static_cast<int>(job.number("clients").value_or(plan.clients));
  if (const auto milliseconds = job.number("ms")) plan.duration = Millis(*milliseconds);
  return plan;
}

std::unique_ptr<Clients> clients_of(const Job& job) {
  if (job.client == "librdkafka") return rdkafka::clients(job.topic, job.properties);
  if (job.client == "http") return http::clients(job.brokers, job.topic);
  if (job.client != "sdk") throw std::runtime_error(fmt::format("unknown client {}", quote(job.client)));
  ProducerOptions producer;
  for (const auto& [name, value] : job.properties) producer.set(name, value);
  return sdk_clients(job.topic, producer, {.brokers = producer.brokers});
}

std::string members_of(const Totals& totals) {
  return fmt::format(R"("records":{},"bytes":{},"seconds":{})", totals.records, totals.bytes,
                     totals.elapsed.count());
}

std::string members_of(const Delays& delays) {
  std::string members = fmt::format(R"("records":{})", delays.count());
  for (const Quantile& quantile : kQuantiles) {
    members += fmt::format(R"(,"{}":{})", quantile.name, delays.at(quantile));
  }
  return members;
}

// Returns the members of the JSON object.
std::string run(const Job& job) {
  if (job.workload == "create") {
    rdkafka::create_topic(job.properties, job.topic, static_cast<int>(job.number("partitions").value_or(1)),
                          static_cast<int>(job.number("replicas").value_or(1)));
    return {};
  }
  if (job.workload == "delete") {
    rdkafka::delete_topic(job.properties, job.topic);
    return {};
  }
  const Plan plan = plan_of(job);
  if (job.workload == "transactions")
    return members_of(rdkafka::commit_transactions(job.topic, job.properties, plan));
  const std::unique_ptr<Clients> clients = clients_of(job);
  if (job.workload == "produce") return members_of(produce(*clients, plan));
  if (job.workload == "latency") return members_of(measure_latency(*clients, plan));
  if (job.workload == "requests") return members_of(await_each_record(*clients, plan));
  if (job.workload == "commits") return members_of(await_each_commit(*clients, plan));
  if (job.workload != "consume") {
    throw std::runtime_error(fmt::format("unknown workload {}", quote(job.workload)));
  }
  const auto [totals, verified] = consume(*clients, plan);
  return fmt::format(R"({},"verified":{})", members_of(totals), verified);
}

}  // namespace
}  // namespace baton::load

int main(int argc, char** argv) {
  try {
    const auto job = baton::load::parse_job(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
    fmt::print("{{{}}}\n", baton::load::run(job));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "load_benchmark: {}\n", error.what());
    return 1;
  }
}
