#pragma once

#include <baton/consumer_options.h>
#include <baton/producer.h>
#include <baton/record.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace baton::client {

// Writes records that could not be handled to a topic of their own. Thread-safe.
class DeadLetters {
 public:
  DeadLetters(std::string topic, const ConsumerOptions& source);

  // Returns once the record is stored. Throws baton::Error, at the latest after two request timeouts.
  void store(const Record& record, std::int64_t attempts, std::string_view error);

 private:
  std::string topic_;
  std::string group_;
  Producer producer_;
};

}  // namespace baton::client
