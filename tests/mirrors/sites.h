#pragma once

#include <fmt/core.h>

#include "tests/support/sdk/mirroring.h"

namespace baton::test::sdk {

inline const TopicPartition kOrders{"orders", 0};

// A source with the topic "orders" of one partition, and a node to copy it to.
struct Sites {
  Sites() { there.create_topic({.name = "orders", .partitions = 1}); }

  MirrorDefinition definition() const {
    return {.name = kMirror, .source = {.brokers = {source.kafka_address()}}};
  }
  void start_mirror() { here.create_mirror(definition()); }

  // At the source, in one batch or several.
  void write(int count, const std::string& topic = "orders", const std::string& value = "") {
    Producer producer({.brokers = {source.address()}});
    for (int number = 0; number < count; ++number)
      producer.send(
          {.topic = topic, .value = value.empty() ? std::to_string(number) : value, .partition = 0});
    producer.close();
  }

  // Returns a producer whose transaction has stored that value in "orders".
  static Producer open_transaction(const BrokerProcess& broker, const std::string& value,
                                   const std::string& topic = "orders") {
    Producer producer({.brokers = {broker.address()},
                       .log = [](LogLevel, std::string_view) {},
                       .transactional_id = "teller-" + value});
    producer.init_transactions();
    producer.begin_transaction();
    producer.send({.topic = topic, .value = value}).get();
    return producer;
  }

  Offset committed_here(const std::string& group, const TopicPartition& where = kOrders) {
    const auto offsets = here.list_consumer_group_offsets(group);
    return offsets.contains(where) ? offsets.at(where).offset : kNoOffset;
  }

  // Returns the cause.
  std::string await_problem(const std::string& topic, MirroredState state) {
    return await_topic(here, topic,
                       [&](const MirroredTopic& now) { return now.state == state && !now.problem.empty(); })
        .problem;
  }

  BrokerProcess source{{.settings = kQuickMirrors}};
  BrokerProcess copy{{.settings = kQuickMirrors}};
  Admin there = admin_of(source);
  Admin here = admin_of(copy);
};

// All that a reader sees of each record.
inline std::vector<std::string> contents(const BrokerProcess& broker, const TopicPartition& where = kOrders) {
  std::vector<std::string> lines;
  for (const Record& record : stored_records(broker, where)) {
    lines.push_back(fmt::format("{} {} {} {}", record.offset(), record.timestamp(), record.key(),
                                record.has_value() ? record.value() : "null"));
    for (const RecordHeader& header : record.headers())
      lines.back() += fmt::format(" {}={}", header.name, header.value.value_or("null"));
  }
  return lines;
}

}  // namespace baton::test::sdk
