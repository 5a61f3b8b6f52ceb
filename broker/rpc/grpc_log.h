#pragma once

namespace baton::broker {

// Sends what gRPC and Protobuf would print on standard error to the debug log. Call it before using either,
// from any thread and as often as is convenient.
void capture_grpc_log();

}  // namespace baton::broker
