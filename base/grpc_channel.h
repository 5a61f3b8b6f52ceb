#pragma once

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/byte_buffer.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/credentials.h"
#include "base/text.h"

// What every gRPC client here has in common. It is heavy, so include it only from source files.
namespace baton {

// Without an authority, the system's are trusted.
inline std::shared_ptr<grpc::ChannelCredentials> tls_credentials(const TlsFiles& tls) {
  return grpc::SslCredentials({tls.authority, tls.key, tls.certificate});
}

// Plain text if `tls` holds nothing.
inline std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const TlsFiles& tls) {
  if (tls.authority.empty() && tls.certificate.empty()) return grpc::InsecureChannelCredentials();
  return tls_credentials(tls);
}

// Goes straight to HOST:PORT, and leaves retries to the caller. It has a connection of its own, since a
// shared one would bring the back-off of earlier attempts along.
inline std::shared_ptr<grpc::Channel> direct_channel(
    const std::string& address, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
    grpc::ChannelArguments arguments) {
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

// How soon a channel notices that its peer is gone.
struct ChannelTimeouts {
  int connect_ms = 0;
  int ping_interval_ms = 0;
  int ping_answer_ms = 0;

  void add_to(grpc::ChannelArguments& arguments) const {
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, connect_ms);  // Misnamed by gRPC.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, ping_interval_ms);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, ping_answer_ms);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
};

// gRPC nests its causes, the innermost last.
inline std::string innermost_cause(std::string_view message) {
  const std::size_t last = message.rfind(": ");
  return printable(last == std::string_view::npos ? message : message.substr(last + 2));
}

inline grpc::ByteBuffer to_buffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

inline std::string to_bytes(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.DumpToSingleSlice(&slice).ok()) return {};
  return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
}

// On gRPC's own steady clock, which a change of the wall clock does not move.
inline gpr_timespec grpc_deadline(Instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::microseconds>(deadline - steady_now());
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_micros(left.count(), GPR_TIMESPAN));
}

}  // namespace baton
