#include <algorithm>

#include "baton/v1/broker.pb.h"
#include "broker/api/records_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/net/memory_pressure.h"
#include "proto/record_reader.h"

namespace baton::broker::grpc_door {
namespace {

// Leaves room within the 4 MiB that gRPC's clients accept by default.
constexpr std::size_t kDefaultMaxBytes = std::size_t{3} << 20;
// Plain records are inflated, and take several times their size in memory.
constexpr std::size_t kMaxPlainBytes = std::size_t{16} << 20;

FetchRequest decode_fetch(const v1::FetchRequest& request) {
  FetchRequest decoded{.forget = decode_partitions(request.forget()),
                       .max_wait = Millis(request.max_wait_ms()),
                       .max_bytes = kDefaultMaxBytes,
                       .isolation = decode_isolation(request.isolation()),
                       .rack = request.rack()};
  if (request.min_bytes() > 0) decoded.min_bytes = request.min_bytes();
  if (request.max_bytes() > 0) decoded.max_bytes = request.max_bytes();
  for (const v1::FetchPosition& seek : request.seek()) {
    FetchPosition& position = decoded.seek.emplace_back();
    position.partition = {decode_where(seek), decode_topic_id(seek.topic_id()), decode_leader_epoch(seek)};
    position.offset = seek.offset();
    if (seek.max_bytes() > 0) position.max_bytes = seek.max_bytes();
  }
  return decoded;
}

// Puts what was read into one response, in the form that was asked for. A small batch can inflate to many
// plain records, so these have a budget of their own, and those beyond it are left for the next response.
class RecordEncoder {
 public:
  RecordEncoder(v1::RecordForm form, std::size_t max_bytes)
      : form_(form), budget_bytes_(std::clamp(max_bytes, kDefaultMaxBytes, kMaxPlainBytes)) {}

  // For when memory is short. The first record is added whatever its size.
  void keep_small() { budget_bytes_ = net::kSmallResponseBytes; }

  // Returns the offset after what it added.
  Result<Offset> add(storage::ReadResult read, v1::FetchedPartition& out) {
    const Offset read_end = read.next_offset;
    BATON_ASSIGN(std::string bytes, std::move(read).take_bytes());
    if (form_ == v1::RECORD_FORM_BATCHES) {
      out.set_batches(std::move(bytes));
      return read_end;
    }
    BatchSplitter batches(bytes);
    while (const std::optional<BatchView> batch = batches.next()) {
      BATON_ASSIGN(const std::optional<Offset> left_from, add_plain(*batch, out));
      if (left_from) return *left_from;
    }
    BATON_TRY(batches.status());
    return read_end;
  }

 private:
  // The field's tag and length.
  static constexpr std::size_t kFramingBytes = 5;

  // Returns the offset from which records did not fit, if any.
  Result<std::optional<Offset>> add_plain(BatchView batch, v1::FetchedPartition& out) {
    if (batch.is_control()) return std::nullopt;
    if (spent_bytes_ >= budget_bytes_) return std::max(batch.base_offset(), out.fetch_offset());
    BATON_ASSIGN(RecordReader records, RecordReader::open(batch));
    while (const RecordView* record = records.next()) {
      if (record->offset < out.fetch_offset()) continue;
      v1::Record encoded = encode_record(*record, batch.leader_epoch());
      const bool is_first = spent_bytes_ == 0;
      spent_bytes_ += encoded.ByteSizeLong() + kFramingBytes;
      if (spent_bytes_ > budget_bytes_ && !is_first) return record->offset;
      *out.add_records() = std::move(encoded);
    }
    BATON_TRY(records.status());
    return std::nullopt;
  }

  v1::RecordForm form_;
  std::size_t budget_bytes_;
  std::size_t spent_bytes_ = 0;
};

void encode_bounds(const FetchedPartition& fetched, v1::FetchedPartition& out) {
  encode_where(fetched.where, out);
  out.set_fetch_offset(fetched.fetch_offset);
  out.set_next_offset(fetched.fetch_offset);
  out.set_start_offset(fetched.bounds.start);
  out.set_high_watermark(fetched.bounds.high_watermark);
  out.set_last_stable_offset(fetched.bounds.last_stable);
  if (fetched.nearer_replica != kNoNode) out.set_nearer_replica(fetched.nearer_replica);
  if (fetched.records_behind) out.set_records_behind(*fetched.records_behind);
}

std::size_t bytes_in_files(const FetchReply& reply) {
  std::size_t bytes = 0;
  for (const FetchedPartition& fetched : reply) bytes += fetched.read.slice.size;
  return bytes;
}

// It holds at most three requests: one whose response is being written, one that is being fetched, and the
// next, which ends that one's wait. A large reply stays in its files until it can be written, and there is
// memory for it.
class FetchStream final : public StreamHandler {
 public:
  explicit FetchStream(StreamCall& call)
      : call_(call), session_(call.api().records().open_fetch_session(call.loop())) {
    session_->limit_replies_while([memory = call.memory()] { return memory->is_spent(); });
  }

  void take(std::unique_ptr<Message> message, std::size_t /*size_bytes*/) override {
    waiting_.reset(static_cast<v1::FetchRequest*>(message.release()));
    session_->end_wait();
    advance();
  }

  void advance() override {
    // The session may call back before it returns.
    if (std::exchange(is_advancing_, true)) return;
    while (respond() || fetch()) {
    }
    is_advancing_ = false;
    if (!waiting_) call_.read();
    if (!waiting_ && !encoder_ && call_.requests_ended() && call_.can_write()) call_.finish();
  }

 private:
  // Each of these two returns whether it moved a request on.

  bool fetch() {
    if (!waiting_ || encoder_ || (!call_.can_write() && call_.memory()->is_spent())) return false;
    FetchRequest decoded = decode_fetch(*waiting_);
    decoded.max_bytes = call_.api().limit_fetch(call_.client_id(), decoded.max_bytes);
    encoder_.emplace(waiting_->form(), decoded.max_bytes);
    waiting_.reset();
    // The session dies with this stream, and then never calls back.
    session_->fetch(std::move(decoded), [this](FetchReply reply) {
      for (const FetchedPartition& fetched : reply) held_.resize(held_.amount() + fetched.read.buffer.size());
      reply_ = std::move(reply);
      advance();
    });
    return true;
  }

  bool respond() {
    if (!reply_ || !call_.can_write()) return false;
    if (call_.memory()->is_spent()) {
      encoder_->keep_small();
      if (bytes_in_files(*reply_) > net::kSmallResponseBytes) {
        call_.wake_after(net::kMemoryCheckInterval);
        return false;
      }
    }
    call_.hand_over(std::make_unique<v1::FetchResponse>(deliver(std::move(*reply_), *encoder_)));
    reply_.reset();
    encoder_.reset();
    held_.resize(0);
    return true;
  }

  // Encodes the reply, and moves the session past what the response holds.
  v1::FetchResponse deliver(FetchReply reply, RecordEncoder encoder) {
    v1::FetchResponse response;
    for (const FetchedPartition& fetched : reply) encode_bounds(fetched, *response.add_partitions());

    // The partitions take turns at having the budget first.
    ++turn_;
    for (std::size_t i = 0; i < reply.size(); ++i) {
      const std::size_t index = (turn_ + i) % reply.size();
      FetchedPartition& fetched = reply[index];
      v1::FetchedPartition& out = *response.mutable_partitions(static_cast<int>(index));
      if (report_failure(fetched.status, out)) continue;

      const Result<Offset> next = encoder.add(std::move(fetched.read), out);
      if (report_failure(next, out)) {
        out.clear_records();
        session_->forget(fetched.where);
      } else {
        out.set_next_offset(*next);
        session_->move_to(fetched.where, *next);
      }
    }
    return response;
  }

  StreamCall& call_;
  std::shared_ptr<FetchSession> session_;
  std::unique_ptr<v1::FetchRequest> waiting_;
  std::optional<RecordEncoder> encoder_;  // From the start of a fetch until its response is written.
  std::optional<FetchReply> reply_;
  Claim held_{call_.memory()};  // For the part of the reply that is in memory.
  bool is_advancing_ = false;
  std::size_t turn_ = 0;
};

}  // namespace

void add_fetch_stream(Routes& routes) {
  routes.add_stream<v1::FetchRequest>([](StreamCall& call) { return std::make_shared<FetchStream>(call); });
}

}  // namespace baton::broker::grpc_door
