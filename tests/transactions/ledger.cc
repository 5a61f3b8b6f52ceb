#include "tests/transactions/ledger.h"

#include <utility>

#include "tests/support/programs.h"

namespace baton::test::transacting {
namespace {

BrokerOptions with_defaults(Settings settings) {
  settings.try_emplace("offsets.topic.num.partitions", "2");
  settings.try_emplace("group.initial.rebalance.delay.ms", "0");
  return {.settings = std::move(settings)};
}

}  // namespace

Ledger::Ledger(Settings node_settings, const Settings& topic_settings)
    : broker(with_defaults(std::move(node_settings))), admin(sdk::admin_of(broker)) {
  admin.create_topic({.name = "orders", .partitions = 2, .configs = topic_settings});
}

WireProducer Ledger::wire_producer(Protocol protocol, const std::string& id, Millis timeout) {
  WireProducer producer(broker, protocol, id);
  REQUIRE(producer.init(timeout) == kNone);
  return producer;
}

ProducerOptions Ledger::producer_options(const std::string& id) const {
  return {.brokers = {broker.address()}, .max_block = kPatience, .transactional_id = id};
}

Producer Ledger::producer(const std::string& id, Millis timeout) const {
  ProducerOptions options = producer_options(id);
  options.transaction_timeout = timeout;
  Producer producer(options);
  producer.init_transactions();
  return producer;
}

ConsumerOptions Ledger::consumer_options() const {
  return {.brokers = {broker.address()},
          .group = "billing",
          .enable_auto_commit = false,
          .heartbeat_interval = Millis(100),
          .session_timeout = kPatience};
}

Offset Ledger::offset() {
  const auto commits = admin.list_consumer_group_offsets("billing");
  return commits.contains(kFirst) ? commits.at(kFirst).offset : baton::kNoOffset;
}

void Ledger::await_state(TransactionState state, const std::string& id) {
  REQUIRE(eventually([&] { return admin.describe_transaction(id).state == state; }));
}

Outcome Ledger::baton(Arguments arguments, std::string input) const {
  arguments.insert(arguments.begin(), {baton_path(), "-b", broker.address()});
  return run_program(arguments, std::move(input));
}

nlohmann::json Ledger::baton_json(Arguments arguments) const {
  arguments.emplace_back("--json");
  const Outcome outcome = baton(std::move(arguments));
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return nlohmann::json::parse(outcome.out);
}

void store(Producer& producer, std::string_view value, const TopicPartition& where) {
  producer
      .send({.topic = where.topic, .key = value.substr(0, 1), .value = value, .partition = where.partition})
      .get();
}

}  // namespace baton::test::transacting
