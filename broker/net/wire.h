#pragma once

#include <memory>

#include "broker/net/server.h"

struct ssl_ctx_st;

namespace baton::broker::net {

// Moves bytes over a non-blocking descriptor that outlives it. Socket has the contracts.
class Wire {
 public:
  static std::unique_ptr<Wire> plain(int descriptor);
  virtual ~Wire() = default;

  virtual Transfer receive(std::span<char> room) = 0;
  virtual Transfer send(std::string_view bytes, bool more_follows) = 0;
  virtual Transfer send_file(int file, std::uint64_t position, std::size_t size) = 0;

  virtual bool is_in_handshake() const { return false; }
  // Whether receive() has bytes that the descriptor no longer shows; and whether it must write to go on.
  virtual bool holds_input() const { return false; }
  virtual bool must_write_to_receive() const { return false; }
};

// The node's certificate and its demands on clients. It takes TLS 1.2 and 1.3. Thread-safe.
class TlsAcceptor {
 public:
  static Result<TlsAcceptor> create(const SecuritySettings& security);

  // The handshake happens within receive().
  std::unique_ptr<Wire> accept(int descriptor) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace baton::broker::net
