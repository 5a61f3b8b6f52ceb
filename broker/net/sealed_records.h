#pragma once

#include <string>

#include "broker/net/transfer.h"

struct bio_st;

namespace baton::broker::net {

// The encrypted records that a TLS session has made and not yet sent. OpenSSL would give each record a system
// call and a packet of its own.
class SealedRecords {
 public:
  // Only a peer that provokes alerts without reading them gets this far.
  static constexpr std::size_t kMaxBytes = std::size_t{256} << 10;

  explicit SealedRecords(int descriptor) : descriptor_(descriptor) {}

  // Makes an output for OpenSSL that never blocks. The caller owns it, and it must not outlive this.
  bio_st* make_output();
  void reserve_for(std::size_t plain_bytes);

  // Sends what the socket has room for. It fails for good once a record did not fit within kMaxBytes.
  std::error_code send(bool more_follows);
  bool empty() const { return bytes_.empty(); }
  std::size_t held_bytes() const { return bytes_.size(); }

 private:
  static int append(bio_st* output, const char* data, std::size_t size, std::size_t* written);

  const int descriptor_;
  std::string bytes_;
  std::size_t sent_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace baton::broker::net
