#pragma once

#include <baton/types.h>

#include <optional>
#include <string>

#include "proto/json/records.h"

// What the files that write JSON have in common.
namespace baton::cli {

using Json = json::Output;
using json::bytes_json, json::one_line;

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

inline Json partition_json(const TopicPartition& where) {
  return {{"topic", where.topic}, {"partition", where.partition}};
}

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace baton::cli
