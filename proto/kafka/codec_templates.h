#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/kafka/codec.h"
#include "proto/kafka/decoder.h"
#include "proto/kafka/encoder.h"

// The definitions of codec.h's templates. Only messages.cc includes them, so that every message's code is
// compiled once.
namespace baton::kafka {

template <typename Message>
Result<Message> decode(std::string_view body, Version version) {
  const Api& api = Message::kApi;
  if (!api.supports(version)) {
    return fail(ErrorCode::kUnsupportedVersion, "{} version {} is not supported, only {} to {}", api.name,
                version, api.min_version, api.max_version);
  }
  Message message;
  Decoder decoder(body, api, version);
  decoder.read(message);
  BATON_TRY(decoder.status());
  return message;
}

template <typename Message>
std::vector<Gap> encode(const Message& message, Version version, std::string& out, ErrorMap errors) {
  BATON_CHECK(Message::kApi.supports(version));
  Encoder encoder(out, Message::kApi, version, errors);
  encoder.write(message);
  return std::move(encoder).gaps();
}

}  // namespace baton::kafka

// Compiles decode() and encode() for a request and its response.
#define BATON_DEFINE_CODEC(Request)                                                  \
  template Result<Request> decode(std::string_view, Version);                        \
  template Result<Request::Response> decode(std::string_view, Version);              \
  template std::vector<Gap> encode(const Request&, Version, std::string&, ErrorMap); \
  template std::vector<Gap> encode(const Request::Response&, Version, std::string&, ErrorMap)
