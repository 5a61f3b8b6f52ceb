#include "client/threads/dead_letters.h"

#include <utility>

namespace baton::client {
namespace {

// A long message must not make the record too large to store.
constexpr std::size_t kMaxErrorBytes = 1024;

ProducerOptions producer_options(const ConsumerOptions& source) {
  ProducerOptions options;
  options.brokers = source.brokers;
  options.client_id = source.client_id;
  options.log = source.log;
  options.security = source.security;
  options.request_timeout = source.request_timeout;
  // A worker waits for each write, and a write that fails is tried again with its record.
  options.max_block = source.request_timeout;
  options.delivery_timeout = source.request_timeout;
  return options;
}

}  // namespace

DeadLetters::DeadLetters(std::string topic, const ConsumerOptions& source)
    : topic_(std::move(topic)), group_(source.group), producer_(producer_options(source)) {}

void DeadLetters::store(const Record& record, std::int64_t attempts, std::string_view error) {
  ProducerRecord letter;
  letter.topic = topic_;
  if (record.has_key()) letter.key = record.key();
  if (record.has_value()) letter.value = record.value();
  for (const RecordHeader& header : record.headers()) letter.headers.push_back({header.name, header.value});
  letter.headers.insert(letter.headers.end(), {{"baton.origin.topic", record.topic()},
                                               {"baton.origin.partition", std::to_string(record.partition())},
                                               {"baton.origin.offset", std::to_string(record.offset())},
                                               {"baton.origin.timestamp", std::to_string(record.timestamp())},
                                               {"baton.origin.group", group_},
                                               {"baton.attempts", std::to_string(attempts)},
                                               {"baton.error", error.substr(0, kMaxErrorBytes)}});
  producer_.send(letter).get();
}

}  // namespace baton::client
