#include "tests/views/shop.h"

namespace baton::test::views {

Shop::Shop(Settings node, Settings topic)
    : broker({.settings = std::move(node)}),
      admin({.brokers = {broker.address()}}),
      producer({.brokers = {broker.address()}, .linger = kPatience / 2}) {
  admin.create_topic({.name = "events", .partitions = 1, .configs = std::move(topic)});
  admin.create_view("orders", {.source = "events", .match = {"key=order"}});
}

void Shop::add(std::string_view key, int count, std::optional<TimestampMs> time) {
  const std::string value(100, 'v');
  for (int i = 0; i < count; ++i) {
    producer.send({.topic = "events", .key = key, .value = value, .partition = 0, .timestamp = time});
  }
  producer.flush();
}

OffsetList Shop::read(const TopicPartition& where, std::optional<Offset> from) const {
  Consumer consumer({.brokers = {broker.address()}});
  consumer.assign({where});
  if (from) consumer.seek(where, *from);
  return offsets_of(read_to_end(consumer, where));
}

OffsetList offsets_of(const std::vector<Record>& records) {
  OffsetList offsets;
  for (const Record& record : records) offsets.push_back(record.offset());
  return offsets;
}

}  // namespace baton::test::views
