#include "broker/peers/direct_stream.h"

#include <mutex>
#include <optional>
#include <utility>

#include "baton/peer/replication.pb.h"
#include "broker/peers/peer_socket.h"

namespace baton::broker {
namespace {

using UpdateOutcome = Result<std::shared_ptr<peer::Update>>;

// The stream's owner and the socket's loop both drive it.
class DirectConnection : public std::enable_shared_from_this<DirectConnection> {
 public:
  explicit DirectConnection(DirectRoute route) : route_(std::move(route)) {}

  void connect(net::Dialer& dialer) {
    dialer.connect(route_.leader, route_.address, route_.tls, [weak = weak_from_this()](auto socket) {
      if (const auto self = weak.lock()) self->take(std::move(socket));
    });
  }

  void write(const peer::Report& report, Task done) {
    Lock lock(mutex_);
    written_ = std::move(done);
    if (socket_) {
      socket_->write(report);
    } else {
      first_report_ = report;
    }
    advance(std::move(lock));
  }

  void read(Callback<UpdateOutcome> done) {
    Lock lock(mutex_);
    reader_ = std::move(done);
    advance(std::move(lock));
  }

  void close() {
    const Lock lock(mutex_);
    hang_up();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void take(Result<std::unique_ptr<net::Socket>> socket) {
    Lock lock(mutex_);
    if (!socket) {
      end(socket.error());
      return advance(std::move(lock));
    }
    socket_.emplace(std::move(*socket), [weak = weak_from_this()](PeerSocket::Event event) {
      if (const auto self = weak.lock()) self->note(event);
    });
    peer::LogIn log_in;
    log_in.set_authorization(route_.authorization);
    socket_->write(log_in);
    socket_->write(std::exchange(first_report_, {}));
    advance(std::move(lock));
  }

  void note(PeerSocket::Event event) {
    Lock lock(mutex_);
    if (socket_) socket_->note(event);
    advance(std::move(lock));
  }

  void advance(Lock lock) {
    std::optional<UpdateOutcome> outcome = reader_ ? receive() : std::nullopt;
    // If sending fails, reading goes on: the leader may have said why it closed the connection.
    Task written = socket_ && socket_->flush().value_or(false) ? std::exchange(written_, nullptr) : nullptr;
    Callback<UpdateOutcome> reader = outcome ? std::exchange(reader_, nullptr) : nullptr;
    lock.unlock();
    if (written) written();
    if (reader) reader(std::move(*outcome));
  }

  std::optional<UpdateOutcome> receive() {
    if (socket_) {
      const Result<bool> has_arrived = socket_->read(*update_, PeerStream::kMaxUpdateBytes);
      if (has_arrived.value_or(false)) return std::exchange(update_, std::make_shared<peer::Update>());
      if (!has_arrived) end(has_arrived.error());
    }
    return failure_ ? std::optional<UpdateOutcome>(std::unexpected(*failure_)) : std::nullopt;
  }

  void hang_up() {
    if (socket_) route_.on_end(socket_->is_greeted());
    socket_.reset();
  }

  void end(const Failure& cause) {
    hang_up();
    failure_ = PeerStream::unanswered(cause.message).error();
  }

  const DirectRoute route_;

  std::mutex mutex_;
  std::optional<PeerSocket> socket_;  // From the connection's start to its failure.
  std::optional<Failure> failure_;
  peer::Report first_report_;
  std::shared_ptr<peer::Update> update_ = std::make_shared<peer::Update>();
  Task written_;
  Callback<UpdateOutcome> reader_;
};

class DirectPeerStream final : public PeerStream {
 public:
  explicit DirectPeerStream(std::shared_ptr<DirectConnection> connection)
      : connection_(std::move(connection)) {}
  ~DirectPeerStream() override { connection_->close(); }

  void write(const peer::Report& report, Task done) override { connection_->write(report, std::move(done)); }
  void read(Callback<UpdateOutcome> done) override { connection_->read(std::move(done)); }

 private:
  const std::shared_ptr<DirectConnection> connection_;
};

}  // namespace

std::unique_ptr<PeerStream> open_direct_stream(net::Dialer& dialer, DirectRoute route) {
  auto connection = std::make_shared<DirectConnection>(std::move(route));
  connection->connect(dialer);
  return std::make_unique<DirectPeerStream>(std::move(connection));
}

}  // namespace baton::broker
