#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// What the options of every client have in common. Each options struct has these members:
//
// - brokers (bootstrap.servers): some of the cluster's nodes, as HOST:PORT. One that answers is enough.
// - client_id (client.id): a name for people to know the client by.
// - request_timeout (request.timeout.ms): how long to wait for one answer before trying again.
// - log: where the client's messages go.
// - security: TLS, and who the client is.
//
// and set(name, value), which takes Kafka's property names. It throws kInvalidConfig for an unknown name or a
// bad value, and names the nearest valid one.
namespace baton {

inline constexpr const char* kDefaultBroker = "localhost:7092";

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

// Receives one line, without a newline. It may be called on any thread, also on I/O threads that all clients
// share: it must be quick, and must not call the SDK. Without a hook, warnings and errors go to standard
// error.
using LogHook = std::function<void(LogLevel level, std::string_view message)>;

// Comments begin with the name that set() takes. Files are in PEM form, and are read when a client is made.
struct SecurityOptions {
  // security.protocol. If absent, TLS is used when any of the rest is set.
  std::optional<bool> tls{};
  // ssl.ca.location: who signs the brokers' certificates. If empty, the system's authorities.
  std::string ca_file{};
  // ssl.certificate.location, ssl.key.location: for brokers that ask clients for a certificate.
  std::string certificate_file{};
  std::string key_file{};
  // sasl.username, sasl.password. They are only ever sent over TLS.
  std::string user{};
  std::string password{};
  // In place of a user, one of these gives an OAuth token, which is also only sent over TLS. It is asked for
  // each call, so it can be renewed while the client runs.
  //
  // sasl.oauthbearer.token.endpoint.url, as file:PATH. Replace the file by renaming another over it.
  std::string token_file{};
  // It runs on I/O threads, as a LogHook does, so it should return a token that it has at hand.
  std::function<std::string()> token{};
};

}  // namespace baton
