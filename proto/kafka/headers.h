#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "proto/kafka/api.h"

// On the wire a message is a 32-bit size and then a frame of that size: a header and a body. The size is
// the caller's to read and write.
namespace baton::kafka {

struct RequestHeader {
  // From the wire it can be any number: see find_api().
  ApiKey api_key{};
  Version api_version = 0;
  std::int32_t correlation_id = 0;
  std::optional<std::string> client_id;
};

struct RequestFrame {
  RequestHeader header;
  // Borrowed from the frame. Meaningless if the API or its version is not one of kApis.
  std::string_view body;
};

// Succeeds for an unknown API or version too, so that the caller can name or answer it. Fails with
// kInvalidRequest on a malformed header.
Result<RequestFrame> decode_request_header(std::string_view frame);
// Appends to `out`. `api` and `version` are those of the request.
void encode_response_header(std::int32_t correlation_id, const Api& api, Version version, std::string& out);

}  // namespace baton::kafka
