#include "proto/json/records.h"

#include "base/base64.h"
#include "base/text.h"

namespace baton::json {

Output bytes_json(NullableBytes bytes) {
  if (!bytes) return nullptr;
  if (is_utf8(*bytes)) return *bytes;
  return {{"base64", to_base64(*bytes)}};
}

Output record_json(const PlacedRecord& record) {
  Output json;
  json["topic"] = record.topic;
  json["partition"] = record.partition;
  json["offset"] = record.offset;
  json["timestamp"] = record.timestamp;
  json["timestamp_type"] = timestamp_type_name(record.timestamp_type);
  add_contents(json, record.key, record.value, record.headers);
  return json;
}

Result<GivenHeader> read_header(const Input& object) {
  BATON_ASSIGN(const Members members, Members::of(object, {"name", "value"}));
  BATON_ASSIGN(std::optional<std::string> name, members.bytes("name"));
  if (!name) return fail(ErrorCode::kInvalidRequest, "'name' is missing");
  BATON_ASSIGN(std::optional<std::string> value, members.bytes("value"));
  return GivenHeader{std::move(*name), std::move(value)};
}

Result<GivenRecord> read_record(const Input& object) {
  BATON_ASSIGN(const Members members,
               Members::of(object, {"topic", "partition", "offset", "timestamp", "timestamp_type", "key",
                                    "value", "headers", "decoded"}));
  BATON_TRY(members.require("value"));
  GivenRecord record;
  BATON_ASSIGN(record.partition,
               members.integer("partition", {0, std::numeric_limits<PartitionIndex>::max()}));
  BATON_ASSIGN(record.timestamp, members.integer("timestamp", {.least = kNoTimestamp}));
  BATON_ASSIGN(record.key, members.bytes("key"));
  BATON_ASSIGN(record.value, members.bytes("value"));
  BATON_ASSIGN(const auto headers, members.array("headers"));
  for (const Input& each : headers) {
    BATON_ASSIGN(GivenHeader header, within("header", record.headers.size() + 1, read_header(each)));
    record.headers.push_back(std::move(header));
  }
  return record;
}

}  // namespace baton::json
