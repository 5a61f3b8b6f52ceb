#include "broker/rpc/grpc_log.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

#include <mutex>

#include "base/server/log.h"

namespace baton::broker {
namespace {

// Its reports repeat what clients and our own errors already say, except the one before it aborts and
// those about TLS.
void log_from_grpc(gpr_log_func_args* entry) {
  const std::string_view message = entry->message;
  if (message.starts_with("assertion failed")) return log::error("gRPC: {}", message);
  if (message.starts_with("Handshake failed") || message.contains("is not in peer certificate")) {
    return log::refusal(fmt::format("a TLS handshake for gRPC failed: {}", message));
  }
  log::debug("gRPC: {}", message);
}

void log_from_protobuf(google::protobuf::LogLevel /*level*/, const char* /*file*/, int /*line*/,
                       const std::string& message) {
  log::debug("Protobuf: {}", message);
}

}  // namespace

void capture_grpc_log() {
  static std::once_flag captured;
  std::call_once(captured, [] {
    gpr_set_log_function(log_from_grpc);
    google::protobuf::SetLogHandler(log_from_protobuf);
  });
}

}  // namespace baton::broker
