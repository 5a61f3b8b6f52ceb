#include "base/base64.h"
#include "base/text.h"
#include "baton/v1/search.pb.h"
#include "broker/api/records_api.h"
#include "broker/http/api_json.h"
#include "broker/http/api_pages.h"
#include "broker/http/metering.h"

namespace baton::broker::http_door {
namespace {

Status read_bound(const json::Input* given, v1::SearchBound& bound) {
  if (given == nullptr) return {};
  BATON_ASSIGN(const json::Members members, json::Members::of(*given, {"offset", "timestamp", "offsets"}));
  BATON_ASSIGN(const auto offset, members.integer("offset"));
  BATON_ASSIGN(const auto timestamp, members.integer("timestamp"));
  if (offset && timestamp) return fail(ErrorCode::kInvalidRequest, "give an offset or a timestamp, not both");
  if (offset) bound.set_offset(*offset);
  if (timestamp) bound.set_timestamp_ms(*timestamp);

  const json::Input* offsets = members.find("offsets");
  if (offsets == nullptr) return {};
  if (!offsets->is_object()) return fail(ErrorCode::kInvalidRequest, "'offsets' must be an object");
  for (const auto& [name, value] : offsets->items()) {
    BATON_ASSIGN(const auto partition,
                 json::integer_of(parse_integer(name).value_or(-1), "partition", kPartitionRange));
    BATON_ASSIGN((*bound.mutable_offsets())[static_cast<PartitionIndex>(partition)],
                 json::integer_of(value, name, {}));
  }
  return {};
}

Status read_conditions(const json::Members& members, v1::SearchRecordsRequest& request) {
  BATON_ASSIGN(const auto key, members.bytes("key"));
  if (key) request.set_key(*key);
  BATON_ASSIGN(const auto text, members.bytes("contains"));
  request.set_contains(text.value_or(""));
  BATON_ASSIGN(const auto headers, members.array("headers"));
  for (const json::Input& each : headers) {
    BATON_ASSIGN(const json::GivenHeader header,
                 json::within("header", request.headers_size() + 1, json::read_header(each)));
    request.add_headers()->set_name(header.name);
    if (header.value) request.mutable_headers()->rbegin()->set_value(*header.value);
  }
  BATON_ASSIGN(const auto partitions, members.array("partitions"));
  for (const json::Input& each : partitions) {
    BATON_ASSIGN(const std::int64_t partition, json::integer_of(each, "partition", kPartitionRange));
    request.add_partitions(static_cast<PartitionIndex>(partition));
  }
  BATON_TRY(read_bound(members.find("from"), *request.mutable_from()));
  return read_bound(members.find("to"), *request.mutable_to());
}

Result<v1::SearchRecordsRequest> read_search(const Visit& visit) {
  BATON_ASSIGN(const json::Input body, parse_body(visit.request));
  BATON_ASSIGN(const json::Members members,
               json::Members::of(body, {"key", "headers", "contains", "partitions", "from", "to",
                                        "newest_first", "limit", "max_value_bytes", "cursor"}));
  v1::SearchRecordsRequest request;
  request.set_topic(visit.name);
  BATON_TRY(read_conditions(members, request));
  BATON_ASSIGN(const bool newest_first, members.flag("newest_first"));
  request.set_newest_first(newest_first);
  BATON_ASSIGN(const auto limit, members.integer("limit", kPageLimit));
  request.set_limit(static_cast<std::int32_t>(limit.value_or(0)));
  BATON_ASSIGN(const auto most,
               members.integer("max_value_bytes", {1, std::numeric_limits<std::int32_t>::max()}));
  request.set_max_value_bytes(static_cast<std::int32_t>(most.value_or(0)));
  BATON_ASSIGN(const auto cursor, members.text("cursor"));
  if (!cursor) return request;
  const std::optional<std::string> encoded = from_base64(*cursor);
  if (encoded && request.mutable_cursor()->ParseFromString(*encoded)) return request;
  return fail(ErrorCode::kInvalidRequest, "the cursor is not that of a search");
}

json::Output found_json(std::string_view topic, const v1::FoundRecord& found) {
  PlacedRecord record{topic, found.partition(), found.offset(), found.timestamp_ms(),
                      found.has_append_time() ? TimestampType::kLogAppendTime : TimestampType::kCreateTime};
  if (found.has_key()) record.key = found.key();
  if (found.has_value()) record.value = found.value();
  for (const auto& header : found.headers())
    record.headers.push_back(
        {header.name(), header.has_value() ? NullableBytes(header.value()) : std::nullopt});
  json::Output shown = json::record_json(record);
  // A record with this member cannot be published again, and so lose the rest of its value unseen.
  if (found.has_value_bytes()) shown["value_bytes"] = found.value_bytes();
  return shown;
}

Result<Response> search_response(std::string_view topic, const Result<v1::SearchRecordsResponse>& page) {
  BATON_TRY(page);
  json::Output records = json::Output::array();
  for (const v1::FoundRecord& found : page->records()) records.push_back(found_json(topic, found));
  return json_response(
      {{"records", std::move(records)},
       {"cursor", page->has_cursor() ? json::Output(to_base64(page->cursor().SerializeAsString())) : nullptr},
       {"searched_offsets", page->searched_offsets()},
       {"total_offsets", page->total_offsets()},
       {"notes", std::vector(page->notes().begin(), page->notes().end())}});
}

}  // namespace

void search_records(const Visit& visit, Reply done) {
  Result<v1::SearchRecordsRequest> request = read_search(visit);
  if (!request) return done(std::unexpected(request.error()));
  visit.api.records().search(
      std::move(*request), [visit = visit.shared_from_this(), began = steady_now(),
                            done = std::move(done)](Result<v1::SearchRecordsResponse> page) mutable {
        visit->client.loop->post([visit, began, page = std::move(page), done = std::move(done)]() mutable {
          // It has kept another thread busy until now.
          charge_time_since(*visit, began);
          done(search_response(visit->name, page));
        });
      });
}

}  // namespace baton::broker::http_door
