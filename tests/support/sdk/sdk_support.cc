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

std::string refusal(ErrorCode code, const std::function<void()>& call) {
  const Error error = error_from(call);
  CHECK(error.code() == code);
  return error.what();
}

Admin admin_of(const BrokerProcess& broker) { return Admin({.brokers = {broker.address()}}); }

std::vector<Record> read_to_end(Consumer& consumer, const TopicPartition& where) {
  const Offset end = consumer.end_offsets({where}).at(where);
  std::vector<Record> records;
  for (const Instant deadline = steady_now() + kPatience; consumer.position(where) < end;) {
    if (steady_now() > deadline) FAIL(to_string(where) << " is stuck at " << consumer.position(where));
    for (const Record& record : consumer.poll(Millis(2))) records.push_back(record);
  }
  return records;
}

std::vector<Record> stored_records(const BrokerProcess& broker, const TopicPartition& where) {
  Consumer consumer({.brokers = {broker.address()}});
  consumer.assign({where});
  return read_to_end(consumer, where);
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
