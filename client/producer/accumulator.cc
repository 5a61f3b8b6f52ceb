#include "client/producer/accumulator.h"

#include <algorithm>
#include <list>
#include <random>
#include <unordered_map>

#include "client/errors.h"
#include "proto/partitioner.h"

namespace baton::client {
namespace {

// What a batch's bookkeeping takes besides its bytes.
constexpr std::size_t kBatchOverheadBytes = 512;

// The longest run of records without keys that goes to one partition.
constexpr std::size_t kStickyBytes = std::size_t{16} << 10;

}  // namespace

class Accumulator::Queue {
 public:
  Topic& topic;
  const TopicPartition where;
  // Only the last one still takes records.
  std::list<OpenBatch> batches{};
  Claim* last_claim = nullptr;
  // Of the last batch: how much of its buffer has been paid for.
  std::size_t paid_bytes = 0;
  // Of the last batch that was closed. The next one probably grows as large.
  std::size_t typical_bytes = 0;
  bool stirred = false;
};

struct Accumulator::Topic {
  std::int32_t partition_count() const { return static_cast<std::int32_t>(info->partitions.size()); }

  Queue& queue(PartitionIndex partition) {
    const auto found = queues.find(partition);
    if (found != queues.end()) return found->second;
    return queues.emplace(partition, Queue{*this, {info->name, partition}}).first->second;
  }

  // The next partition in turn that has a leader, if any has.
  Queue& next_in_turn() {
    for (std::int32_t tried = 0; tried < partition_count(); ++tried) {
      turn = (turn + 1) % info->partitions.size();
      if (info->partitions[turn].leader != kNoNode) break;
    }
    return queue(static_cast<PartitionIndex>(turn));
  }

  TopicPtr info;
  std::size_t batch_bytes = 0;
  std::unordered_map<PartitionIndex, Queue> queues;
  // Records without keys stay with one queue until its batch leaves or they reach kStickyBytes.
  Queue* sticky = nullptr;
  std::size_t sticky_bytes = 0;
  std::size_t turn = std::random_device{}();
};

Accumulator::Accumulator(const ProducerOptions& options, std::function<void()> stir)
    : linger_(options.linger),
      batch_bytes_(options.batch_bytes),
      buffer_bytes_(options.buffer_bytes),
      stir_(std::move(stir)) {}

Accumulator::~Accumulator() = default;

std::optional<Accumulator::Appended> Accumulator::append(const Destination& destination,
                                                         const NewRecord& record, SendCallback& callback,
                                                         Waiting waiting) {
  const std::size_t size_alone = BatchBuilder::size_alone(record);
  const std::size_t callback_bytes = callback ? sizeof(Outcome::Listener) : 0;

  std::unique_lock lock(mutex_);
  await_room(lock, size_alone + callback_bytes + kBatchOverheadBytes, waiting);
  Topic* topic = find(destination.topic);
  if (topic == nullptr || destination.partition.value_or(0) >= topic->partition_count()) return std::nullopt;

  const bool was_stirred = !stirred_.empty();
  Queue& queue = choose_queue(*topic, destination.partition, record);
  if (queue.batches.empty() || queue.batches.back().records.size_with(record) > topic->batch_bytes) {
    begin_batch(queue, size_alone);
  }
  OpenBatch& batch = queue.batches.back();
  Appended appended{.outcome = callback ? nullptr : batch.outcome, .index = batch.records.record_count()};
  batch.records.append(record);
  if (callback) batch.outcome->add({appended.index, record.timestamp, std::move(callback)});

  const std::size_t paid_bytes = std::max(queue.paid_bytes, batch.records.size_bytes());
  charge(*queue.last_claim, paid_bytes - std::exchange(queue.paid_bytes, paid_bytes) + callback_bytes);
  if (&queue == topic->sticky) topic->sticky_bytes += size_alone - kBatchHeaderBytes;

  const bool needs_stir = !was_stirred && !stirred_.empty();
  lock.unlock();
  if (needs_stir) stir_();
  return appended;
}

void Accumulator::await_room(std::unique_lock<std::mutex>& lock, std::size_t bytes, Waiting waiting) {
  const std::size_t limit = waiting.overdraw_instead ? 2 * buffer_bytes_ : buffer_bytes_;
  const auto may_go_on = [&] {
    return closed_ || refusal_ || used_bytes_ == 0 || used_bytes_ + bytes <= limit;
  };
  if (!may_go_on()) {
    const Millis longest_wait = waiting.overdraw_instead ? Millis(0) : waiting.at_most;
    ++waiters_;
    stop_lingering(lock);
    const bool has_room = wait_until(released_, lock, deadline_after(longest_wait), may_go_on);
    --waiters_;
    if (!has_room) {
      raise(ErrorCode::kBufferFull,
            "undelivered records fill buffer.memory ({} bytes), and max.block.ms ran out", buffer_bytes_);
    }
  }
  if (closed_) raise(ErrorCode::kClosed, "the producer is closed");
  if (refusal_) raise(*refusal_);
}

Accumulator::Topic* Accumulator::find(std::string_view name) {
  if (last_topic_ != nullptr && last_topic_->info->name == name) return last_topic_;
  const auto found = topics_.find(name);
  last_topic_ = found == topics_.end() ? nullptr : found->second.get();
  return last_topic_;
}

Accumulator::Queue& Accumulator::choose_queue(Topic& topic, std::optional<PartitionIndex> partition,
                                              const NewRecord& record) {
  if (partition) return topic.queue(*partition);
  if (record.key) return topic.queue(partition_for_key(*record.key, topic.partition_count()));
  if (topic.sticky == nullptr || topic.sticky->batches.empty() || topic.sticky_bytes >= kStickyBytes) {
    topic.sticky = &topic.next_in_turn();
    topic.sticky_bytes = 0;
  }
  return *topic.sticky;
}

void Accumulator::begin_batch(Queue& queue, std::size_t record_bytes) {
  if (!queue.batches.empty()) queue.typical_bytes = queue.batches.back().records.size_bytes();
  // The sender must hear of the first batch, and that it is full.
  if (queue.batches.size() <= 1) mark_stirred(queue);

  // Reserving saves copies as the batch grows, but only while memory is plentiful.
  const std::size_t expected =
      std::min(queue.typical_bytes + (queue.typical_bytes / 8), queue.topic.batch_bytes);
  const bool can_reserve = used_bytes_ + expected <= buffer_bytes_ / 2;
  queue.paid_bytes = std::max(record_bytes, can_reserve ? expected : 0);

  const std::uint64_t number = next_number_++;
  queue.batches.push_back(
      {BatchBuilder(queue.paid_bytes), std::make_shared<Outcome>(queue.where, number), steady_now()});
  queue.last_claim = &claims_.emplace_hint(claims_.end(), number, Claim{&queue, 0})->second;
  charge(*queue.last_claim, queue.paid_bytes + kBatchOverheadBytes);
}

void Accumulator::charge(Claim& claim, std::size_t bytes) {
  claim.bytes += bytes;
  used_bytes_ += bytes;
}

void Accumulator::mark_stirred(Queue& queue) {
  if (!std::exchange(queue.stirred, true)) stirred_.push_back(&queue);
}

// Call after raising `waiters_`, which makes every batch due.
void Accumulator::stop_lingering(std::unique_lock<std::mutex>& lock) {
  if (linger_ == Millis(0) || waiters_ > 1) return;
  for (const auto& [number, claim] : claims_) mark_stirred(*claim.queue);
  lock.unlock();
  stir_();
  lock.lock();
}

bool Accumulator::drain(Instant deadline) {
  std::unique_lock lock(mutex_);
  const auto is_drained = [this, end = next_number_] {
    return claims_.empty() || claims_.begin()->first >= end;
  };
  if (is_drained()) return true;
  ++waiters_;
  stop_lingering(lock);
  const bool drained = wait_until(released_, lock, deadline, is_drained);
  --waiters_;
  return drained;
}

void Accumulator::set_refusal(std::optional<Failure> refusal) {
  const std::lock_guard lock(mutex_);
  refusal_ = std::move(refusal);
  released_.notify_all();
}

void Accumulator::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  released_.notify_all();
}

std::size_t Accumulator::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

void Accumulator::learn(TopicPtr topic) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Topic>& known = topics_[topic->name];
  if (!known) known = std::make_unique<Topic>();
  if (!known->info || known->info->id != topic->id) known->batch_bytes = batch_bytes_;
  known->info = std::move(topic);
  known->sticky = nullptr;
}

std::vector<Accumulator::Queue*> Accumulator::take_stirred() {
  const std::lock_guard lock(mutex_);
  for (Queue* queue : stirred_) queue->stirred = false;
  return std::exchange(stirred_, {});
}

const TopicPartition& Accumulator::partition_of(const Queue& queue) { return queue.where; }

std::optional<Accumulator::Oldest> Accumulator::oldest(const Queue& queue) const {
  const std::lock_guard lock(mutex_);
  if (queue.batches.empty()) return std::nullopt;
  const OpenBatch& batch = queue.batches.front();
  const bool is_full = queue.batches.size() > 1 || batch.records.size_bytes() >= queue.topic.batch_bytes;
  return Oldest{.begun = batch.begun, .due = is_full || waiters_ > 0 ? batch.begun : batch.begun + linger_};
}

OpenBatch Accumulator::take_oldest(Queue& queue) {
  const std::lock_guard lock(mutex_);
  OpenBatch batch = std::move(queue.batches.front());
  queue.batches.pop_front();
  if (queue.batches.empty()) queue.typical_bytes = batch.records.size_bytes();
  return batch;
}

void Accumulator::avoid_size(Queue& queue, std::size_t refused_bytes) {
  const std::lock_guard lock(mutex_);
  queue.topic.batch_bytes = std::min(queue.topic.batch_bytes, refused_bytes / 2);
}

void Accumulator::release(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= claims_.extract(outcome.number()).mapped().bytes;
  if (waiters_ > 0) released_.notify_all();
}

}  // namespace baton::client
