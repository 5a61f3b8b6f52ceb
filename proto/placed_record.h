#pragma once

#include <string_view>
#include <vector>

#include "proto/record_reader.h"

namespace baton {

// A stored record and where it is, however it was read. It borrows its bytes.
struct PlacedRecord {
  std::string_view topic;
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;
  TimestampMs timestamp = kNoTimestamp;
  TimestampType timestamp_type = TimestampType::kCreateTime;
  NullableBytes key{};
  NullableBytes value{};
  std::vector<HeaderView> headers{};
};

// As Kafka spells it.
inline std::string_view timestamp_type_name(TimestampType type) {
  return type == TimestampType::kCreateTime ? "CreateTime" : "LogAppendTime";
}

}  // namespace baton
