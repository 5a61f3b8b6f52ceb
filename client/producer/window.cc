#include "client/producer/window.h"

#include <algorithm>
#include <vector>

#include "proto/record_reader.h"

namespace baton::client {
namespace {

// Records stamped closer together than this are taken to share a verdict on their timestamps.
constexpr TimestampMs kSimilarTimesMs = 60'000;

bool is_sequence_error(ErrorCode code) {
  return code == ErrorCode::kOutOfOrderSequenceNumber || code == ErrorCode::kUnknownProducerId ||
         code == ErrorCode::kInvalidProducerEpoch;
}

bool is_size_error(ErrorCode code) {
  return code == ErrorCode::kMessageTooLarge || code == ErrorCode::kRecordListTooLarge;
}

// Whether the broker might take some of the records, having refused them together.
bool may_be_partly_acceptable(std::span<const RecordView> records, ErrorCode why) {
  if (records.size() < 2) return false;
  if (why == ErrorCode::kInvalidRecord) {  // A compacted topic needs keys.
    const auto has_key = [](const RecordView& record) { return record.key.has_value(); };
    return std::ranges::any_of(records, has_key) && !std::ranges::all_of(records, has_key);
  }
  if (why == ErrorCode::kInvalidTimestamp) {
    const auto [first, last] = std::ranges::minmax(records, {}, &RecordView::timestamp);
    return last.timestamp - first.timestamp > kSimilarTimesMs;
  }
  return is_size_error(why);
}

std::string build(std::span<const RecordView> records, Compression codec, const ProducerStamp& stamp) {
  BatchBuilder builder;
  std::vector<HeaderView> headers;
  for (const RecordView& record : records) {
    headers.clear();
    for (const HeaderView& header : record.headers) headers.push_back(header);
    builder.append({record.timestamp, record.key, record.value, headers});
  }
  return std::move(builder).finish(codec, stamp);
}

}  // namespace

void Window::set_producer_id(ProducerId id, std::int16_t epoch) {
  next_stamp_ = {id, epoch, 0, settings_.transactional};
  has_stamp_ = true;
  renumber();
}

bool Window::is_blocked() const {
  return in_flight_ >= open_size() || needs_new_epoch_ || needs_producer_id();
}

bool Window::can_add() const { return !is_blocked() && std::ssize(batches_) < open_size() && !next_unsent(); }

void Window::add(OpenBatch batch) {
  const ProducerStamp stamp = take_stamp(batch.records.record_count());
  batches_.push_back({.id = next_id_++,
                      .bytes = std::move(batch.records).finish(settings_.compression, stamp),
                      .outcome = std::move(batch.outcome),
                      .begun = batch.begun});
}

std::optional<int> Window::next_unsent() const {
  int position = 0;
  for (auto batch = batches_.begin(); batch != batches_.end() && position < open_size();
       ++batch, ++position) {
    if (!batch->in_flight && !batch->result) return position;
  }
  return std::nullopt;
}

bool Window::can_send() const { return !is_blocked() && next_unsent(); }

Window::Sending Window::send_next() {
  Batch& batch = *std::next(batches_.begin(), next_unsent().value());
  batch.in_flight = true;
  ++in_flight_;
  return {batch.id, batch.bytes};
}

Window::Batches::iterator Window::land(BatchId id) {
  --in_flight_;
  const auto batch = std::ranges::find(batches_, id, &Batch::id);
  if (batch != batches_.end()) batch->in_flight = false;
  return batch;
}

Window::Advice Window::on_answer(BatchId id, Result<Placement> answer) {
  // The broker has the batch, but no longer knows where.
  if (!answer && answer.error().code == ErrorCode::kDuplicateSequenceNumber) answer = Placement{};

  Advice advice;
  if (const auto batch = land(id); batch != batches_.end()) {
    if (answer) {
      batch->result = std::move(answer);
      if (batch == batches_.begin()) troubled_ = false;
    } else {
      advice = on_refusal(batch, std::move(answer).error());
    }
  }
  retire_settled();
  renumber_if_due();
  return advice;
}

void Window::on_no_answer(BatchId id) {
  land(id);
  troubled_ = true;
  renumber_if_due();
}

Window::Advice Window::on_refusal(Batches::iterator batch, Failure why) {
  troubled_ = true;
  if (is_retriable(why.code)) return {.pause = true};
  if (settings_.idempotent && is_sequence_error(why.code)) {
    if (batch != batches_.begin()) return {};
    needs_new_epoch_ = !settings_.transactional;
    // Renumbering cannot be expected to help a batch that already starts an epoch.
    if (needs_new_epoch_) return {.pause = BatchView::trusted(batch->bytes).base_sequence() == 0};
  }
  if (const auto size = split(batch, why.code)) return {.refused_bytes = is_size_error(why.code) ? *size : 0};
  batch->result = std::unexpected(std::move(why));
  return {};
}

std::optional<std::size_t> Window::split(Batches::iterator batch, ErrorCode why) {
  const BatchView whole = BatchView::trusted(batch->bytes);
  Result<RecordReader> reader = RecordReader::open(whole);
  if (!reader) return std::nullopt;
  std::vector<RecordView> all;
  while (const RecordView* record = reader->next()) all.push_back(*record);
  if (!may_be_partly_acceptable(all, why)) return std::nullopt;

  // The halves keep their records' sequence numbers, so the batches after them stay valid.
  const std::span<const RecordView> records = all;
  const std::int32_t half = whole.record_count() / 2;
  const ProducerStamp first{whole.producer_id(), whole.producer_epoch(), whole.base_sequence(),
                            settings_.transactional};
  ProducerStamp second = first;
  if (settings_.idempotent) second.base_sequence = advance_sequence(first.base_sequence, half);

  const std::size_t size = kBatchHeaderBytes + reader->encoded().size();
  batches_.insert(batch, {.id = next_id_++,
                          .bytes = build(records.first(half), settings_.compression, first),
                          .outcome = batch->outcome,
                          .begun = batch->begun,
                          .ends_outcome = false});
  batch->bytes = build(records.subspan(half), settings_.compression, second);
  return size;
}

ProducerStamp Window::take_stamp(std::int32_t record_count) {
  const ProducerStamp stamp = next_stamp_;
  if (settings_.idempotent) next_stamp_.base_sequence = advance_sequence(stamp.base_sequence, record_count);
  return stamp;
}

void Window::renumber_if_due() {
  if (!needs_new_epoch_ || in_flight_ > 0) return;
  needs_new_epoch_ = false;
  if (next_stamp_.epoch == INT16_MAX) {
    has_stamp_ = false;
  } else {
    set_producer_id(next_stamp_.id, static_cast<std::int16_t>(next_stamp_.epoch + 1));
  }
}

void Window::renumber() {
  for (Batch& batch : batches_) {
    if (!batch.result)
      stamp_producer(batch.bytes, take_stamp(BatchView::trusted(batch.bytes).record_count()));
  }
}

std::optional<Instant> Window::oldest() const {
  return batches_.empty() ? std::nullopt : std::optional(batches_.front().begun);
}

void Window::give_up(Instant begun, const Failure& why) {
  for (Batch& batch : batches_) {
    if (batch.begun <= begun && !batch.result) batch.result = std::unexpected(why);
  }
  retire_settled();
}

void Window::retire_settled() {
  while (!batches_.empty() && batches_.front().result) {
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    batch.outcome->settle(BatchView::trusted(batch.bytes).record_count(), std::move(*batch.result));
    if (batch.ends_outcome) finished_(std::move(batch.outcome));
  }
}

}  // namespace baton::client
