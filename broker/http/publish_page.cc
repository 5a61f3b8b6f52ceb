#include "broker/api/records_api.h"
#include "broker/http/api_json.h"
#include "broker/http/api_pages.h"

namespace baton::broker::http_door {
namespace {

constexpr std::size_t kMaxPublishedRecords = 100'000;
constexpr std::size_t kMaxIdempotencyKeyBytes = 255;

Result<std::vector<json::GivenRecord>> read_publication(const Request& request) {
  // An empty one is a variable that was not set, and its sender counts on a protection that it would not
  // have.
  if (const auto& key = request.idempotency_key;
      key && (key->empty() || key->size() > kMaxIdempotencyKeyBytes))
    return fail(ErrorCode::kInvalidRequest, "an Idempotency-Key has 1 to {} bytes", kMaxIdempotencyKeyBytes);
  BATON_ASSIGN(const json::Input body, parse_body(request));
  BATON_ASSIGN(const json::Members members, json::Members::of(body, {"records"}));
  BATON_ASSIGN(const auto listed, members.array("records", kMaxPublishedRecords));
  if (listed.empty()) return fail(ErrorCode::kInvalidRequest, "'records' must have at least one record");
  std::vector<json::GivenRecord> records;
  for (const json::Input& each : listed) {
    BATON_ASSIGN(json::GivenRecord record,
                 json::within("record", records.size() + 1, json::read_record(each)));
    records.push_back(std::move(record));
  }
  return records;
}

Result<json::Output> place_json(const Result<Stored>& stored) {
  BATON_TRY(stored);
  json::Output place;
  place["partition"] = stored->partition;
  place["offset"] = std::int64_t{stored->offset};
  return place;
}

}  // namespace

void publish_records(const Visit& visit, Reply done) {
  Result<std::vector<json::GivenRecord>> given = read_publication(visit.request);
  if (!given) return done(std::unexpected(given.error()));
  Publication publication{.topic = visit.name, .content = visit.request.body};
  if (visit.request.idempotency_key) publication.idempotency_key = *visit.request.idempotency_key;
  for (const json::GivenRecord& record : *given) {
    ProducedRecord& added = publication.records.emplace_back(ProducedRecord{.partition = record.partition,
                                                                            .timestamp = record.timestamp,
                                                                            .key = record.key,
                                                                            .value = record.value});
    for (const json::GivenHeader& header : record.headers)
      added.headers.push_back({header.name, header.value});
  }

  // It keeps the borrowed bytes alive.
  auto respond = [owner = visit.shared_from_this(), given = std::move(given),
                  done = std::move(done)](const Result<Each<Stored>>& outcomes) mutable {
    if (!outcomes) return done(std::unexpected(outcomes.error()));
    Each<json::Output> places;
    std::ranges::transform(*outcomes, std::back_inserter(places), place_json);
    done(response_of_parts("record", std::move(places)));
  };
  visit.api.records().publish(std::move(publication), visit.client.loop, std::move(respond));
}

}  // namespace baton::broker::http_door
