#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proto/kafka/client_headers.h"
#include "proto/kafka/codec.h"
#include "proto/kafka/headers.h"
#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/descriptor.h"

struct ssl_st;

namespace baton::test {

// The latest, except where that has ids in place of topics' names, which most tests do not care about.
constexpr kafka::Version usual_version(const kafka::Api& api) {
  using enum kafka::ApiKey;
  if (api.key == kAddPartitionsToTxn) return 3;  // The later ones are for brokers.
  const bool has_ids = api.key == kProduce || api.key == kOffsetCommit || api.key == kOffsetFetch ||
                       api.key == kTxnOffsetCommit;
  return static_cast<kafka::Version>(api.max_version - (has_ids ? 1 : 0));
}

// One blocking connection to a Kafka listener at localhost or an IPv4 address, with no logic of its own. A
// call that waits for longer than kPatience throws.
class RawClient {
 public:
  explicit RawClient(const std::string& address);

  // Call it first. It shows `own` unless that is empty, and trusts any broker.
  void start_tls(const Authority::Issued& own = {});

  // The request with its size and header, for send_bytes(). Requests are numbered from 0.
  template <typename Request>
  std::string frame(const Request& request, kafka::Version version = usual_version(Request::kApi)) {
    std::string body;
    kafka::encode(request, version, body);
    return frame_body(Request::kApi.key, version, body);
  }
  std::string frame_body(kafka::ApiKey key, kafka::Version version, std::string_view body);

  // Returns false if the broker has closed the connection.
  bool send_bytes(std::string_view bytes);

  template <typename Request>
  void send(const Request& request, kafka::Version version = usual_version(Request::kApi)) {
    REQUIRE(send_bytes(frame(request, version)));
  }

  // The next response, which must be to a request of this type and version.
  template <typename Request>
  typename Request::Response receive(kafka::Version version = usual_version(Request::kApi)) {
    const std::optional<std::string> bytes = receive_frame();
    if (!bytes) FAIL("the broker closed the connection");
    const kafka::ResponseFrame response = ok(kafka::decode_response_header(*bytes, Request::kApi, version));
    last_answered_ = response.correlation_id;
    return ok(kafka::decode<typename Request::Response>(response.body, version));
  }

  template <typename Request>
  typename Request::Response call(const Request& request,
                                  kafka::Version version = usual_version(Request::kApi)) {
    send(request, version);
    auto response = receive<Request>(version);
    REQUIRE(last_answered_ == requests_ - 1);
    return response;
  }

  // Without its size. None once the broker has closed the connection.
  std::optional<std::string> receive_frame();
  // Fills `bytes`. Returns false if the broker closes the connection first.
  bool receive_exactly(std::string& bytes);
  // The number of the request that the latest receive() had the response to.
  std::int32_t last_answered() const { return last_answered_; }

  void stop_sending();
  // As the broker's log names it.
  std::string own_address() const;

 private:
  Descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  std::int32_t requests_ = 0;
  std::int32_t last_answered_ = -1;
};

// As the size before a frame.
std::string size_field(std::int32_t size);

}  // namespace baton::test
