#include "broker/http/refusals.h"

#include "base/text.h"
#include "broker/metadata/model.h"
#include "broker/monitor/error_counter.h"
#include "proto/json/records.h"

namespace baton::broker::http_door {
namespace {

HttpStatus status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kSaslAuthenticationFailed:
      return HttpStatus::kUnauthorized;
    case ErrorCode::kTopicAuthorizationFailed:
    case ErrorCode::kGroupAuthorizationFailed:
    case ErrorCode::kClusterAuthorizationFailed:
      return HttpStatus::kForbidden;
    case ErrorCode::kUnknownTopicOrPartition:
    case ErrorCode::kUnknownTopicId:
    case ErrorCode::kGroupIdNotFound:
      return HttpStatus::kNotFound;
    case ErrorCode::kOffsetOutOfRange:
    case ErrorCode::kInvalidRecordState:
      return HttpStatus::kConflict;
    case ErrorCode::kMessageTooLarge:
      return HttpStatus::kContentTooLarge;
    case ErrorCode::kDuplicateSequenceNumber:
      return HttpStatus::kUnprocessable;
    case ErrorCode::kUnknownServerError:
    case ErrorCode::kCorruptMessage:
      return HttpStatus::kInternalError;
    default:
      return is_retriable(code) ? HttpStatus::kUnavailable : HttpStatus::kBadRequest;
  }
}

}  // namespace

Refusal refusal_for(Failure failure) { return {status_for(failure.code), std::move(failure)}; }

json::Output error_json(const Failure& failure) {
  return {{"code", error_name(failure.code)}, {"message", printable(failure.message)}};
}

Response response_for(const Request& request, const Refusal& refusal) {
  Response response{refusal.status, printable(refusal.failure.message) + "\n"};
  if (request.path.starts_with("/v1/")) {
    count_error(Endpoint::kHttpDoor, refusal.failure.code);
    response = {refusal.status, json::one_line({{"error", error_json(refusal.failure)}}) + "\n", kJsonType};
  }
  if (refusal.status == HttpStatus::kUnauthorized)
    response.headers["WWW-Authenticate"] = R"(Basic realm="Baton", charset="UTF-8")";
  return response;
}

}  // namespace baton::broker::http_door
