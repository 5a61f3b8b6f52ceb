#include "broker/net/server.h"

#include <pthread.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "base/server/log.h"
#include "broker/net/census.h"
#include "broker/net/wire.h"

namespace baton::broker::net {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using SystemError = boost::system::error_code;

// After a failure such as a lack of descriptors, trying again at once would only spin.
constexpr Millis kAcceptPause{100};

thread_local const Loop* loop_of_this_thread = nullptr;

class AsioLoop final : public Loop {
 public:
  explicit AsioLoop(const std::string& door) {
    // The timer keeps run() from returning. It also makes the context open its descriptors now, while there
    // are some to be had.
    auto forever = std::make_shared<asio::steady_timer>(*context_, Instant::max());
    forever->async_wait([forever](const SystemError& /*error*/) {});
    thread_ = std::thread([this, name = door + "-io"] {
      pthread_setname_np(pthread_self(), name.c_str());
      loop_of_this_thread = this;
      context_->run();
    });
  }

  void post(Task task) override {
    if (is_this_thread()) return asio::post(*context_, std::move(task));
    const std::scoped_lock lock(mutex_);
    if (context_) asio::post(*context_, std::move(task));
  }

  bool is_this_thread() const override { return loop_of_this_thread == this; }

  asio::io_context& context() { return *context_; }

  void stop() {
    context_->stop();
    thread_.join();
  }

  // Call after stop(). The tasks own the connections, which own this loop.
  void drop_tasks() {
    std::unique_ptr<asio::io_context> dropped;  // Outlives the lock: a task's destructor may post.
    const std::scoped_lock lock(mutex_);
    dropped.swap(context_);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<asio::io_context> context_ = std::make_unique<asio::io_context>(1);
  std::thread thread_;
};

class AsioSocket final : public Socket {
 public:
  // The census has admitted it.
  AsioSocket(Tcp::socket socket, std::shared_ptr<Census> census, const TlsAcceptor* tls)
      : census_(std::move(census)),
        socket_(std::move(socket)),
        alarm_(socket_.get_executor()),
        wire_(tls != nullptr ? tls->accept(socket_.native_handle()) : Wire::plain(socket_.native_handle())) {}

  ~AsioSocket() override {
    if (socket_.is_open()) census_->dismiss(socket_.native_handle());
  }

  Transfer receive(std::span<char> room) override { return wire_->receive(room); }
  Transfer send(std::string_view bytes, bool more_follows) override {
    return wire_->send(bytes, more_follows);
  }
  Transfer send_file(int file, std::uint64_t position, std::size_t size) override {
    return wire_->send_file(file, position, size);
  }
  bool is_in_handshake() const override { return wire_->is_in_handshake(); }
  int release() override { return socket_.release(); }

  void await_readable(Task task) override {
    if (wire_->holds_input()) return asio::post(socket_.get_executor(), std::move(task));
    if (wire_->must_write_to_receive()) return await_writable(std::move(task));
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
  const std::unique_ptr<Wire> wire_;
};

HostPort to_host_port(const Tcp::endpoint& endpoint) {
  asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return {address.to_string(), endpoint.port()};
}

// One address of a listener.
struct Port {
  Port(asio::io_context& context, Listener of) : listener(std::move(of)), acceptor(context), pause(context) {}

  SystemError listen(const Tcp::endpoint& address) {
    SystemError error;
    acceptor.open(address.protocol(), error);
    if (!error) acceptor.set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor.bind(address, error);
    if (!error) acceptor.listen(Tcp::acceptor::max_listen_connections, error);
    return error;
  }

  const Listener listener;
  Tcp::acceptor acceptor;
  asio::steady_timer pause;
  Tcp::endpoint peer;
  bool failing = false;
};

// The first loop also accepts, and deals the connections out in turn.
class AsioServer final : public Server {
 public:
  AsioServer(const SecuritySettings& security, ServerOptions options, std::optional<TlsAcceptor> tls)
      : options_(std::move(options)),
        tls_(std::move(tls)),
        census_(std::make_shared<Census>(security, options_.max_descriptors)) {}

  ~AsioServer() override {
    for (const auto& loop : loops_) loop->stop();
    ports_.clear();
    // In this order, since the first loop's unfinished accepts hold sockets of the others.
    for (const auto& loop : loops_) loop->drop_tasks();
  }

  Status listen(const Listener& listener) {
    if (loops_.empty()) start_loops();
    SystemError error;
    std::set<asio::ip::address> addresses;
    Tcp::resolver resolver(loops_.front()->context());
    for (const auto& found : resolver.resolve(listener.listen.host, "0", Tcp::resolver::flags(), error)) {
      addresses.insert(found.endpoint().address());
    }

    // A name may have addresses that this machine lacks, as "localhost" does without IPv6.
    const std::size_t ports_before = ports_.size();
    std::uint16_t number = listener.listen.port;
    for (const asio::ip::address& address : addresses) {
      Port& port = ports_.emplace_back(loops_.front()->context(), listener);
      error = port.listen({address, number});
      if (error == asio::error::address_in_use) break;
      if (error) {
        ports_.pop_back();
      } else {
        number = port.acceptor.local_endpoint().port();
      }
    }
    if (error == asio::error::address_in_use || ports_.size() == ports_before) {
      return fail(ErrorCode::kNetworkException, "cannot listen on {}: {}", listener.listen.to_string(),
                  error.message());
    }
    listeners_.push_back(listener.bound_to(number));
    return {};
  }

  const std::vector<Listener>& listeners() const override { return listeners_; }

  void serve(Welcome welcome) override {
    welcome_ = std::move(welcome);
    for (Port& port : ports_) loops_.front()->post([this, &port] { accept(port); });
  }

 private:
  void start_loops() {
    loops_.resize(std::clamp(std::thread::hardware_concurrency(), 1U, options_.max_loops));
    for (auto& loop : loops_) loop = std::make_shared<AsioLoop>(options_.name);
  }

  void accept(Port& port) {
    const std::shared_ptr<AsioLoop>& loop = loops_[accepted_++ % loops_.size()];
    port.acceptor.async_accept(
        loop->context(), port.peer, [this, &port, &loop](const SystemError& error, Tcp::socket socket) {
          if (error) return accept_later(port, error);
          port.failing = false;
          hand_over(loop, std::move(socket),
                    {to_host_port(port.peer), port.listener.name, port.listener.has_tls});
          accept(port);
        });
  }

  void accept_later(Port& port, const SystemError& error) {
    if (!std::exchange(port.failing, true)) {
      log::error("cannot accept {} connections for now: {}", options_.name, error.message());
    }
    port.pause.expires_after(kAcceptPause);
    port.pause.async_wait([this, &port](const SystemError& /*error*/) { accept(port); });
  }

  void hand_over(const std::shared_ptr<AsioLoop>& loop, Tcp::socket socket, Peer peer) {
    SystemError error;
    socket.non_blocking(true, error);
    if (!error) socket.set_option(Tcp::no_delay(true), error);
    if (!error) socket.set_option(Tcp::socket::keep_alive(true), error);
    if (error) return;  // The client has gone already.
    if (const Status admitted = census_->admit(socket.native_handle(), peer.address.host); !admitted) {
      return log::refusal(fmt::format("closing the {} connection from {}: {}", options_.name,
                                      peer.address.to_string(), admitted.error().message));
    }
    auto accepted =
        std::make_unique<AsioSocket>(std::move(socket), census_, peer.has_tls && tls_ ? &*tls_ : nullptr);
    loop->post([this, &loop, accepted = std::move(accepted), peer = std::move(peer)]() mutable {
      welcome_(loop, std::move(accepted), std::move(peer));
    });
  }

  const ServerOptions options_;
  const std::optional<TlsAcceptor> tls_;
  const std::shared_ptr<Census> census_;
  std::vector<std::shared_ptr<AsioLoop>> loops_;
  std::list<Port> ports_;
  std::vector<Listener> listeners_;
  Welcome welcome_;
  std::size_t accepted_ = 0;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::open(const std::vector<Listener>& listeners,
                                             const SecuritySettings& security, ServerOptions options) {
  std::optional<TlsAcceptor> tls;
  if (options.handles_tls && security.has_tls()) {
    BATON_ASSIGN(tls, TlsAcceptor::create(security));
  }
  auto server = std::make_unique<AsioServer>(security, std::move(options), std::move(tls));
  for (const Listener& listener : listeners) BATON_TRY(server->listen(listener));
  return server;
}

}  // namespace baton::broker::net
