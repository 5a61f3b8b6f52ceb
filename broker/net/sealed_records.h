#pragma once

#include <string>

#include "broker/net/transfer.h"

struct bio_st;

namespace baton::broker::net {

// The encrypted records that a TLS session has made and not yet sent. OpenSSL would give each record a system
// call and a packet of its own.
class SealedRecords {
 public:
  explicit SealedRecords(int descriptor) : descriptor_(descriptor) {}

  // Makes an output for OpenSSL that always has room. The caller owns it, and it must not outlive this.
  bio_st* make_output();
  void expect(std::size_t plain_bytes);

  // Sends what the socket has room for.
  std::error_code send(bool more_follows);
  bool empty() const { return bytes_.empty(); }

 private:
  const int descriptor_;
  std::string bytes_;
  std::size_t sent_ = 0;
};

}  // namespace baton::broker::net
