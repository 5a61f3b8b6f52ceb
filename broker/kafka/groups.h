#pragma once

#include <cstdint>
#include <string>

#include "proto/kafka/field.h"

// What the APIs of both group protocols need.
namespace baton::broker::kafka_door {

// Everything is allowed: the bits of Kafka's READ, DELETE and DESCRIBE.
inline std::int32_t group_operations(bool are_wanted) {
  return are_wanted ? (1 << 3) | (1 << 6) | (1 << 8) : kafka::kOperationsOmitted;
}

inline kafka::NullableString null_if_empty(std::string text) {
  if (text.empty()) return std::nullopt;
  return text;
}

// As Java prints an address.
inline std::string java_host(const std::string& host) { return "/" + host; }

}  // namespace baton::broker::kafka_door
