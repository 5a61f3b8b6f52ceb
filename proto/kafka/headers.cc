#include "proto/kafka/headers.h"

#include <utility>

#include "proto/bytes.h"

namespace baton::kafka {
namespace {

// A client must be able to read the ApiVersions response before it knows the broker's versions.
bool response_has_tags(const Api& api, Version version) {
  return api.is_flexible(version) && api.key != ApiKey::kApiVersions;
}

void skip_tags(ByteReader& input) {
  for (std::uint32_t left = input.unsigned_varint(); left > 0 && input.ok(); --left) {
    input.unsigned_varint();
    input.raw(input.unsigned_varint());
  }
}

}  // namespace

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
    skip_tags(input);
  }
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "the request header's tagged fields are malformed or cut short");
  }
  return RequestFrame{std::move(header), input.rest()};
}

void encode_request_header(const RequestHeader& header, std::string& out) {
  ByteWriter output(out);
  output.int16(std::to_underlying(header.api_key));
  output.int16(header.api_version);
  output.int32(header.correlation_id);
  output.nullable_string(header.client_id);
  const Api* api = find_api(header.api_key);
  if (api != nullptr && api->is_flexible(header.api_version)) output.unsigned_varint(0);
}

Result<ResponseFrame> decode_response_header(std::string_view frame, const Api& api, Version version) {
  ByteReader input(frame);
  const std::int32_t correlation_id = input.int32();
  if (response_has_tags(api, version)) skip_tags(input);
  if (!input.ok()) {
    return fail(ErrorCode::kInvalidRequest, "the {} response's header is malformed or cut short", api.name);
  }
  return ResponseFrame{correlation_id, input.rest()};
}

void encode_response_header(std::int32_t correlation_id, const Api& api, Version version, std::string& out) {
  ByteWriter output(out);
  output.int32(correlation_id);
  if (response_has_tags(api, version)) output.unsigned_varint(0);
}

}  // namespace baton::kafka
