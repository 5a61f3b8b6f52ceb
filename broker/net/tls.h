#pragma once

#include <memory>

#include "base/result.h"
#include "broker/net/sealed_records.h"
#include "broker/settings/security_settings.h"

struct ssl_ctx_st;
struct ssl_st;

namespace baton::broker::net {

// The node's certificate and its demands on the other end. It takes TLS 1.2 and 1.3. Threads may share it.
using TlsContext = std::shared_ptr<ssl_ctx_st>;
Result<TlsContext> make_server_context(const TlsFiles& tls, ClientAuth client_auth);
// Without an authority, it trusts the system's.
Result<TlsContext> make_client_context(const TlsFiles& tls);

struct TlsRole {
  TlsContext context;         // Null for plain text.
  std::string server_name{};  // On a client: the host that the server's certificate must name.
};

// TLS over a non-blocking descriptor that outlives it. The handshake happens within receive(). Socket has the
// contracts.
class TlsSession {
 public:
  // The most that has left the descriptor and cannot be received yet: nearly a whole record.
  static constexpr std::size_t kMostHeldBytes = std::size_t{17} << 10;

  TlsSession(const TlsRole& role, int descriptor);
  ~TlsSession();

  Transfer receive(std::span<char> room);
  Transfer send(std::string_view bytes, bool more_follows);
  Transfer send_file(int file, std::uint64_t position, std::size_t size);

  std::size_t held_output_bytes() const { return sealed_.held_bytes(); }
  bool is_in_handshake() const;
  std::string client_certificate() const;
  // Whether receive() has bytes that the descriptor no longer shows; and whether it must write to go on.
  bool holds_input() const;
  bool must_write_to_receive() const;

 private:
  Transfer attempt(const auto& operation);
  Transfer finish_sending(bool more_follows);

  SealedRecords sealed_;
  // How much plain text `sealed_` carries. None of it counts as sent until all has gone.
  std::size_t sealed_plain_bytes_ = 0;
  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  std::error_code failure_;
  bool has_filled_room_ = false;
};

}  // namespace baton::broker::net
