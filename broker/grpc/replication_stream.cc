#include "baton/peer/replication.pb.h"
#include "broker/api/records_api.h"
#include "broker/grpc/methods.h"
#include "broker/replication/feed.h"

namespace baton::broker::grpc_door {
namespace {

class ReplicationStream final : public StreamHandler {
 public:
  explicit ReplicationStream(StreamCall& call)
      : call_(call), feed_(call.api().records().open_feed(call.loop(), [this] { advance(); })) {}

  void take(std::unique_ptr<Message> message, std::size_t /*size_bytes*/) override {
    (*feed_)->take(static_cast<const peer::Report&>(*message));
  }

  void advance() override {
    if (!feed_) return call_.deny(feed_.error().message);
    if (call_.can_write()) {
      if (call_.requests_ended()) return call_.finish();
      if (auto update = (*feed_)->next()) call_.hand_over(std::move(update));
    }
    if ((*feed_)->takes_reports()) call_.read();
  }

 private:
  StreamCall& call_;
  const Result<std::shared_ptr<Feed>> feed_;
};

}  // namespace

void add_replication_stream(Routes& routes) {
  routes.add_stream<peer::Report>([](StreamCall& call) { return std::make_shared<ReplicationStream>(call); });
}

}  // namespace baton::broker::grpc_door
