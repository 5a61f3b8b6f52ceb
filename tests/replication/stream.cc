#include "tests/replication/stream.h"

#include <deque>
#include <map>

#include "baton/peer/replication.pb.h"
#include "proto/record_batch.h"

namespace baton::broker::simulation {

struct StreamServer::Connection : std::enable_shared_from_this<Connection> {
  using Message = Result<std::shared_ptr<peer::Update>>;

  // The leader sends no more while so many updates are unread.
  static constexpr int kWindow = 2;

  Connection(Surroundings& world, NodeId leader, NodeId follower, std::shared_ptr<Executor> leader_loop)
      : to_leader(world.channel(follower, leader)),
        to_follower(world.channel(leader, follower)),
        loop(std::move(leader_loop)) {}

  void at_leader(std::function<void(Connection&)> action) {
    to_leader->send([self = shared_from_this(), action = std::move(action)] {
      self->loop->post([self, action] {
        if (self->feed) action(*self);
        self->advance();
      });
    });
  }

  void advance() {
    while (feed && unread < kWindow) {
      std::shared_ptr<peer::Update> update = feed->next();
      if (!update) return;
      ++unread;
      send(std::move(update));
    }
  }

  void send(Message message) {
    to_follower->send([self = shared_from_this(), message = std::move(message)] {
      self->arrived.push_back(message);
      self->deliver();
    });
  }

  void deliver() {
    if (!reader || arrived.empty()) return;
    std::exchange(reader, nullptr)(arrived.front());
    arrived.pop_front();
    at_leader([](Connection& connection) { --connection.unread; });
  }

  const std::shared_ptr<Channel> to_leader;
  const std::shared_ptr<Channel> to_follower;

  // The leader's side.
  const std::shared_ptr<Executor> loop;
  std::shared_ptr<Feed> feed;
  int unread = 0;

  // The follower's side.
  std::deque<Message> arrived;
  Callback<Message> reader;
};

class StreamServer::FollowerEnd final : public PeerStream {
 public:
  FollowerEnd(std::shared_ptr<Connection> connection, Defect defect)
      : connection_(std::move(connection)), defect_(defect) {}

  ~FollowerEnd() override {
    connection_->reader = nullptr;
    connection_->at_leader([](Connection& connection) { connection.feed.reset(); });
  }

  void write(const peer::Report& report, Task done) override {
    send(report);
    done();
  }

  void read(Callback<Connection::Message> done) override {
    connection_->reader = [this, done = std::move(done)](const Connection::Message& update) mutable {
      if (update && defect_ == Defect::kFollowerReportsUnsynced) report_at_once(**update);
      done(update);
    };
    connection_->deliver();
  }

 private:
  void send(const peer::Report& report) {
    connection_->at_leader([report](Connection& connection) { connection.feed->take(report); });
  }

  void report_at_once(const peer::Update& update) {
    peer::Report report;
    for (const peer::Update::Part& part : update.parts()) {
      BatchSplitter batches(part.records().batches());
      while (const std::optional<BatchView> batch = batches.next()) {
        peer::Report::Progress& progress = *report.add_progress();
        progress.set_slot(part.slot());
        progress.set_durable_offset(batch->next_offset());
      }
    }
    if (report.progress_size() > 0) send(report);
  }

  const std::shared_ptr<Connection> connection_;
  const Defect defect_;
};

StreamServer::~StreamServer() {
  for (const auto& connection : connections_) {
    connection->feed.reset();
    connection->send(fail(ErrorCode::kNetworkException, "the connection was reset"));
  }
}

std::unique_ptr<PeerStream> StreamServer::accept(NodeId follower) {
  std::erase_if(connections_, [](const auto& connection) { return !connection->feed; });
  const auto connection =
      connections_.emplace_back(std::make_shared<Connection>(world_, node_, follower, loop_.handle()));
  connection->feed = replicas_.open_feed(loop_.handle(), [raw = connection.get()] { raw->advance(); });
  return std::make_unique<FollowerEnd>(connection, world_.defect);
}

}  // namespace baton::broker::simulation
