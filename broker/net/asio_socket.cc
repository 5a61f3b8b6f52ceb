#include "broker/net/asio_socket.h"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cerrno>
#include <utility>

namespace baton::broker::net {
namespace {

// `if_none` is what a count of 0 means.
Transfer transfer_of(ssize_t count, std::errc if_none) {
  if (count > 0) return static_cast<std::size_t>(count);
  if (count == 0) return std::unexpected(std::make_error_code(if_none));
  if (errno == EAGAIN || errno == EINTR) return 0;
  return std::unexpected(std::error_code(errno, std::generic_category()));
}

class AsioSocket final : public Socket {
 public:
  AsioSocket(Tcp::socket socket, std::shared_ptr<Census> census, TlsRole tls)
      : census_(std::move(census)),
        socket_(std::move(socket)),
        alarm_(socket_.get_executor()),
        tls_role_(std::move(tls)) {}

  ~AsioSocket() override {
    if (census_ && socket_.is_open()) census_->dismiss(socket_.native_handle());
  }

  Transfer receive(std::span<char> room) override {
    if (tls_) return tls_->receive(room);
    return transfer_of(recv(socket_.native_handle(), room.data(), room.size(), 0),
                       std::errc::connection_reset);
  }

  Transfer send(std::string_view bytes, bool more_follows) override {
    if (tls_) return tls_->send(bytes);
    const int flags = MSG_NOSIGNAL | (more_follows ? MSG_MORE : 0);
    return transfer_of(::send(socket_.native_handle(), bytes.data(), bytes.size(), flags),
                       std::errc::io_error);
  }

  Transfer send_file(int file, std::uint64_t position, std::size_t size) override {
    auto offset = static_cast<off_t>(position);
    if (tls_) return tls_->send_file(file, offset, size);
    // A count of 0 means that the file has become shorter.
    return transfer_of(sendfile(socket_.native_handle(), file, &offset, size), std::errc::io_error);
  }

  bool is_in_handshake() const override { return tls_ && tls_->is_in_handshake(); }
  std::string client_certificate() const override { return tls_ ? tls_->client_certificate() : ""; }

  std::optional<char> peek() override {
    char next = 0;
    return recv(socket_.native_handle(), &next, 1, MSG_PEEK) == 1 ? std::optional(next) : std::nullopt;
  }

  void start_tls() override {
    if (tls_role_.context) tls_ = std::make_unique<TlsSession>(tls_role_, socket_.native_handle());
  }

  int release() override { return socket_.release(); }

  void await_readable(Task task) override {
    if (tls_ && tls_->holds_input()) return asio::post(socket_.get_executor(), std::move(task));
    if (tls_ && tls_->must_write_to_receive()) return await_writable(std::move(task));
    socket_.async_wait(Tcp::socket::wait_read, unless_cancelled(std::move(task)));
  }

  void await_writable(Task task) override {
    socket_.async_wait(Tcp::socket::wait_write, unless_cancelled(std::move(task)));
  }

  void set_alarm(Instant when, Task task) override {
    alarm_.expires_at(when);
    alarm_.async_wait(unless_cancelled(std::move(task)));
  }

 private:
  static Callback<const SystemError&> unless_cancelled(Task task) {
    return [task = std::move(task)](const SystemError& error) mutable {
      if (error != asio::error::operation_aborted) task();
    };
  }

  const std::shared_ptr<Census> census_;
  Tcp::socket socket_;
  asio::steady_timer alarm_;
  const TlsRole tls_role_;
  std::unique_ptr<TlsSession> tls_;  // Null for plain text.
};

}  // namespace

SystemError configure(Tcp::socket& socket) {
  SystemError error;
  socket.non_blocking(true, error);
  if (!error) socket.set_option(Tcp::no_delay(true), error);
  if (!error) socket.set_option(Tcp::socket::keep_alive(true), error);
  return error;
}

std::unique_ptr<Socket> make_socket(Tcp::socket socket, std::shared_ptr<Census> census, TlsRole tls) {
  return std::make_unique<AsioSocket>(std::move(socket), std::move(census), std::move(tls));
}

}  // namespace baton::broker::net
