#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "base/server/budget.h"
#include "broker/kafka/call.h"
#include "broker/net/server.h"

namespace baton::broker::kafka_door {

// A connection's unsent responses. Small ones share a system call, and file slices go out by sendfile unless
// there is TLS.
class Outbox {
 public:
  // What it holds in memory counts against `memory`.
  explicit Outbox(std::shared_ptr<Budget> memory) : claim_(memory), sockets_claim_(std::move(memory)) {}

  // Queues one frame, behind its size.
  void add(std::string_view header, Answer body);

  // Sends until nothing is left, `socket` fails, or the loop's other connections are due a turn. Being full
  // counts as failing with EAGAIN.
  std::error_code send(net::Socket& socket);

  std::size_t unsent_bytes() const { return unsent_bytes_; }
  // Slices of files take none, except for the part that TLS is sending.
  bool holds_much_memory() const;

 private:
  // Either bytes or a slice.
  struct Piece {
    std::size_t size() const { return bytes.size() + slice.size; }

    std::string bytes;
    storage::FileSlice slice;
  };

  void copy(std::string_view bytes);
  void adopt(storage::ReadResult records);
  std::error_code send_from_first_piece(net::Socket& socket);

  std::deque<Piece> pieces_;
  std::size_t sent_of_first_ = 0;
  std::size_t unsent_bytes_ = 0;
  Claim claim_;
  Claim sockets_claim_;  // For what TLS has encrypted and not yet sent.
};

}  // namespace baton::broker::kafka_door
