#include "broker/net/asio_socket.h"

#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

namespace baton::broker::net {
namespace {

// A wait for fewer bytes is not worth the two system calls that begin and end it.
constexpr std::size_t kLeastAwaitedBytes = std::size_t{32} << 10;
// The kernel keeps room for what is awaited.
constexpr std::size_t kMostAwaitedBytes = std::size_t{256} << 10;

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
    return tls_ ? tls_->receive(room) : receive_from(socket_.native_handle(), room);
  }

  Transfer send(std::string_view bytes, bool more_follows) override {
    return tls_ ? tls_->send(bytes, more_follows) : send_to(socket_.native_handle(), bytes, more_follows);
  }

  Transfer send_file(int file, std::uint64_t position, std::size_t size) override {
    return tls_ ? tls_->send_file(file, position, size)
                : send_file_to(socket_.native_handle(), file, position, size);
  }

  std::size_t held_output_bytes() const override { return tls_ ? tls_->held_output_bytes() : 0; }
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

  void await_readable(std::size_t wanted_bytes, Task task) override {
    if (tls_ && tls_->holds_input()) return asio::post(socket_.get_executor(), std::move(task));
    if (tls_ && tls_->must_write_to_receive()) return await_writable(std::move(task));
    set_low_watermark(wanted_bytes - std::min(wanted_bytes, tls_ ? TlsSession::kMostHeldBytes : 0));
    socket_.async_wait(Tcp::socket::wait_read, unless_cancelled(std::move(task)));
  }

  void await_writable(Task task) override {
    socket_.async_wait(Tcp::socket::wait_write, unless_cancelled(std::move(task)));
  }

  bool await_any_input() override { return set_low_watermark(1); }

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

  // Returns whether that was a change.
  bool set_low_watermark(std::size_t wanted_bytes) {
    const int bytes =
        wanted_bytes < kLeastAwaitedBytes ? 1 : static_cast<int>(std::min(wanted_bytes, kMostAwaitedBytes));
    if (std::exchange(low_watermark_, bytes) == bytes) return false;
    SystemError seen_by_next_receive;
    socket_.set_option(Tcp::socket::receive_low_watermark(bytes), seen_by_next_receive);
    return true;
  }

  const std::shared_ptr<Census> census_;
  Tcp::socket socket_;
  asio::steady_timer alarm_;
  const TlsRole tls_role_;
  std::unique_ptr<TlsSession> tls_;  // Null for plain text.
  int low_watermark_ = 1;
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
