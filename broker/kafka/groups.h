#pragma once

#include <string>

#include "proto/kafka/field.h"

// What the APIs of both group protocols need.
namespace baton::broker::kafka_door {

inline kafka::NullableString null_if_empty(std::string text) {
  if (text.empty()) return std::nullopt;
  return text;
}

// As Java prints an address.
inline std::string java_host(const std::string& host) { return "/" + host; }

}  // namespace baton::broker::kafka_door
