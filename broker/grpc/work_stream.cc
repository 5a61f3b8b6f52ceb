#include <algorithm>
#include <deque>

#include "baton/v1/queues.pb.h"
#include "broker/api/queues_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/net/memory_pressure.h"

namespace baton::broker::grpc_door {
namespace {

constexpr int kMaxReceives = 16;
// No request is read while so many responses are owed.
constexpr int kMaxOwedResponses = 256;
// Leaves room within the 4 MiB that gRPC's clients accept by default.
constexpr std::size_t kDeliveryBytes = std::size_t{2} << 20;

Result<PartitionAcknowledgements> decode_acknowledgement(v1::Acknowledgement& told) {
  if (told.type() < v1::Acknowledgement::TYPE_ACCEPT || told.type() > v1::Acknowledgement::TYPE_UNUSED)
    return fail(ErrorCode::kInvalidRequest, "an acknowledgement needs a type");
  Acknowledgement decoded{told.offset(), told.offset(),
                          static_cast<Verdict>(told.type() - v1::Acknowledgement::TYPE_ACCEPT)};
  if (told.has_delay_ms()) decoded.delay = Millis(told.delay_ms());
  decoded.deliveries = told.delivery_count();
  decoded.reason = std::move(*told.mutable_reason());
  return PartitionAcknowledgements{
      decode_where(told), decode_topic_id(told.topic_id()), {std::move(decoded)}};
}

Status encode_delivery(Delivery delivery, v1::RecordForm form, v1::Delivery& out) {
  encode_where(delivery.where, out);
  out.set_topic_id(std::string(delivery.topic_id.raw()));
  for (const coordinator::AcquiredJob& job : delivery.jobs) out.add_delivery_counts(job.deliveries);
  if (form == v1::RECORD_FORM_BATCHES) {
    out.set_batches(std::move(delivery.batches));
    return {};
  }
  BatchSplitter batches(delivery.batches);
  while (const std::optional<BatchView> batch = batches.next()) {
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    while (const RecordView* record = records.next())
      *out.add_records() = encode_record(*record, batch->leader_epoch());
  }
  return {};
}

class WorkStream final : public StreamHandler, public std::enable_shared_from_this<WorkStream> {
  // A callback for any thread, which calls `action(stream, outcome)` if the stream is still there.
  template <typename Action>
  auto on_loop(Action action) {
    return [weak = weak_from_this(), loop = call_.loop(), action = std::move(action)](auto outcome) mutable {
      loop->post([weak, action = std::move(action), outcome = std::move(outcome)]() mutable {
        const auto stream = weak.lock();
        if (!stream) return;
        action(*stream, std::move(outcome));
        stream->advance();
      });
    };
  }

 public:
  explicit WorkStream(StreamCall& call) : call_(call) {}

  void take(std::unique_ptr<Message> message, std::size_t /*size_bytes*/) override {
    std::shared_ptr<v1::WorkRequest> request(static_cast<v1::WorkRequest*>(message.release()));
    if (is_ending_) return;
    if (request->has_join() == (session_ != nullptr))
      return end_with(request->id(),
                      fail(ErrorCode::kInvalidRequest, "the first request alone must have a join"));
    if (session_) return serve(*request);

    const v1::WorkRequest::Join& join = request->join();
    if (join.detached()) return begin_work(*request, nullptr);
    is_joining_ = true;
    call_.api().queues().join(
        join.queue(),
        {join.worker(), join.client_id(), call_.peer_host(), {join.topics().begin(), join.topics().end()}},
        on_loop([request](WorkStream& stream, Result<std::shared_ptr<const void>> membership) {
          stream.is_joining_ = false;
          stream.begin_work(*request, std::move(membership));
        }));
  }

  void expect_return() override {
    // The end of its requests must not pass for the worker's leaving.
    is_ending_ = true;
    if (session_) session_->keep_locks();
  }

  void advance() override {
    if (!responses_.empty() && call_.can_write()) {
      held_.resize(held_.amount() - responses_.front().second);
      call_.hand_over(std::move(responses_.front().first));
      responses_.pop_front();
    }
    if (is_joining_) return;
    if (!is_ending_ && owed_ + std::ssize(responses_) < kMaxOwedResponses) call_.read();
    if (owed_ > 0 || !responses_.empty()) return;
    if (call_.requests_ended() && session_ && !is_ending_) {
      v1::WorkRequest closing;
      closing.set_close(true);
      return serve(closing);
    }
    if ((is_ending_ || call_.requests_ended()) && call_.can_write()) call_.finish();
  }

 private:
  void begin_work(v1::WorkRequest& request, Result<std::shared_ptr<const void>> membership) {
    const Status joined = finish_join(request.join(), std::move(membership));
    joined ? serve(request) : end_with(request.id(), joined);
  }

  Status finish_join(const v1::WorkRequest::Join& join, Result<std::shared_ptr<const void>> membership) {
    BATON_ASSIGN(membership_, std::move(membership));
    BATON_ASSIGN(session_, call_.api().queues().open_session(join.queue(), join.worker(),
                                                             /*follows_leader=*/true, join.detached()));
    queue_ = join.queue();
    Interest interest;
    for (const std::string& topic : join.topics()) interest[topic];
    interest_ = std::make_shared<const Interest>(std::move(interest));
    return {};
  }

  void serve(v1::WorkRequest& request) {
    const std::uint64_t id = request.id();
    Exchange exchange{.closes = request.close()};
    for (v1::Acknowledgement& each : *request.mutable_acknowledgements()) {
      Result<PartitionAcknowledgements> decoded = decode_acknowledgement(each);
      if (!decoded) return end_with(id, std::unexpected(decoded.error()));
      exchange.acknowledgements.push_back(std::move(*decoded));
    }
    if (request.has_receive() && !request.close()) {
      if (receives_ == kMaxReceives)
        return end_with(id,
                        fail(ErrorCode::kInvalidRequest, "{} receives are unanswered already", kMaxReceives));
      add_demand(id, request.receive(), exchange);
    }
    exchange.on_acknowledged = [](const Each<void>& /*none*/) {};
    if (!exchange.acknowledgements.empty() || exchange.closes) {
      ++owed_;
      exchange.on_acknowledged = on_loop([id](WorkStream& stream, const Each<void>& outcomes) {
        --stream.owed_;
        if (outcomes.empty()) return;
        auto response = std::make_unique<v1::WorkResponse>();
        for (const Status& outcome : outcomes) report_failure(outcome, *response->add_acknowledged());
        stream.respond(id, std::move(response));
      });
    }
    is_ending_ = request.close();
    if (is_ending_) membership_.reset();
    session_->exchange(std::move(exchange));
  }

  void add_demand(std::uint64_t id, const v1::WorkRequest::Receive& receive, Exchange& exchange) {
    ++owed_;
    ++receives_;
    exchange.demand = {
        interest_, static_cast<std::size_t>(std::max(receive.max_jobs(), 1)),
        call_.api().limit_fetch(call_.client_id(),
                                call_.memory()->is_spent() ? net::kSmallResponseBytes : kDeliveryBytes),
        Millis(receive.max_wait_ms())};
    exchange.on_received =
        on_loop([id, form = receive.form()](WorkStream& stream, Result<Received> received) {
          --stream.owed_;
          --stream.receives_;
          if (!received) return stream.end_with(id, std::unexpected(received.error()));
          auto response = std::make_unique<v1::WorkResponse>();
          response->set_lock_duration_ms(
              static_cast<std::int32_t>(stream.call_.api().queues().lock_duration(stream.queue_).count()));
          for (Delivery& delivery : received->deliveries) {
            const Status encoded = encode_delivery(std::move(delivery), form, *response->add_deliveries());
            if (!encoded) return stream.end_with(id, encoded);
          }
          stream.respond(id, std::move(response));
        });
  }

  void respond(std::uint64_t id, std::unique_ptr<v1::WorkResponse> response) {
    response->set_id(id);
    const std::size_t bytes = response->ByteSizeLong();
    held_.resize(held_.amount() + bytes);
    responses_.emplace_back(std::move(response), bytes);
  }

  void end_with(std::uint64_t id, const Status& failure) {
    is_ending_ = true;
    if (session_) session_->end_waits();
    auto response = std::make_unique<v1::WorkResponse>();
    report_failure(failure, *response);
    respond(id, std::move(response));
  }

  StreamCall& call_;
  std::string queue_;
  std::shared_ptr<const Interest> interest_;
  std::shared_ptr<const void> membership_;
  std::unique_ptr<QueueSession> session_;
  bool is_joining_ = false;
  bool is_ending_ = false;
  int owed_ = 0;
  int receives_ = 0;
  std::deque<std::pair<std::unique_ptr<v1::WorkResponse>, std::size_t>> responses_;  // With their sizes.
  Claim held_{call_.memory()};
};

}  // namespace

void add_work_stream(Routes& routes) {
  routes.add_stream<v1::WorkRequest>([](StreamCall& call) { return std::make_shared<WorkStream>(call); });
}

}  // namespace baton::broker::grpc_door
