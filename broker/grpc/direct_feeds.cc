#include "broker/grpc/direct_feeds.h"

#include <optional>
#include <utility>

#include "base/server/log.h"
#include "base/server/strand.h"
#include "baton/peer/replication.pb.h"
#include "broker/access/authenticator.h"
#include "broker/api/records_api.h"
#include "broker/net/memory_pressure.h"
#include "broker/peers/peer_socket.h"
#include "broker/peers/peer_stream.h"
#include "broker/replication/feed.h"
#include "broker/settings/node_settings.h"

namespace baton::broker::grpc_door {
namespace {

constexpr std::size_t kMaxLogInBytes = std::size_t{16} << 10;
// Twice the largest that a follower makes.
constexpr std::size_t kMaxReportBytes = std::size_t{4} << 20;
constexpr Millis kLongestUnread{60'000};
constexpr Millis kTimeToReadRefusal{1000};

}  // namespace

// Its tasks are brief, so the thread that has appended records also sends them on.
class DirectFeeds::Stream {
 public:
  Stream(DirectFeeds& owner, std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
         net::Peer peer)
      : owner_(owner),
        door_(owner.context_),
        loop_(std::move(loop)),
        peer_(std::move(peer)),
        socket_(std::move(socket), [this, strand = strand_.handle()](PeerSocket::Event event) {
          strand->post([this, event] {
            socket_.note(event);
            advance();
          });
        }) {
    advance_soon();
    watch();
  }

  ~Stream() { strand_.close(); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

 private:
  enum class Stage : std::uint8_t { kStranger, kLoggingIn, kFeeding, kRefused, kEnded };

  void advance() {
    if (stage_ == Stage::kEnded) return;
    Status outcome = receive();
    if (outcome) outcome = send();
    if (feed_) held_.resize(socket_.held_bytes());
    // A follower that leaves is no news.
    if (!outcome) end(outcome.error().code == ErrorCode::kNetworkException ? "" : outcome.error().message);
  }

  Status receive() {
    if (stage_ == Stage::kStranger) {
      peer::LogIn given;
      BATON_ASSIGN(const bool has_arrived, socket_.read(given, kMaxLogInBytes));
      if (has_arrived) log_in(given.authorization());
    }
    if (stage_ != Stage::kFeeding) return {};
    for (int count = 0; feed_->takes_reports(); ++count) {
      if (count == kReportsPerTurn) {
        advance_soon();
        break;
      }
      BATON_ASSIGN(const bool has_arrived, socket_.read(report_, kMaxReportBytes));
      if (!has_arrived) break;
      feed_->take(report_);
    }
    return {};
  }

  void log_in(const std::string& authorization) {
    stage_ = Stage::kLoggingIn;
    auto done = strand_.bind([this](const Result<Rights>& rights) {
      if (stage_ != Stage::kLoggingIn) return;
      const Status opened = rights ? open_feed(*rights) : std::unexpected(rights.error());
      stage_ = opened ? Stage::kFeeding : Stage::kRefused;
      if (!opened) {
        peer::Update refusal;
        broker::encode(PeerStream::refused(opened.error().message).error(), *refusal.mutable_error());
        socket_.write(refusal);
        // Closing at once, with its reports unread, could reset the connection before it has read this.
        strand_.post_after(kTimeToReadRefusal, [this] { end(""); });
      }
      advance();
    });
    Authenticator& authenticator = door_.authenticator();
    if (!authenticator.is_on()) return done(Result<Rights>(Rights::unlimited()));
    authenticator.log_in_by_header(peer_.address, authorization, "", std::move(done));
  }

  Status open_feed(const Rights& rights) {
    BATON_ASSIGN(feed_, door_.api_for(rights).records().open_feed(strand_.handle(), [this] { advance(); }));
    return {};
  }

  Status send() {
    BATON_ASSIGN(bool is_sent, socket_.flush());
    if (const auto update = is_sent && feed_ ? feed_->next() : nullptr) {
      socket_.write(*update);
      BATON_ASSIGN(is_sent, socket_.flush());
      unsent_since_.reset();
      if (is_sent && feed_->has_more()) advance_soon();
    }
    if (is_sent) {
      unsent_since_.reset();
    } else if (!unsent_since_) {
      unsent_since_ = strand_.now();
    }
    return {};
  }

  void advance_soon() {
    strand_.post([this] { advance(); });
  }

  void watch() {
    strand_.post_after(net::kStallCheckInterval, [this] {
      const Instant now = strand_.now();
      const Millis allowed = door_.settings().security.log_in_timeout;
      if (!feed_ && now - opened_at_ > allowed) {
        return end(fmt::format("it has not set up TLS or logged in for {} ms (authentication.timeout.ms)",
                               allowed.count()));
      }
      const Millis patience = door_.memory()->is_spent() ? net::kTimeoutWhenMemoryIsShort : kLongestUnread;
      if (unsent_since_ && now - *unsent_since_ > patience)
        return end(fmt::format("it has not read its records for {} ms", patience.count()));
      watch();
    });
  }

  // A strand cannot be destroyed by one of its own tasks.
  void end(std::string_view cause) {
    if (std::exchange(stage_, Stage::kEnded) == Stage::kEnded) return;
    if (!cause.empty())
      log::refusal(
          fmt::format("closing the replication stream from {}: {}", peer_.address.to_string(), cause));
    feed_.reset();
    loop_->post([&owner = owner_, this] { owner.remove(this); });
  }

  static constexpr int kReportsPerTurn = 16;

  DirectFeeds& owner_;
  const DoorContext door_;
  const std::shared_ptr<net::Loop> loop_;
  const net::Peer peer_;
  // The socket's callback needs it, so it comes first. It would thus outlive what its tasks use, which is why
  // the destructor closes it.
  Strand strand_{door_.replication_threads(), Strand::Tasks::kBrief};
  const Instant opened_at_ = strand_.now();
  PeerSocket socket_;
  Claim held_{door_.memory()};
  Stage stage_ = Stage::kStranger;
  std::shared_ptr<Feed> feed_;
  peer::Report report_;
  std::optional<Instant> unsent_since_;
};

DirectFeeds::DirectFeeds(const DoorContext& context) : context_(context) {}
DirectFeeds::~DirectFeeds() = default;

void DirectFeeds::serve(std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
                        net::Peer peer) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  auto stream = std::make_unique<Stream>(*this, std::move(loop), std::move(socket), std::move(peer));
  const Stream* const key = stream.get();
  streams_.emplace(key, std::move(stream));
}

void DirectFeeds::remove(const Stream* stream) {
  const std::scoped_lock lock(mutex_);
  streams_.erase(stream);
}

void DirectFeeds::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  streams_.clear();
}

}  // namespace baton::broker::grpc_door
