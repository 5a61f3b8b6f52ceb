#pragma once

#include <grpcpp/security/credentials.h>

#include "proto/credentials.h"

namespace baton::broker {

// Plain text if `tls` holds nothing. Without an authority, the system's are trusted.
inline std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const TlsFiles& tls) {
  if (tls.authority.empty() && tls.certificate.empty()) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({tls.authority, tls.key, tls.certificate});
}

}  // namespace baton::broker
