#include <algorithm>
#include <deque>

#include "baton/v1/broker.pb.h"
#include "broker/api/records_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/monitor/request_timer.h"
#include "broker/transactions/transaction_messages.h"

namespace baton::broker::grpc_door {
namespace {

// A stream is not read while this many of its requests, or this many bytes, are unanswered. While the node is
// short of memory, it gets on with one request at a time.
constexpr std::size_t kMaxPendingProduces = 1024;
constexpr std::size_t kMaxPendingBytes = std::size_t{32} << 20;

ProducedRecord decode_record(const v1::ProducedRecord& record) {
  ProducedRecord decoded{.topic = record.topic()};
  if (record.has_partition()) decoded.partition = record.partition();
  if (record.has_timestamp_ms()) decoded.timestamp = record.timestamp_ms();
  if (record.has_key()) decoded.key = record.key();
  if (record.has_value()) decoded.value = record.value();
  for (const v1::Header& header : record.headers()) {
    decoded.headers.push_back(
        {header.name(), header.has_value() ? NullableBytes(header.value()) : std::nullopt});
  }
  return decoded;
}

// The result borrows from `request`.
ProduceRequest decode_produce(const v1::ProduceRequest& request) {
  ProduceRequest decoded{.acks = request.acks() == v1::ACKS_ALL ? Acks::kAll : Acks::kLeader};
  if (request.timeout_ms() > 0) decoded.timeout = Millis(request.timeout_ms());
  if (request.has_transaction())
    decoded.transaction = {request.transaction().transactional_id(), decode_producer(request.transaction())};
  for (const v1::ProducedBatch& batch : request.batches()) {
    decoded.batches.push_back({batch.topic(), batch.partition(), batch.batch()});
  }
  for (const v1::ProducedRecord& record : request.records()) decoded.records.push_back(decode_record(record));
  return decoded;
}

ProduceReply refuse_acks(const v1::ProduceRequest& request) {
  const Result<Stored> refusal =
      fail(ErrorCode::kInvalidRequiredAcks, "acks is {}, which is not ACKS_ALL, ACKS_LEADER or ACKS_NONE",
           static_cast<int>(request.acks()));
  return {.batches = std::vector(request.batches_size(), refusal),
          .records = std::vector(request.records_size(), refusal)};
}

void encode_stored(const Result<Stored>& stored, PartitionIndex asked_for, v1::Stored& out) {
  report_failure(stored, out);
  const Stored place = stored.value_or(Stored{.partition = asked_for});
  out.set_partition(place.partition);
  out.set_offset(place.offset);
  if (place.append_time != kNoTimestamp) out.set_append_time_ms(place.append_time);
  out.set_start_offset(place.start_offset);
}

v1::ProduceResponse encode_reply(const v1::ProduceRequest& request, const ProduceReply& reply) {
  v1::ProduceResponse response;
  response.set_id(request.id());
  for (int i = 0; i < request.batches_size(); ++i) {
    encode_stored(reply.batches[i], request.batches(i).partition(), *response.add_batches());
  }
  for (int i = 0; i < request.records_size(); ++i) {
    const v1::ProducedRecord& record = request.records(i);
    encode_stored(reply.records[i], record.has_partition() ? record.partition() : -1,
                  *response.add_records());
  }
  return response;
}

bool is_all_stored(const ProduceReply& reply) {
  const auto is_stored = [](const Result<Stored>& outcome) { return outcome.has_value(); };
  return std::ranges::all_of(reply.batches, is_stored) && std::ranges::all_of(reply.records, is_stored);
}

// Lets requests wait for their commits side by side, and sends the answers in the requests' order.
class ProduceStream final : public StreamHandler, public std::enable_shared_from_this<ProduceStream> {
 public:
  explicit ProduceStream(StreamCall& call)
      : call_(call), session_(call.api().records().open_produce_session(call.loop())) {}

  void take(std::unique_ptr<Message> message, std::size_t size_bytes) override {
    std::unique_ptr<v1::ProduceRequest> request(static_cast<v1::ProduceRequest*>(message.release()));
    Pending& pending = pending_.emplace_back(Pending{.size_bytes = size_bytes});
    pending_bytes_.resize(pending_bytes_.amount() + size_bytes);
    if (!v1::Acks_IsValid(request->acks())) return settle(pending, *request, refuse_acks(*request));

    // The callback keeps the borrowed bytes alive, even if the client goes away.
    ProduceRequest decoded = decode_produce(*request);
    session_->produce(std::move(decoded), [weak = weak_from_this(), &pending,
                                           request = std::move(request)](const ProduceReply& reply) {
      if (const auto self = weak.lock()) {
        self->settle(pending, *request, reply);
        self->advance();
      }
    });
  }

  void advance() override {
    while (!pending_.empty() && pending_.front().settled && call_.can_write()) {
      const Pending& first = pending_.front();
      if (first.response) call_.write(*first.response);
      pending_bytes_.resize(pending_bytes_.amount() - first.size_bytes);
      pending_.pop_front();
    }
    const bool has_room = pending_.size() < kMaxPendingProduces && pending_bytes_.amount() < kMaxPendingBytes;
    if (pending_.empty() || (has_room && !call_.memory()->is_spent())) call_.read();
    if (pending_.empty() && call_.requests_ended() && call_.can_write()) call_.finish();
  }

 private:
  struct Pending {
    std::size_t size_bytes = 0;  // Of the request, and then of the response.
    Instant arrival = steady_now();
    bool settled = false;
    std::optional<v1::ProduceResponse> response{};
  };

  void settle(Pending& pending, const v1::ProduceRequest& request, const ProduceReply& reply) {
    static const metrics::Timer timer = request_timer(Endpoint::kGrpcDoor, "Produce");
    timer.observe(steady_now() - pending.arrival);
    pending.settled = true;
    pending_bytes_.resize(pending_bytes_.amount() - std::exchange(pending.size_bytes, 0));
    if (request.acks() == v1::ACKS_NONE && is_all_stored(reply)) return;
    pending.response = encode_reply(request, reply);
    pending.size_bytes = pending.response->ByteSizeLong();
    pending_bytes_.resize(pending_bytes_.amount() + pending.size_bytes);
  }

  StreamCall& call_;
  std::shared_ptr<ProduceSession> session_;
  std::deque<Pending> pending_;  // Callbacks refer to its elements, which a deque does not move.
  Claim pending_bytes_{call_.memory()};
};

}  // namespace

void add_produce_stream(Routes& routes) {
  routes.add_stream<v1::ProduceRequest>(
      [](StreamCall& call) { return std::make_shared<ProduceStream>(call); });
}

}  // namespace baton::broker::grpc_door
