#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>

#include "broker/net/wire.h"

namespace baton::broker::net {
namespace {

// `if_none` is what a count of 0 means.
Transfer transfer_of(ssize_t count, std::errc if_none) {
  if (count > 0) return static_cast<std::size_t>(count);
  if (count == 0) return std::unexpected(std::make_error_code(if_none));
  if (errno == EAGAIN || errno == EINTR) return 0;
  return std::unexpected(std::error_code(errno, std::generic_category()));
}

class PlainWire final : public Wire {
 public:
  explicit PlainWire(int descriptor) : socket_(descriptor) {}

  Transfer receive(std::span<char> room) override {
    return transfer_of(recv(socket_, room.data(), room.size(), 0), std::errc::connection_reset);
  }

  Transfer send(std::string_view bytes, bool more_follows) override {
    return transfer_of(
        ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | (more_follows ? MSG_MORE : 0)),
        std::errc::io_error);
  }

  // A count of 0 means that the file has become shorter.
  Transfer send_file(int file, std::uint64_t position, std::size_t size) override {
    auto offset = static_cast<off_t>(position);
    return transfer_of(sendfile(socket_, file, &offset, size), std::errc::io_error);
  }

 private:
  int socket_;
};

}  // namespace

std::unique_ptr<Wire> Wire::plain(int descriptor) { return std::make_unique<PlainWire>(descriptor); }

}  // namespace baton::broker::net
