#pragma once

#include <memory>

#include "broker/settings/security_settings.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace baton::broker::grpc_door {

// With TLS, each new connection gets the latest certificates. Keep the result for as long as its server.
std::shared_ptr<grpc::ServerCredentials> tls_credentials_of(const SecuritySettings& security);

}  // namespace baton::broker::grpc_door
