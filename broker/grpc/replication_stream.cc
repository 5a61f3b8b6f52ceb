#include "baton/peer/replication.pb.h"
#include "broker/api/records_api.h"
#include "broker/grpc/methods.h"
#include "broker/replication/feed.h"

namespace baton::broker::grpc_door {
namespace {

// So that a caller which opens slots and never reads cannot pile up answers.
constexpr std::size_t kMaxUnansweredOpens = 1'000'000;

class ReplicationStream final : public StreamHandler {
 public:
  explicit ReplicationStream(StreamCall& call)
      : call_(call), feed_(call.api().records().open_feed(call.loop(), [this] { advance(); })) {}

  void take(std::unique_ptr<Message> message, std::size_t /*size_bytes*/) override {
    const auto& report = static_cast<const peer::Report&>(*message);
    unanswered_opens_ += static_cast<std::size_t>(report.opens_size());
    (*feed_)->take(report);
  }

  void advance() override {
    if (!feed_) return call_.deny(feed_.error().message);
    if (call_.can_write()) {
      if (call_.requests_ended()) return call_.finish();
      unanswered_opens_ = 0;
      if (auto update = (*feed_)->next()) call_.hand_over(std::move(update));
    }
    if (unanswered_opens_ < kMaxUnansweredOpens) call_.read();
  }

 private:
  StreamCall& call_;
  const Result<std::shared_ptr<Feed>> feed_;
  std::size_t unanswered_opens_ = 0;
};

}  // namespace

void add_replication_stream(Routes& routes) {
  routes.add_stream<peer::Report>([](StreamCall& call) { return std::make_shared<ReplicationStream>(call); });
}

}  // namespace baton::broker::grpc_door
