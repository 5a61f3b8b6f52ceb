#include "broker/kafka/inbox.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "proto/bytes.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::size_t kSizeFieldBytes = sizeof(std::int32_t);
constexpr std::size_t kMinReadBytes = 1024;
constexpr std::size_t kGrowthFactor = 4;
// A client that has sent a large frame gets room for a similar one at once, up to this size.
constexpr std::size_t kMaxTrustedBytes = std::size_t{8} << 20;

// Empty unless `opening` is how a client of another protocol begins.
std::string_view foreign_protocol(std::string_view opening) {
  constexpr std::array<std::string_view, 8> kHttpMethods{"GET ", "HEAD", "POST", "PUT ",
                                                         "DELE", "CONN", "OPTI", "PATC"};
  if (opening.starts_with("\x16\x03")) return "TLS";
  if (opening == "PRI ") return "HTTP/2, perhaps gRPC";
  if (std::ranges::find(kHttpMethods, opening) != kHttpMethods.end()) return "HTTP";
  return {};
}

}  // namespace

struct Inbox::Buffer {
  Buffer(std::shared_ptr<Budget> memory, std::size_t size)
      : bytes(std::make_unique_for_overwrite<char[]>(size)), capacity(size), claim(std::move(memory)) {
    claim.resize(size);
  }

  const std::unique_ptr<char[]> bytes;
  const std::size_t capacity;
  Claim claim;
};

Inbox::Inbox(std::shared_ptr<Budget> memory, std::size_t max_frame_bytes)
    : memory_(std::move(memory)), max_frame_bytes_(max_frame_bytes) {}

std::span<char> Inbox::room() {
  const std::size_t usual = std::clamp(2 * previous_read_bytes_, kMinReadBytes, kMaxReadBytes);
  const std::size_t earned =
      std::max(kGrowthFactor * partial_bytes(), std::min(2 * previous_frame_bytes_, kMaxTrustedBytes));
  // With the next frame's size too, so that it can go straight into a buffer of its own.
  const std::size_t capacity = std::max(usual, std::min(frame_bytes_ + kSizeFieldBytes, earned));

  const bool is_full = !buffer_ || end_ == buffer_->capacity;
  // If the frame has to move anyway, the sooner the cheaper.
  if (is_full || (begin_ + frame_bytes_ > buffer_->capacity && frame_bytes_ <= capacity)) {
    move_to_new_buffer(capacity);
  }
  return {buffer_->bytes.get() + end_, buffer_->capacity - end_};
}

void Inbox::add(std::size_t received_bytes) {
  end_ += received_bytes;
  previous_read_bytes_ = received_bytes;
}

Result<std::optional<Frame>> Inbox::next() {
  if (partial_bytes() == 0) buffer_.reset();
  if (partial_bytes() < kSizeFieldBytes) return std::nullopt;

  const std::string_view unread(buffer_->bytes.get() + begin_, partial_bytes());
  BATON_ASSIGN(const std::size_t size, check_size(unread.substr(0, kSizeFieldBytes)));
  frame_bytes_ = kSizeFieldBytes + size;
  if (unread.size() < frame_bytes_) return std::nullopt;

  begin_ += frame_bytes_;
  previous_frame_bytes_ = std::exchange(frame_bytes_, 0);
  return Frame{buffer_, unread.substr(kSizeFieldBytes, size)};
}

Result<std::size_t> Inbox::check_size(std::string_view field) const {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidRequest;
  const bool is_first = previous_frame_bytes_ == 0;
  if (const std::string_view protocol = is_first ? foreign_protocol(field) : ""; !protocol.empty()) {
    return fail(kInvalid, "the client speaks {}, but this port takes Kafka's protocol in plain text",
                protocol);
  }
  const auto size = load_big_endian<std::int32_t>(field.data());
  if (size < 0) return fail(kInvalid, "a request has the negative size {}", size);
  if (std::cmp_greater(size, max_frame_bytes_)) {
    return fail(kInvalid, "a request has {} bytes, but socket.request.max.bytes is {}", size,
                max_frame_bytes_);
  }
  return static_cast<std::size_t>(size);
}

void Inbox::move_to_new_buffer(std::size_t capacity) {
  auto larger = std::make_shared<Buffer>(memory_, capacity);
  if (buffer_) std::copy_n(buffer_->bytes.get() + begin_, partial_bytes(), larger->bytes.get());
  end_ -= std::exchange(begin_, 0);
  buffer_ = std::move(larger);
}

}  // namespace baton::broker::kafka_door
