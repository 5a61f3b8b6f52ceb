#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {

Error error_from(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    UNSCOPED_INFO(error.what());
    return error;
  }
  return {ErrorCode::kNone, "nothing was thrown"};
}

Admin admin_of(const BrokerProcess& broker) { return Admin({.brokers = {broker.address()}}); }

std::vector<Record> stored_records(const BrokerProcess& broker, const TopicPartition& where) {
  Consumer consumer({.brokers = {broker.address()}});
  consumer.assign({where});
  const Offset end = consumer.end_offsets({where}).at(where);
  std::vector<Record> records;
  const Instant deadline = steady_now() + kPatience;
  while (consumer.position(where) < end && steady_now() < deadline) {
    for (const Record& record : consumer.poll(Millis(100))) records.push_back(record);
  }
  return records;
}

std::vector<std::string> stored_values(const BrokerProcess& broker, const TopicPartition& where) {
  std::vector<std::string> values;
  for (const Record& record : stored_records(broker, where)) values.emplace_back(record.value());
  return values;
}

std::vector<std::string> counting_to(int count) {
  std::vector<std::string> values;
  for (int number = 0; number < count; ++number) values.push_back(std::to_string(number));
  return values;
}

LogHook CapturedLog::hook() {
  return [this](LogLevel level, std::string_view message) {
    const std::lock_guard lock(mutex_);
    if (level >= LogLevel::kWarning) text_.append(message).push_back('\n');
  };
}

bool CapturedLog::has(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return text_.contains(text);
}

}  // namespace baton::test::sdk
