#include "broker/settings/security_settings.h"

#include <algorithm>
#include <cstdlib>

#include "base/host_kind.h"
#include "base/text.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
constexpr std::size_t kLeastSecretBytes = 16;

Status check_exposure(std::string_view door, const std::vector<Listener>& listeners,
                      const SecuritySettings& security) {
  if (security.authentication || security.allow_remote_unauthenticated) return {};
  for (const Listener& listener : listeners) {
    const bool wants_certificates = security.client_auth == ClientAuth::kRequired && listener.has_tls;
    if (wants_certificates || is_loopback(listener.listen.host)) continue;
    return fail(
        kInvalid,
        "{}.listen has {}, where anybody on the network could do anything; set authentication.enable, or "
        "for a network that you trust, allow.remote.unauthenticated=true",
        door, listener.listen.to_string());
  }
  return {};
}

// Null if all of etcd is on this machine.
const std::string* find_remote_etcd(const NodeSettings& settings) {
  for (const std::string& endpoint : settings.cluster.etcd_endpoints) {
    if (!is_loopback(parse_host_port(endpoint).value_or(HostPort{}).host)) return &endpoint;
  }
  return nullptr;
}

Result<std::string> read_secret(std::string_view setting, const std::string& file, const char* variable,
                                bool is_needed, std::string_view needed_by = "authentication.enable") {
  const char* given = std::getenv(variable);
  const bool is_in_environment = given != nullptr && *given != '\0';
  if (!is_needed) {
    if (file.empty() && !is_in_environment) return "";
    return fail(kInvalid, "{} has no effect without {}", file.empty() ? variable : setting, needed_by);
  }
  if (file.empty() != is_in_environment) {
    return fail(kInvalid, "{} needs either {} or the variable {}", needed_by, setting, variable);
  }
  if (!is_in_environment) return read_password_file(file);
  if (const Status valid = check_password(given); !valid)
    return fail(kInvalid, "{}: {}", variable, valid.error().message);
  return given;
}

Status check_identity(const NodeSettings& settings) {
  const SecuritySettings& security = settings.security;
  if (security.authentication && !std::ranges::all_of(settings.grpc_listeners, &Listener::has_tls))
    return fail(kInvalid,
                "authentication.enable rules out grpc.plaintext.listeners: passwords travel only over TLS");
  if (!security.authentication && security.identity.is_used()) {
    return fail(
        kInvalid,
        "super.users, ssl.principal.mapping.rules and sasl.oauthbearer.jwks.endpoint.url have no effect "
        "without authentication.enable");
  }
  if (!security.identity.mapping.is_empty() && security.client_auth == ClientAuth::kNone)
    return fail(kInvalid,
                "ssl.principal.mapping.rules needs ssl.client.auth, to ask clients for certificates");
  return check_tokens(security.identity.tokens);
}

}  // namespace

Status check_security(const NodeSettings& settings) {
  const SecuritySettings& security = settings.security;
  if (security.authentication && !security.has_tls()) {
    return fail(kInvalid,
                "authentication.enable needs ssl.certificate.location: passwords travel only over TLS");
  }
  if (!security.has_tls() &&
      (!security.tls_paths.authority.empty() || security.client_auth != ClientAuth::kNone)) {
    return fail(kInvalid,
                "ssl.ca.location and ssl.client.auth have no effect without ssl.certificate.location");
  }
  if (security.client_auth != ClientAuth::kNone && security.tls_paths.authority.empty()) {
    return fail(kInvalid,
                "ssl.client.auth needs ssl.ca.location, to check the clients' certificates against");
  }
  if (security.etcd_tls_paths.authority.empty() && !security.etcd_tls_paths.certificate.empty()) {
    return fail(kInvalid, "etcd.ssl.certificate.location needs etcd.ssl.ca.location");
  }
  if (!security.etcd_user.empty() && security.etcd_tls_paths.authority.empty() &&
      find_remote_etcd(settings) != nullptr)
    return fail(kInvalid, "etcd.user needs etcd.ssl.ca.location: passwords travel only over TLS");
  BATON_TRY(check_identity(settings));
  if (!security.allow_remote_unauthenticated) BATON_TRY(check_etcd_is_closed(settings));
  BATON_TRY(check_exposure("grpc", settings.grpc_listeners, security));
  BATON_TRY(check_exposure("kafka", settings.kafka_listeners, security));
  return check_exposure("http", settings.http.listeners, security);
}

Status check_etcd_is_closed(const NodeSettings& settings) {
  const SecuritySettings& security = settings.security;
  const std::string* const remote = find_remote_etcd(settings);
  const bool logs_in = !security.etcd_user.empty() || !security.etcd_tls_paths.certificate.empty();
  if (!security.authentication || remote == nullptr || logs_in) return {};
  return fail(kInvalid,
              "authentication.enable is set, but the etcd at {}, which stores the users, is open to anybody; "
              "secure it "
              "and set etcd.ssl.certificate.location or etcd.user (only allow.remote.unauthenticated lets a "
              "node start so)",
              printable(*remote));
}

Status load_secrets(NodeSettings& settings) {
  SecuritySettings& security = settings.security;
  security.tls = std::make_shared<TlsSource>(security.tls_paths);
  security.etcd_tls = std::make_shared<TlsSource>(security.etcd_tls_paths);
  for (const auto& source : security.tls_sources()) BATON_TRY(source->load());
  BATON_ASSIGN(security.etcd_password,
               read_secret("etcd.password.file", security.etcd_password_file, kEtcdPasswordVariable,
                           !security.etcd_user.empty(), "etcd.user"));
  BATON_ASSIGN(security.admin_password, read_secret("admin.password.file", security.admin_password_file,
                                                    kAdminPasswordVariable, security.authentication));
  if (security.authentication && !settings.cluster.is_clustered()) return {};
  BATON_ASSIGN(security.cluster_secret, read_secret("cluster.secret.file", security.cluster_secret_file,
                                                    kClusterSecretVariable, security.authentication));
  const char* const alternate = std::getenv(kAlternateSecretVariable);
  if (!security.alternate_secret_file.empty() || (alternate != nullptr && *alternate != '\0')) {
    BATON_ASSIGN(security.alternate_secret,
                 read_secret("cluster.alternate.secret.file", security.alternate_secret_file,
                             kAlternateSecretVariable, security.authentication));
  }
  const auto is_short = [](const std::string& secret) {
    return !secret.empty() && secret.size() < kLeastSecretBytes;
  };
  if (!is_short(security.cluster_secret) && !is_short(security.alternate_secret)) return {};
  return fail(kInvalid, "the cluster's secret needs at least {} bytes; `openssl rand -hex 32` makes one",
              kLeastSecretBytes);
}

}  // namespace baton::broker
