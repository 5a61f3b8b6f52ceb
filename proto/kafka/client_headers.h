#pragma once

#include <utility>

#include "proto/bytes.h"
#include "proto/kafka/headers.h"

// A client's side of headers.h.
namespace baton::kafka {

struct ResponseFrame {
  std::int32_t correlation_id = 0;
  // Borrowed from the frame.
  std::string_view body;
};

// Appends to `out`. An unknown API gets a header without tags.
inline void encode_request_header(const RequestHeader& header, std::string& out) {
  ByteWriter output(out);
  output.int16(std::to_underlying(header.api_key));
  output.int16(header.api_version);
  output.int32(header.correlation_id);
  output.nullable_string(header.client_id);
  const Api* api = find_api(header.api_key);
  if (api != nullptr && api->is_flexible(header.api_version)) output.unsigned_varint(0);
}

// `api` and `version` are those of the request.
inline Result<ResponseFrame> decode_response_header(std::string_view frame, const Api& api, Version version) {
  ByteReader input(frame);
  const std::int32_t correlation_id = input.int32();
  const bool has_tag_count = api.is_flexible(version) && api.key != ApiKey::kApiVersions;
  for (std::uint32_t tags = has_tag_count ? input.unsigned_varint() : 0; tags > 0 && input.ok(); --tags) {
    input.unsigned_varint();
    input.raw(input.unsigned_varint());
  }
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "the {} response's header is malformed or cut short", api.name);
  }
  return ResponseFrame{correlation_id, input.rest()};
}

}  // namespace baton::kafka
