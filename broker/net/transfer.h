#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>
#include <string_view>
#include <system_error>

// The system calls that move bytes through a non-blocking socket.
namespace baton::broker::net {

// How many bytes moved: 0 if none can for now. The end of the input is `connection_reset`.
using Transfer = std::expected<std::size_t, std::error_code>;

// Whether an error says no more than that the client has gone.
inline bool is_departure(std::error_code error) {
  return error == std::errc::broken_pipe || error == std::errc::connection_reset ||
         error == std::errc::timed_out;
}

Transfer receive_from(int socket, std::span<char> room);
Transfer send_to(int socket, std::string_view bytes, bool more_follows);
Transfer send_file_to(int socket, int file, std::uint64_t position, std::size_t size);

}  // namespace baton::broker::net
