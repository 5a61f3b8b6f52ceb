#pragma once

#include <nlohmann/json_fwd.hpp>

#include "broker/http/message.h"

// How a failure reaches an HTTP client.
namespace baton::broker::http_door {

// With the status that stands for its code.
Refusal refusal_for(Failure failure);

// As in {"code": "INVALID_REQUEST", "message": "..."}.
nlohmann::ordered_json error_json(const Failure& failure);

// JSON for the API, and otherwise a line of text.
Response response_for(const Request& request, const Refusal& refusal);

}  // namespace baton::broker::http_door
