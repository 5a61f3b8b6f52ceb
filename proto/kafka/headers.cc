#include "proto/kafka/headers.h"

#include <utility>

#include "proto/bytes.h"

namespace baton::kafka {

Result<RequestFrame> decode_request_header(std::string_view frame) {
  ByteReader input(frame);
  RequestHeader header;
  header.api_key = static_cast<ApiKey>(input.int16());
  header.api_version = input.int16();
  header.correlation_id = input.int32();
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "a request of {} bytes is too short for a header", frame.size());
  }
  header.client_id = input.nullable_string();
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "the request header's client id is malformed or cut short");
  }
  const Api* api = find_api(header.api_key);
  if (api != nullptr && api->supports(header.api_version) && api->is_flexible(header.api_version)) {
    for (std::uint32_t tags = input.unsigned_varint(); tags > 0 && input.ok(); --tags) {
      input.unsigned_varint();
      input.raw(input.unsigned_varint());
    }
  }
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "the request header's tagged fields are malformed or cut short");
  }
  return RequestFrame{std::move(header), input.rest()};
}

void encode_response_header(std::int32_t correlation_id, const Api& api, Version version, std::string& out) {
  ByteWriter output(out);
  output.int32(correlation_id);
  // A client must be able to read the ApiVersions response before it knows the broker's versions.
  if (api.is_flexible(version) && api.key != ApiKey::kApiVersions) output.unsigned_varint(0);
}

}  // namespace baton::kafka
