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

std::vector<Record> read_to_end(Consumer& consumer, const TopicPartition& where) {
  const Offset end = consumer.end_offsets({where}).at(where);
  std::vector<Record> records;
  for (const Instant deadline = steady_now() + kPatience; consumer.position(where) < end;) {
    if (steady_now() > deadline) FAIL(to_string(where) << " is stuck at " << consumer.position(where));
    for (const Record& record : consumer.poll(Millis(2))) records.push_back(record);
  }
  return records;
}

OffsetList offsets_of(const std::vector<Record>& records) {
  OffsetList offsets;
  for (const Record& record : records) offsets.push_back(record.offset());
  return offsets;
}

std::string refusal(ErrorCode code, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(error.code() == code);
    return error.what();
  }
  return "no error";
}

}  // namespace baton::test::views
