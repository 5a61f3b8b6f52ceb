#pragma once

#include <baton/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace baton {

// Bytes, or null, which is not the same as empty. It refers to text that lives elsewhere and takes over a
// temporary std::string, so building a record neither copies nor dangles.
class RecordField {
 public:
  RecordField() = default;
  RecordField(std::nullopt_t) {}
  RecordField(const char* text) {
    if (text != nullptr) borrowed_ = text;
  }
  RecordField(std::string_view bytes) : borrowed_(bytes) {}
  RecordField(const std::string& bytes) : borrowed_(bytes) {}
  RecordField(std::string&& bytes) : owned_(std::move(bytes)) {}
  RecordField(std::optional<std::string_view> bytes) : borrowed_(bytes) {}
  RecordField(const std::optional<std::string>& bytes) : borrowed_(bytes) {}
  RecordField(std::optional<std::string>&& bytes) : owned_(std::move(bytes)) {}

  std::optional<std::string_view> bytes() const {
    return owned_ ? std::optional<std::string_view>(*owned_) : borrowed_;
  }

 private:
  std::optional<std::string_view> borrowed_;
  std::optional<std::string> owned_;
};

struct ProducerHeader {
  RecordField name{};
  RecordField value{};
};

// A record to send. Producer::send() copies what it needs before it returns.
struct ProducerRecord {
  RecordField topic{};
  // Records with equal keys go to one partition, the one that Kafka's Java client picks, and stay in order.
  RecordField key{};
  // Null deletes the key from a compacted topic.
  RecordField value{};
  std::vector<ProducerHeader> headers{};
  // Overrides the choice by key.
  std::optional<PartitionIndex> partition{};
  // The time of send() if absent. With kNoTimestamp, the record has none.
  std::optional<TimestampMs> timestamp{};
};

// Where a record was stored.
struct RecordMetadata {
  std::string topic;
  PartitionIndex partition = 0;
  // kNoOffset under Acks::kNone, and for a record that failed.
  Offset offset = kNoOffset;
  // The broker's under message.timestamp.type=LogAppendTime; otherwise the record's own.
  TimestampMs timestamp = kNoTimestamp;
};

}  // namespace baton
