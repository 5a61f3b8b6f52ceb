#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/json/input.h"
#include "proto/placed_record.h"

// The one JSON shape of a record, which the CLI and the HTTP API both write and read. docs/cli.md has it.
namespace baton::json {

using Output = nlohmann::ordered_json;

// Only names and messages can be invalid UTF-8 here, since records go through bytes_json().
inline std::string one_line(const Output& json) {
  return json.dump(-1, ' ', false, Output::error_handler_t::replace);
}

// A string if the bytes are UTF-8, and otherwise {"base64": "..."}.
Output bytes_json(NullableBytes bytes);

// Adds "key", "value" and "headers". Each of `headers` has a `name` and an optional `value`.
template <typename Headers>
void add_contents(Output& json, NullableBytes key, NullableBytes value, const Headers& headers) {
  json["key"] = bytes_json(key);
  json["value"] = bytes_json(value);
  Output& listed = json["headers"] = Output::array();
  for (const auto& header : headers)
    listed.push_back({{"name", bytes_json(header.name)}, {"value", bytes_json(header.value)}});
}

Output record_json(const PlacedRecord& record);

struct GivenHeader {
  std::string name;
  std::optional<std::string> value;
};

// A record to be stored.
struct GivenRecord {
  std::optional<PartitionIndex> partition;
  std::optional<TimestampMs> timestamp;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<GivenHeader> headers;
};

// Takes all that record_json() writes, and ignores where the record was. Only "value" is required, so that a
// mistake cannot pass for a tombstone.
Result<GivenRecord> read_record(const Input& object);
Result<GivenHeader> read_header(const Input& object);

}  // namespace baton::json
