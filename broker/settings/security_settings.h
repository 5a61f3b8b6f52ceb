#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/credentials.h"
#include "broker/settings/identity_settings.h"
#include "broker/settings/tls_source.h"

namespace baton::broker {

// The user whom a node's own settings define, and who may do everything but replicate.
inline constexpr std::string_view kAdminUser = "admin";

// These hold the secrets themselves, and so are no settings.
inline constexpr const char* kAdminPasswordVariable = "BATON_ADMIN_PASSWORD";
inline constexpr const char* kClusterSecretVariable = "BATON_CLUSTER_SECRET";
inline constexpr const char* kAlternateSecretVariable = "BATON_CLUSTER_ALTERNATE_SECRET";
inline constexpr const char* kEtcdPasswordVariable = "BATON_ETCD_PASSWORD";

enum class ClientAuth : std::uint8_t { kNone, kRequested, kRequired };

struct SecuritySettings {
  bool has_tls() const { return !tls_paths.certificate.empty(); }
  std::array<std::shared_ptr<TlsSource>, 2> tls_sources() const { return {tls, etcd_tls}; }

  TlsFiles tls_paths;
  TlsFiles etcd_tls_paths;
  ClientAuth client_auth = ClientAuth::kNone;
  bool authentication = false;
  bool allow_remote_unauthenticated = false;
  std::string etcd_user;
  std::string etcd_password_file;
  std::string admin_password_file;
  std::string cluster_secret_file;
  std::string alternate_secret_file;
  IdentitySettings identity;

  // For a connection's TLS handshake and log-in together.
  Millis log_in_timeout{10'000};
  // On each door.
  std::size_t max_connections = 100'000;
  std::size_t max_connections_per_ip = 10'000;

  // load_secrets() fills in the rest.
  std::shared_ptr<TlsSource> tls = std::make_shared<TlsSource>();
  std::shared_ptr<TlsSource> etcd_tls = std::make_shared<TlsSource>();
  std::string etcd_password;
  std::string admin_password;
  std::string cluster_secret;
  std::string alternate_secret;  // Usually empty.
};

struct NodeSettings;

// Fails with kInvalidConfig for settings that contradict each other, or open the node to all unasked.
Status check_security(const NodeSettings& settings);

// Fails if clients must log in, but anybody on the network could add a user to etcd.
Status check_etcd_is_closed(const NodeSettings& settings);

// Reads the files that the settings name, and the environment.
Status load_secrets(NodeSettings& settings);

}  // namespace baton::broker
