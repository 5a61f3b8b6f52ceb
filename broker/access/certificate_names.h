#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "broker/settings/principal_mapping.h"

namespace baton::broker {

// The users whom clients' certificates name. Thread-safe.
class CertificateNames {
 public:
  // `mapping` must outlive it.
  explicit CertificateNames(const PrincipalMapping& mapping) : mapping_(mapping) {}

  // `certificate` is in PEM form, and TLS has verified it. Fails with kSaslAuthenticationFailed.
  Result<std::string> name_in(const std::string& certificate);

 private:
  const PrincipalMapping& mapping_;
  std::mutex mutex_;
  // By certificate, since parsing one is slow, and each gRPC call brings one.
  std::unordered_map<std::string, Result<std::string>> known_;
};

}  // namespace baton::broker
