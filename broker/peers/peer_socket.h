#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "broker/net/socket.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace baton::broker {

// Either end of a direct stream, whose format replication.proto gives. No call blocks. Not thread-safe.
class PeerSocket {
 public:
  // Neither HTTP/2 nor TLS begins with its first byte. Its length and its blank line make an HTTP proxy
  // refuse it at once, so that the follower soon tries gRPC.
  static constexpr std::string_view kGreeting = "BATON-REPLICATION-DIRECT/1\r\n\r\n";

  enum class Event : std::uint8_t { kReadable, kWritable };

  // `socket` has yet to start its TLS. `on_event` runs on its loop once a call that could not finish may go
  // on. Pass each event to note().
  PeerSocket(std::unique_ptr<net::Socket> socket, std::function<void(Event)> on_event);

  void note(Event event) { (event == Event::kReadable ? is_readable_ : is_writable_) = true; }

  // Returns false until a whole message has arrived. Nothing is sent before reads have brought the greeting
  // and set TLS up, so call flush() afterwards.
  Result<bool> read(google::protobuf::MessageLite& message, std::size_t max_bytes);
  void write(const google::protobuf::MessageLite& message);
  // Returns whether all that was written has been sent.
  Result<bool> flush();

  bool is_greeted() const { return greeting_left_.empty(); }
  std::size_t held_bytes() const { return input_.capacity() + output_.capacity(); }

 private:
  Status exchange_greetings();
  // Reads up to `wanted` bytes. If it gets fewer, it waits for the socket.
  Status receive(std::size_t wanted);
  std::string_view unread() const { return std::string_view(input_).substr(read_bytes_); }

  const std::unique_ptr<net::Socket> socket_;
  const std::function<void(Event)> on_event_;
  bool has_greeted_ = false;
  std::string_view greeting_left_ = kGreeting;
  bool is_readable_ = true;
  bool is_writable_ = true;
  std::string input_;
  std::size_t read_bytes_ = 0;
  std::string output_;
  std::size_t sent_bytes_ = 0;
};

}  // namespace baton::broker
