#include "broker/net/transfer.h"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>

namespace baton::broker::net {
namespace {

// `if_none` is what a count of 0 means.
Transfer transfer_of(ssize_t count, std::errc if_none) {
  if (count > 0) return static_cast<std::size_t>(count);
  if (count == 0) return std::unexpected(std::make_error_code(if_none));
  if (errno == EAGAIN || errno == EINTR) return 0;
  return std::unexpected(std::error_code(errno, std::generic_category()));
}

}  // namespace

Transfer receive_from(int socket, std::span<char> room) {
  return transfer_of(recv(socket, room.data(), room.size(), 0), std::errc::connection_reset);
}

Transfer send_to(int socket, std::string_view bytes, bool more_follows) {
  const int flags = MSG_NOSIGNAL | (more_follows ? MSG_MORE : 0);
  return transfer_of(::send(socket, bytes.data(), bytes.size(), flags), std::errc::io_error);
}

Transfer send_file_to(int socket, int file, std::uint64_t position, std::size_t size) {
  auto offset = static_cast<off_t>(position);
  // A count of 0 means that the file has become shorter.
  return transfer_of(sendfile(socket, file, &offset, size), std::errc::io_error);
}

}  // namespace baton::broker::net
