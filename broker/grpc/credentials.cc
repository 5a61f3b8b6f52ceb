#include "broker/grpc/credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <array>
#include <utility>

namespace baton::broker::grpc_door {
namespace {

// gRPC's C++ API can watch files, but would load a certificate whose key has yet to be replaced. Its C API
// asks at each handshake instead.
class RenewableCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewableCredentials(const SecuritySettings& security) : source_(security.tls) {
    constexpr std::array kDemands{GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
                                  GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY,
                                  GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY};
    credentials_ = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            kDemands.at(std::to_underlying(security.client_auth)), fetch, this));
  }

  ~RenewableCredentials() override { grpc_server_credentials_release(credentials_); }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  // gRPC makes one such call at a time.
  static grpc_ssl_certificate_config_reload_status fetch(void* context,
                                                         grpc_ssl_server_certificate_config** config) {
    RenewableCredentials& self = *static_cast<RenewableCredentials*>(context);
    const std::shared_ptr<const TlsFiles> latest = self.source_->current();
    if (std::exchange(self.in_use_, latest) == latest) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{latest->key.c_str(), latest->certificate.c_str()};
    // gRPC aborts without roots. With no authority it asks clients for no certificate, so any will do.
    const std::string& roots = latest->authority.empty() ? latest->certificate : latest->authority;
    *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const std::shared_ptr<const TlsSource> source_;
  std::shared_ptr<const TlsFiles> in_use_;
  grpc_server_credentials* credentials_ = nullptr;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> tls_credentials_of(const SecuritySettings& security) {
  return std::make_shared<RenewableCredentials>(security);
}

}  // namespace baton::broker::grpc_door
