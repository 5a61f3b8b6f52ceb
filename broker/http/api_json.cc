#include "broker/http/api_json.h"

#include "broker/http/refusals.h"
#include "broker/metadata/model.h"
#include "broker/monitor/error_counter.h"

namespace baton::broker::http_door {

Result<json::Input> parse_body(const Request& request) {
  return request.body.empty() ? json::Input::object() : json::parse(request.body);
}

Response json_response(const json::Output& body) {
  return {HttpStatus::kOk, json::one_line(body) + "\n", kJsonType};
}

Response response_of_parts(std::string_view noun, Each<json::Output> parts) {
  json::Output body;
  json::Output listed = json::Output::array();
  HttpStatus status = HttpStatus::kOk;
  for (Result<json::Output>& part : parts) {
    if (part) {
      listed.push_back(std::move(*part));
      continue;
    }
    count_error(Endpoint::kHttpDoor, part.error().code);
    listed.push_back({{"error", error_json(part.error())}});
    if (status != HttpStatus::kOk) continue;
    status = refusal_for(part.error()).status;
    body["error"] = error_json(json::within(noun, listed.size(), part).error());
  }
  body[fmt::format("{}s", noun)] = std::move(listed);
  Response response = json_response(body);
  response.status = status;
  return response;
}

Status for_each_placed(const TopicPartition& where, std::string_view batches,
                       const std::function<bool(const PlacedRecord&)>& visit) {
  BatchSplitter splitter(batches);
  while (const std::optional<BatchView> batch = splitter.next()) {
    if (batch->is_control()) continue;
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    while (const RecordView* record = records.next()) {
      PlacedRecord placed{where.topic,       where.partition,         record->offset,
                          record->timestamp, batch->timestamp_type(), record->key,
                          record->value};
      std::ranges::copy(record->headers, std::back_inserter(placed.headers));
      if (!visit(placed)) return {};
    }
    BATON_TRY(records.status());
  }
  return splitter.status();
}

}  // namespace baton::broker::http_door
