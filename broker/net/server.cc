#include "broker/net/server.h"

#include <absl/strings/ascii.h>
#include <algorithm>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <set>
#include <utility>

#include "base/server/cgroup.h"
#include "base/server/log.h"
#include "base/server/metrics.h"
#include "broker/net/asio_loop.h"
#include "broker/net/asio_socket.h"

namespace baton::broker::net {
namespace {

// After a failure such as a lack of descriptors, trying again at once would only spin.
constexpr Millis kAcceptPause{100};

HostPort to_host_port(const Tcp::endpoint& endpoint) {
  asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return {address.to_string(), endpoint.port()};
}

std::unexpected<Failure> cannot_listen(const HostPort& where, const SystemError& error) {
  return fail(ErrorCode::kNetworkException, "cannot listen on {}: {}", where.to_string(), error.message());
}

// Binds the host's addresses, all to one port. A name may have addresses that this machine lacks, as
// "localhost" does without IPv6. But none may be taken, or some clients would reach another program.
Result<std::vector<Tcp::acceptor>> bind_all(asio::io_context& context, const HostPort& where) {
  SystemError error;
  std::set<asio::ip::address> addresses;
  for (const auto& found : Tcp::resolver(context).resolve(where.host, "0", Tcp::resolver::flags(), error)) {
    addresses.insert(found.endpoint().address());
  }

  std::vector<Tcp::acceptor> bound;
  for (const asio::ip::address& address : addresses) {
    const Tcp::endpoint endpoint(address, bound.empty() ? where.port : bound.front().local_endpoint().port());
    Tcp::acceptor acceptor(context);
    acceptor.open(endpoint.protocol(), error);
    if (!error) acceptor.set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor.bind(endpoint, error);
    if (error == asio::error::address_in_use) return cannot_listen(where, error);
    if (!error) bound.push_back(std::move(acceptor));
  }
  if (bound.empty()) return cannot_listen(where, error);
  return bound;
}

// One address of a listener.
struct Port {
  const Listener listener;
  Tcp::acceptor acceptor;
  asio::steady_timer pause{acceptor.get_executor()};
  Tcp::endpoint peer{};
  bool failing = false;
};

// The first loop also accepts, and deals the connections out in turn.
class AsioServer final : public Server {
 public:
  AsioServer(const SecuritySettings& security, ServerOptions options)
      : options_(std::move(options)),
        tls_source_(security.tls),
        client_auth_(options_.admits_without_certificate
                         ? std::min(security.client_auth, ClientAuth::kRequested)
                         : security.client_auth),
        census_(std::make_shared<Census>(security, options_.max_descriptors)),
        connections_("baton_connections", "Open connections.",
                     {{"door", absl::AsciiStrToLower(options_.name)}},
                     [census = census_] { return static_cast<double>(census->count()); }) {}

  // Makes new connections use the latest certificates. After a failure they use the former ones.
  Status refresh_tls() {
    const std::shared_ptr<const TlsFiles> latest = tls_source_->current();
    if (latest->certificate.empty() || std::exchange(tls_files_, latest) == latest) return {};
    BATON_ASSIGN(tls_, make_server_context(*latest, client_auth_));
    return {};
  }

  ~AsioServer() override {
    for (const auto& loop : loops_) loop->stop();
    ports_.clear();
    // In this order, since the first loop's unfinished accepts hold sockets of the others.
    for (const auto& loop : loops_) loop->drop_tasks();
  }

  Status listen(const Listener& listener) {
    if (loops_.empty()) start_loops();
    BATON_ASSIGN(auto acceptors, bind_all(loops_.front()->context(), listener.listen));
    listeners_.push_back(listener.bound_to(acceptors.front().local_endpoint().port()));
    for (Tcp::acceptor& acceptor : acceptors) {
      SystemError error;
      acceptor.listen(Tcp::acceptor::max_listen_connections, error);
      if (error) return cannot_listen(listener.listen, error);
      ports_.push_back({listener, std::move(acceptor)});
    }
    return {};
  }

  const std::vector<Listener>& listeners() const override { return listeners_; }

  void serve(Welcome welcome) override {
    welcome_ = std::move(welcome);
    for (Port& port : ports_) loops_.front()->post([this, &port] { accept(port); });
  }

 private:
  void start_loops() {
    loops_.resize(std::clamp(usable_cores(), 1U, options_.max_loops));
    for (auto& loop : loops_) loop = std::make_shared<AsioLoop>(options_.name + "-io");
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
    if (configure(socket)) return;
    if (const Status admitted = census_->admit(socket.native_handle(), peer.address.host); !admitted) {
      return log::refusal(fmt::format("closing the {} connection from {}: {}", options_.name,
                                      peer.address.to_string(), admitted.error().message));
    }
    if (const Status refreshed = refresh_tls(); !refreshed) log::error("{}", refreshed.error().message);
    auto accepted = make_socket(std::move(socket), census_, {peer.has_tls ? tls_ : nullptr});
    if (!options_.defers_tls) accepted->start_tls();
    loop->post([this, &loop, accepted = std::move(accepted), peer = std::move(peer)]() mutable {
      welcome_(loop, std::move(accepted), std::move(peer));
    });
  }

  const ServerOptions options_;
  const std::shared_ptr<const TlsSource> tls_source_;
  const ClientAuth client_auth_;
  std::shared_ptr<const TlsFiles> tls_files_;
  TlsContext tls_;  // Null without a certificate.
  const std::shared_ptr<Census> census_;
  const metrics::Gauge connections_;
  std::vector<std::shared_ptr<AsioLoop>> loops_;
  std::list<Port> ports_;
  std::vector<Listener> listeners_;
  Welcome welcome_;
  std::size_t accepted_ = 0;
};

}  // namespace

Status check_can_listen(const HostPort& address) {
  asio::io_context context;
  BATON_TRY(bind_all(context, address));
  return {};
}

Result<std::unique_ptr<Server>> Server::open(const std::vector<Listener>& listeners,
                                             const SecuritySettings& security, ServerOptions options) {
  auto server = std::make_unique<AsioServer>(security, std::move(options));
  BATON_TRY(server->refresh_tls());
  for (const Listener& listener : listeners) BATON_TRY(server->listen(listener));
  return server;
}

}  // namespace baton::broker::net
