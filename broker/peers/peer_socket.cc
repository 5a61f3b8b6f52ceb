#include "broker/peers/peer_socket.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <utility>

#include "base/buffer.h"
#include "proto/bytes.h"

namespace baton::broker {
namespace {

constexpr std::size_t kFrameSizeBytes = sizeof(std::uint32_t);
// The buffers keep this much between messages.
constexpr std::size_t kUsualFrameBytes = std::size_t{64} << 10;
// Memory is taken at most this far ahead of what has arrived, whatever size a message claims.
constexpr std::size_t kLargestReceiveBytes = std::size_t{2} << 20;

std::unexpected<Failure> broken(std::error_code error) {
  if (net::is_departure(error)) return fail(ErrorCode::kNetworkException, "the connection was closed");
  return fail(ErrorCode::kInvalidRequest, "{}", error.message());
}

void empty(std::string& buffer, std::size_t& position) {
  position = 0;
  buffer.clear();
  if (buffer.capacity() > 2 * kUsualFrameBytes) buffer.shrink_to_fit();
}

}  // namespace

PeerSocket::PeerSocket(std::unique_ptr<net::Socket> socket, std::function<void(Event)> on_event)
    : socket_(std::move(socket)), on_event_(std::move(on_event)) {}

Result<bool> PeerSocket::read(google::protobuf::MessageLite& message, std::size_t max_bytes) {
  if (!is_greeted()) BATON_TRY(exchange_greetings());
  while (is_greeted()) {
    const bool has_size = unread().size() >= kFrameSizeBytes;
    const std::size_t size = has_size ? load_big_endian<std::uint32_t>(unread().data()) : 0;
    if (size > max_bytes)
      return fail(ErrorCode::kInvalidRequest, "a message has {} bytes, but the limit is {}", size, max_bytes);
    const std::size_t frame_bytes = kFrameSizeBytes + size;
    if (unread().size() >= frame_bytes) {
      if (!message.ParseFromArray(unread().data() + kFrameSizeBytes, static_cast<int>(size)))
        return fail(ErrorCode::kInvalidRequest, "a message is no {}", message.GetTypeName());
      read_bytes_ += frame_bytes;
      if (unread().empty()) empty(input_, read_bytes_);
      return true;
    }
    if (!is_readable_) break;
    input_.erase(0, std::exchange(read_bytes_, 0));
    // One more byte than the message needs shows whether the socket holds more.
    const std::size_t least = std::min(max_bytes, kUsualFrameBytes);
    BATON_TRY(receive(std::clamp(frame_bytes - input_.size() + 1, least, kLargestReceiveBytes)));
  }
  return false;
}

Status PeerSocket::exchange_greetings() {
  if (!std::exchange(has_greeted_, true) && socket_->send(kGreeting, false) != kGreeting.size())
    return broken(std::make_error_code(std::errc::broken_pipe));
  if (!is_readable_) return {};
  // What follows the greeting may be for TLS.
  BATON_TRY(receive(greeting_left_.size()));
  if (!greeting_left_.starts_with(input_))
    return fail(ErrorCode::kInvalidRequest, "it speaks another protocol");
  greeting_left_.remove_prefix(input_.size());
  input_.clear();
  if (is_greeted()) socket_->start_tls();
  return {};
}

Status PeerSocket::receive(std::size_t wanted) {
  const std::size_t kept = input_.size();
  const net::Transfer received = socket_->receive(extend(input_, wanted));
  input_.resize(kept + received.value_or(0));
  if (!received) return broken(received.error());
  is_readable_ = *received == wanted;
  if (!is_readable_) socket_->await_readable(1, std::bind_front(on_event_, Event::kReadable));
  return {};
}

void PeerSocket::write(const google::protobuf::MessageLite& message) {
  const std::size_t size = message.ByteSizeLong();
  char* const frame = extend(output_, kFrameSizeBytes + size).data();
  store_big_endian(frame, static_cast<std::uint32_t>(size));
  message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(frame + kFrameSizeBytes));
}

Result<bool> PeerSocket::flush() {
  while (sent_bytes_ < output_.size()) {
    if (!is_writable_ || !is_greeted() || socket_->is_in_handshake()) return false;
    const net::Transfer sent = socket_->send(std::string_view(output_).substr(sent_bytes_), false);
    if (!sent) return broken(sent.error());
    sent_bytes_ += *sent;
    is_writable_ = *sent > 0;
    if (!is_writable_) socket_->await_writable(std::bind_front(on_event_, Event::kWritable));
  }
  empty(output_, sent_bytes_);
  return true;
}

}  // namespace baton::broker
