#include "tests/cluster_clients/support.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/support/programs.h"

namespace baton::test::clients {
namespace {

void ignore(LogLevel /*level*/, std::string_view /*message*/) {}

bool has_preferred_leaders(Admin& admin) {
  for (const TopicListing& topic : admin.list_topics()) {
    for (const PartitionInfo& partition : admin.describe_topic(topic.name).partitions) {
      if (partition.leader != partition.replicas.front()) return false;
    }
  }
  return true;
}

}  // namespace

Admin admin_at(Addresses brokers) {
  return Admin(
      {.brokers = std::move(brokers), .timeout = kPatience, .request_timeout = kEndless, .log = ignore});
}

ConsumerOptions consumer_options(Addresses brokers, std::string group) {
  ConsumerOptions options{.brokers = std::move(brokers), .group = std::move(group)};
  options.session_timeout = kPatience;
  options.default_api_timeout = kPatience;
  options.request_timeout = kEndless;
  options.log = ignore;
  return options;
}

ProducerOptions producer_options(Addresses brokers) {
  return {.brokers = std::move(brokers), .max_block = kPatience, .request_timeout = kEndless, .log = ignore};
}

void await_calm(Admin& admin, int nodes) {
  REQUIRE(eventually([&] {
    const ClusterStatus status = admin.cluster_status();
    const auto topics = admin.list_topics();
    const auto offsets = std::ranges::find(topics, true, &TopicListing::internal);
    return std::ranges::count(status.nodes, NodeState::kServing, &NodeStatus::state) == nodes &&
           offsets->replica_count == std::min(nodes, 3) && status.unsettled_count == 0 &&
           has_preferred_leaders(admin);
  }));
}

Arguments baton_command(const std::string& brokers, Arguments arguments) {
  arguments.insert(arguments.begin(), {baton_path(), "-b", brokers});
  return arguments;
}

Outcome run_baton(const std::string& brokers, Arguments arguments) {
  return run_program(baton_command(brokers, std::move(arguments)));
}

std::string json_at(std::string_view document, const std::string& pointer) {
  return nlohmann::json::parse(document).at(nlohmann::json::json_pointer(pointer)).dump();
}

Traffic::Traffic(const Addresses& brokers, std::string topic, int partitions)
    : topic_(std::move(topic)),
      partitions_(partitions),
      producer_(producer_options(brokers)),
      consumer_(consumer_options(brokers, "billing")),
      producing_(std::async(std::launch::async, [this] { produce(); })),
      consuming_(std::async(std::launch::async, [this] { consume(); })) {}

Traffic::~Traffic() {
  enough_sent_ = true;
  enough_read_ = true;
  consumer_.wakeup();
}

void Traffic::await_progress() {
  const Offset rounds = begun_ + 1;
  REQUIRE(eventually(
      [&] { return committed_ >= rounds || consuming_.wait_for(0s) == std::future_status::ready; }));
  if (committed_ < rounds) consuming_.get();
}

void Traffic::finish() {
  enough_sent_ = true;
  producing_.get();
  CHECK(eventually([&] { return committed_ >= begun_; }));
  enough_read_ = true;
  consuming_.get();
  CHECK(problems_ == "");
  CHECK(committed_ == begun_);
  CHECK(consumer_.metrics().rebalances_total == 1);
  CHECK(consumer_.metrics().records_consumed_total == begun_ * partitions_);
  consumer_.close();
}

// Several rounds are in flight at a time, so that a failover meets batches whose fate is unknown.
void Traffic::produce() {
  constexpr int kRoundsInFlight = 4;
  while (!enough_sent_) {
    for (int rounds = 0; rounds < kRoundsInFlight; ++rounds) {
      const Offset round = begun_++;
      for (PartitionIndex partition = 0; partition < partitions_; ++partition) {
        producer_.send({.topic = topic_, .value = std::to_string(round), .partition = partition},
                       [this, round](const RecordMetadata& stored, const Error* error) {
                         if (error != nullptr) return note(error->what());
                         if (stored.offset != round)
                           note(fmt::format("{} went to offset {}", round, stored.offset));
                       });
      }
    }
    producer_.flush();
  }
  producer_.close();
}

void Traffic::consume() {
  consumer_.subscribe({topic_});
  std::vector<Offset> next(static_cast<std::size_t>(partitions_));
  while (!enough_read_) {
    const Records records = consumer_.poll(50ms);
    for (const Record& record : records) {
      const Offset expected = next[static_cast<std::size_t>(record.partition())]++;
      if (record.value() != std::to_string(expected))
        note(fmt::format("read {} for {}", record.value(), expected));
    }
    if (records.empty()) continue;
    consumer_.commit_sync();
    committed_ = std::ranges::min(next);
  }
}

void Traffic::note(const std::string& problem) {
  constexpr std::size_t kEnoughBytes = 1000;
  const std::lock_guard lock(mutex_);
  if (problems_.size() < kEnoughBytes) problems_ += problem + "\n";
}

}  // namespace baton::test::clients
