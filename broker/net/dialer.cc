#include "broker/net/dialer.h"

#include <boost/asio/connect.hpp>
#include <utility>

#include "broker/net/asio_loop.h"
#include "broker/net/asio_socket.h"

namespace baton::broker::net {

struct Dialer::Attempt : std::enable_shared_from_this<Attempt> {
  Attempt(asio::io_context& context, HostPort to, std::shared_ptr<const TlsFiles> files, Connected callback)
      : address(std::move(to)),
        tls(std::move(files)),
        done(std::move(callback)),
        resolver(context),
        socket(context) {}

  void begin() {
    resolver.async_resolve(address.host, std::to_string(address.port), Tcp::resolver::numeric_service,
                           [self = shared_from_this()](const SystemError& error, const auto& found) {
                             error ? self->finish(error) : self->connect(found);
                           });
  }

  void connect(const Tcp::resolver::results_type& found) {
    if (!done) return;
    asio::async_connect(socket, found, [self = shared_from_this()](const SystemError& error, const auto&) {
      self->finish(error ? error : configure(self->socket));
    });
  }

  void finish(const SystemError& error) {
    if (!done) return;
    if (error) return done(fail(ErrorCode::kNetworkException, "{}", error.message()));
    Result<TlsContext> context = tls ? make_client_context(*tls) : TlsContext();
    if (!context) return done(std::unexpected(context.error()));
    done(make_socket(std::move(socket), nullptr, {std::move(*context), address.host}));
  }

  void give_up() {
    done = nullptr;
    resolver.cancel();
    SystemError ignored;
    socket.close(ignored);
  }

  const HostPort address;
  const std::shared_ptr<const TlsFiles> tls;
  Connected done;
  Tcp::resolver resolver;
  Tcp::socket socket;
};

Dialer::~Dialer() {
  stop();
  for (const auto& [node, line] : lines_) line.loop->drop_tasks();
}

void Dialer::connect(NodeId node, HostPort address, std::shared_ptr<const TlsFiles> tls, Connected done) {
  const std::scoped_lock lock(mutex_);
  if (is_stopped_) return;
  Line& line = lines_[node];
  if (!line.loop) line.loop = std::make_shared<AsioLoop>("copy-io");
  line.loop->post([&line, attempt = std::make_shared<Attempt>(line.loop->context(), std::move(address),
                                                              std::move(tls), std::move(done))] {
    if (const auto earlier = std::exchange(line.latest, attempt).lock()) earlier->give_up();
    attempt->begin();
  });
}

void Dialer::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  lock.unlock();
  for (const auto& [node, line] : lines_) line.loop->stop();
}

}  // namespace baton::broker::net
