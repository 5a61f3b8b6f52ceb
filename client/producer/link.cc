#include "client/producer/link.h"

#include <utility>

#include "client/net/rpc.h"

namespace baton::client {
namespace {

// A request takes no further batch once it is this large.
constexpr std::size_t kRequestBytes = std::size_t{1} << 20;

// The id of the empty request that confirm_receipt() sends.
constexpr std::uint64_t kReceiptId = 0;

v1::Acks to_api(Acks acks) {
  if (acks == Acks::kNone) return v1::ACKS_NONE;
  return acks == Acks::kLeader ? v1::ACKS_LEADER : v1::ACKS_ALL;
}

Result<Placement> placement_of(const v1::Stored& stored) {
  BATON_TRY(status_of(stored));
  return Placement{stored.offset(), stored.has_append_time_ms() ? stored.append_time_ms() : kNoTimestamp};
}

}  // namespace

Link::Link(Cluster& cluster, Node node, const ProducerOptions& options,
           std::function<void(const Failure&)> on_loss)
    : cluster_(cluster),
      node_(std::move(node)),
      acks_(options.acks),
      transactional_id_(options.transactional_id),
      max_in_flight_(static_cast<std::size_t>(options.max_in_flight)),
      on_loss_(std::move(on_loss)) {}

void Link::ask_for_turn(BatchSource& source) {
  waiting_.push_back(&source);
  pump();
}

// One request for each turn of the loop: partitions that become ready together travel together, and
// compression does not keep the loop from other clients for long.
void Link::pump() {
  if (pump_.is_active() || waiting_.empty() || in_flight_.size() >= max_in_flight_) return;
  pump_ = cluster_.loop().soon([this] {
    if (in_flight_.size() < max_in_flight_) send_request();
    pump();
  });
}

void Link::send_request() {
  v1::ProduceRequest request;
  std::vector<Part> parts;
  std::vector<BatchSource*> served;
  // The request borrows the batches' bytes for as long as it takes to serialise it.
  std::vector<std::string*> lenders;
  for (std::size_t bytes = 0; bytes < kRequestBytes && !waiting_.empty(); waiting_.pop_front()) {
    BatchSource& source = *served.emplace_back(waiting_.front());
    const auto sending = source.take_turn();
    if (!sending) continue;
    bytes += sending->bytes.size() + source.where().topic.size();
    parts.push_back({&source, sending->id});
    lenders.push_back(&sending->bytes);
    set_partition(*request.add_batches(), source.where()).mutable_batch()->swap(sending->bytes);
  }
  if (!parts.empty()) {
    request.set_id(next_id_++);
    request.set_acks(to_api(acks_));
    if (transactional_id_) request.mutable_transaction()->set_transactional_id(*transactional_id_);
    write(request);
    for (int index = 0; std::string * lender : lenders)
      request.mutable_batches(index++)->mutable_batch()->swap(*lender);
    in_flight_.push_back({request.id(), std::move(parts)});
    if (!timeout_.is_active()) watch_progress();
  }
  for (BatchSource* source : served) source->end_turn();
}

void Link::write(v1::ProduceRequest& request) {
  if (!stream_.is_open()) {
    stream_ = cluster_.transport().open(
        node_, rpc::kProduce,
        {.on_response = [this](const v1::ProduceResponse& response) { on_response(response); },
         .on_end = [this](const Failure& why) { on_broken(why); },
         .on_written = [this] { on_written(); }});
  }
  request.set_timeout_ms(static_cast<std::int32_t>(cluster_.request_timeout().count()));
  stream_.write(request);
}

void Link::confirm_receipt(std::function<void()> done) {
  if (!stream_.is_open()) return done();
  on_receipt_ = std::move(done);
  v1::ProduceRequest request;
  request.set_id(kReceiptId);
  request.set_acks(v1::ACKS_LEADER);
  write(request);
  watch_progress();
}

void Link::watch_progress() {
  liveness_.cancel();
  if (in_flight_.empty() && !on_receipt_) return timeout_.cancel();
  liveness_ = cluster_.watch(node_, [this](const Failure& why) { on_broken(why); });
  timeout_ = cluster_.loop().after(cluster_.request_timeout(), [this] {
    on_broken(fail(ErrorCode::kRequestTimedOut, "no answer from {}", describe(node_)).error());
  });
}

Link::Request Link::take_answered() {
  Request request = std::move(in_flight_.front());
  in_flight_.pop_front();
  watch_progress();
  pump();
  return request;
}

void Link::on_written() {
  if (acks_ != Acks::kNone || in_flight_.empty()) return;
  for (const Part& part : take_answered().parts) part.source->on_answer(part.batch, Placement{});
}

void Link::on_response(const v1::ProduceResponse& response) {
  if (acks_ == Acks::kNone) {
    for (const v1::Stored& stored : response.batches()) {
      if (const Status status = status_of(stored); !status) on_loss_(status.error());
    }
    if (response.id() == kReceiptId && on_receipt_) std::exchange(on_receipt_, nullptr)();
    return;
  }
  if (in_flight_.empty() || response.id() != in_flight_.front().id ||
      response.batches_size() != std::ssize(in_flight_.front().parts)) {
    return on_broken(fail(ErrorCode::kNetworkException, "{} answered out of turn", describe(node_)).error());
  }
  const Request request = take_answered();
  for (int index = 0; const Part& part : request.parts) {
    part.source->on_answer(part.batch, placement_of(response.batches(index++)));
  }
}

void Link::on_broken(const Failure& why) {
  stream_.close();
  timeout_.cancel();
  liveness_.cancel();
  for (const Request& request : std::exchange(in_flight_, {})) {
    for (const Part& part : request.parts) part.source->on_no_answer(part.batch, why);
  }
  pump();
  if (on_receipt_) std::exchange(on_receipt_, nullptr)();
}

}  // namespace baton::client
