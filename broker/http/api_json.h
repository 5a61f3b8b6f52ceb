#pragma once

#include <functional>
#include <vector>

#include "broker/http/message.h"
#include "proto/json/records.h"

// What the routes of the API have in common.
namespace baton::broker::http_door {

// Proxies give up on a response after a minute or so.
inline constexpr json::IntegerRange kWaitMs{0, 30'000};
inline constexpr json::IntegerRange kPageLimit{1, 10'000};
inline constexpr json::IntegerRange kPartitionRange{0, std::numeric_limits<PartitionIndex>::max()};

// An empty body is an empty object.
Result<json::Input> parse_body(const Request& request);

Response json_response(const json::Output& body);

// For a request whose parts succeed or fail each by itself, as in {"records": [...]} for the noun "record".
// If one has failed, the response has the status and the error of the first that did.
Response response_of_parts(std::string_view noun, Each<json::Output> parts);

// Calls `visit` for each record in `batches`, until it returns false.
Status for_each_placed(const TopicPartition& where, std::string_view batches,
                       const std::function<bool(const PlacedRecord&)>& visit);

}  // namespace baton::broker::http_door
