#pragma once

#include <map>

#include "base/clock.h"
#include "broker/mirrors/source_socket.h"
#include "proto/kafka/codec.h"

namespace baton::broker {

// Kafka's protocol with one broker of a mirror's source, a request at a time. It connects and logs in when it
// is first needed, and again after a failure. Every call blocks. A failure names the broker, and never a
// secret.
class SourceConnection {
 public:
  // `source` must outlive it.
  SourceConnection(HostPort broker, const MirrorSource& source, std::stop_token stop)
      : broker_(std::move(broker)), source_(source), stop_(std::move(stop)) {}

  // In the latest version that both sides have, up to `most`.
  template <typename Request>
  Result<typename Request::Response> ask(const Request& request,
                                         kafka::Version most = Request::kApi.max_version) {
    // A broker closes connections that are idle, or whose log-in is old.
    if (socket_) {
      if (auto response = call(request, most)) return response;
    }
    const Status opened = open();
    auto response = opened ? call(request, most) : std::unexpected(opened.error());
    if (!response) return give_up(response.error());
    return response;
  }

  // Rises with each new connection. 0 while there is none.
  std::uint64_t number() const { return socket_ ? opened_count_ : 0; }

 private:
  template <typename Request>
  Result<typename Request::Response> call(const Request& request, kafka::Version most) {
    BATON_ASSIGN(const kafka::Version version, choose_version(Request::kApi, most));
    std::string frame = begin_frame(Request::kApi, version);
    kafka::encode(request, version, frame);
    BATON_ASSIGN(frame, socket_->exchange(frame));
    BATON_ASSIGN(const std::string_view body, body_of(frame, Request::kApi, version));
    return kafka::decode<typename Request::Response>(body, version);
  }

  // For a while after a log-in has been refused, it gives that refusal without asking again.
  Status open();
  Status connect();
  Status log_in();
  Result<std::string> send_sasl(std::string message);
  Status log_in_by_scram();
  std::unexpected<Failure> give_up(const Failure& cause);
  Result<kafka::Version> choose_version(const kafka::Api& api, kafka::Version most) const;
  std::string begin_frame(const kafka::Api& api, kafka::Version version);
  Result<std::string_view> body_of(std::string_view frame, const kafka::Api& api,
                                   kafka::Version version) const;

  const HostPort broker_;
  const MirrorSource& source_;
  const std::stop_token stop_;
  std::unique_ptr<SourceSocket> socket_;
  std::map<kafka::ApiKey, kafka::Version> latest_versions_;
  std::uint64_t opened_count_ = 0;
  std::int32_t correlation_id_ = 0;
  Status refusal_;
  Instant refused_until_{};
};

// An error code of the source's. `deed` is as in "list its groups".
Status check_source_code(ErrorCode code, std::string_view deed);

}  // namespace baton::broker
