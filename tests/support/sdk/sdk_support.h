#pragma once

#include <baton/baton.h>

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"

// What the SDK's tests share.
namespace baton::test::sdk {

// What `call` throws; kNone if it returns.
Error error_from(const std::function<void()>& call);
// The message of what `call` throws, which must have that code.
std::string refusal(ErrorCode code, const std::function<void()>& call);

Admin admin_of(const BrokerProcess& broker);

// From the consumer's position to the partition's present end.
std::vector<Record> read_to_end(Consumer& consumer, const TopicPartition& where);
// Everything in one partition now.
std::vector<Record> stored_records(const BrokerProcess& broker, const TopicPartition& where);
std::vector<std::string> stored_values(const BrokerProcess& broker, const TopicPartition& where);

// "0", "1" and so on.
std::vector<std::string> counting_to(int count);

// Collects what a client logs. It must outlive the client.
class CapturedLog {
 public:
  LogHook hook();
  // Whether a warning or an error holds `text`.
  bool has(std::string_view text) const;

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

}  // namespace baton::test::sdk
