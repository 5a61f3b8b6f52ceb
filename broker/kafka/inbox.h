#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "base/server/budget.h"

namespace baton::broker::kafka_door {

// One request without its size, in the buffer into which it was received.
struct Frame {
  std::shared_ptr<const void> buffer;
  std::string_view bytes;
};

// Cuts a connection's bytes into frames. Its buffers grow with the bytes that have arrived, not with the size
// that a frame claims, and between frames it holds none.
class Inbox {
 public:
  // The most that is read at once, except into a single larger frame.
  static constexpr std::size_t kMaxReadBytes = std::size_t{64} << 10;

  // Buffers count against `memory` for as long as the inbox or a frame holds them.
  Inbox(std::shared_ptr<Budget> memory, std::size_t max_frame_bytes);

  // Where to receive into; never empty. Follow it with add(), and then with next() until that has no frame.
  std::span<char> room();
  void add(std::size_t received_bytes);
  // Fails on a size that no request may have, naming the protocol if it is a well-known other one.
  Result<std::optional<Frame>> next();

  // How much of an unfinished frame has arrived.
  std::size_t partial_bytes() const { return end_ - begin_; }
  // How much more must arrive, at the least, before next() has a frame.
  std::size_t missing_bytes() const { return frame_bytes_ > 0 ? frame_bytes_ - partial_bytes() : 1; }
  bool is_in_large_frame() const { return frame_bytes_ > kMaxReadBytes; }

 private:
  struct Buffer;

  Result<std::size_t> check_size(std::string_view field) const;
  void move_to_new_buffer(std::size_t capacity);

  const std::shared_ptr<Budget> memory_;
  const std::size_t max_frame_bytes_;

  std::shared_ptr<Buffer> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  // These two include the size field. The first is 0 until that has arrived.
  std::size_t frame_bytes_ = 0;
  std::size_t previous_frame_bytes_ = 0;
  std::size_t previous_read_bytes_ = 0;
};

}  // namespace baton::broker::kafka_door
