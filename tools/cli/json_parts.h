#pragma once

#include <baton/types.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/base64.h"
#include "base/text.h"
#include "proto/bytes.h"

// What the files that write JSON have in common.
namespace baton::cli {

using Json = nlohmann::ordered_json;

// Only names can be invalid UTF-8 here; records go through bytes_json().
inline std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Range, typename Convert>
Json array_of(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline Json bytes_json(NullableBytes bytes) {
  if (!bytes) return nullptr;
  if (is_utf8(*bytes)) return *bytes;
  return {{"base64", to_base64(*bytes)}};
}

inline Json partition_json(const TopicPartition& where) {
  return {{"topic", where.topic}, {"partition", where.partition}};
}

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace baton::cli
