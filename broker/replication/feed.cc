#include "broker/replication/feed.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "baton/peer/replication.pb.h"
#include "broker/partitions/partition_table.h"
#include "broker/replication/move_limiter.h"

namespace baton::broker {
namespace {

// What each queue may add to one update, besides a larger batch.
constexpr std::size_t kMaxUpdateBytes = std::size_t{1} << 20;
constexpr std::size_t kBytesPerPart = 64;
constexpr int kMaxUnsentParts = 1'000'000;

// A follower needs the high watermark only to clean its log and to take over quickly. So that goes with the
// next records or the next tick, instead of doubling the messages.
constexpr Millis kTick{100};
constexpr int kTicksPerHeartbeat = 5;

CopyProgress decode(const peer::Report::Progress& progress) {
  return {progress.durable_offset(), progress.start_offset(), progress.compacted_offset()};
}

}  // namespace

void encode(const Failure& failure, peer::Error& error) {
  error.set_code(std::to_underlying(failure.code));
  error.set_message(printable(failure.message));
}

struct Feed::Slot final : PartitionWatcher {
  Slot(Feed& owner, SlotId number, std::shared_ptr<Partition> fed, Offset from)
      : feed(owner), id(number), partition(std::move(fed)), next_offset(from) {}

  void on_partition_changed() override { feed.note_change(*this); }

  // A partition that this node no longer leads has forgotten the slot, so these two need not succeed.
  void acknowledge(const CopyProgress& progress) const {
    std::ignore = partition->as_leader(kNoEpoch, &LeaderRole::acknowledge, *this, progress);
  }
  void detach() const { std::ignore = partition->as_leader(kNoEpoch, &LeaderRole::detach, *this); }

  Result<LeaderRole::FeedBounds> bounds() const {
    return partition->as_leader(kNoEpoch, &LeaderRole::feed_bounds, *this);
  }

  Feed& feed;
  const SlotId id;
  const std::shared_ptr<Partition> partition;
  Offset next_offset;
  LeaderBounds told;
  bool is_queued = false;   // In a queue, or being read.
  bool is_overdue = false;  // A tick has passed since it was deferred.
  bool changed = false;     // Guarded by the feed's mutex.
};

struct Feed::Chunk {
  std::string batches;
  Offset next_offset = kNoOffset;
  bool would_block = false;
};

Feed::Feed(Dependencies dependencies, std::shared_ptr<Executor> loop, std::function<void()> on_news)
    : dependencies_(std::move(dependencies)),
      loop_(std::move(loop)),
      on_news_(std::move(on_news)),
      outgoing_(std::make_unique<peer::Update>()) {}

Feed::~Feed() {
  for (const auto& [id, slot] : slots_) slot->detach();
  dependencies_.timers.cancel(timer_);
}

bool Feed::takes_reports() const { return outgoing_->parts_size() < kMaxUnsentParts; }

void Feed::take(const peer::Report& report) {
  if (!follower_) {
    if (const Status greeted = greet(report.hello()); !greeted)
      return encode(greeted.error(), *outgoing_->mutable_error());
    tick_later();
  }
  for (const peer::Report::Close& closed : report.closes()) {
    const Slot* slot = find(closed.slot());
    if (slot != nullptr && slot->partition->fence(closed.leader_epoch())) dependencies_.on_outdated();
    close(closed.slot());
  }
  for (const peer::Report::Open& request : report.opens()) open(request);
  for (const peer::Report::Progress& progress : report.progress()) {
    if (const Slot* slot = find(progress.slot())) slot->acknowledge(decode(progress));
  }
}

Status Feed::greet(const peer::Report::Hello& hello) {
  if (hello.cluster() != dependencies_.cluster.raw() || hello.leader() != dependencies_.self) {
    return fail(ErrorCode::kInvalidRequest, "that address belongs to node {} of cluster {}",
                dependencies_.self, dependencies_.cluster.to_string());
  }
  follower_ = Self{{hello.node(), hello.incarnation()}, hello.run()};
  return {};
}

void Feed::open(const peer::Report::Open& request) {
  const SlotId id = request.progress().slot();
  close(id);
  const TopicId topic_id = Uuid::from_bytes(request.topic_id()).value_or(TopicId{});
  const auto partition = dependencies_.partitions.find({{request.topic(), request.partition()}, topic_id});
  if (!partition) return close_with(id, partition.error());

  auto slot = std::make_unique<Slot>(*this, id, *partition, request.end_offset());
  const CopyEnd copy{request.end_offset(), request.last_epoch(), decode(request.progress())};
  const Result<CopyVerdict> verdict =
      (*partition)->as_leader(request.leader_epoch(), &LeaderRole::attach, *follower_, copy, *slot);
  if (!verdict) return close_with(id, verdict.error());
  if (verdict->is_accepted()) return enqueue(*(slots_[id] = std::move(slot)), ready_);

  peer::Update::Part& part = *outgoing_->add_parts();
  part.set_slot(id);
  if (verdict->restart_at) return part.set_restart_at(*verdict->restart_at);
  part.mutable_divergence()->set_epoch(verdict->shared_until->epoch);
  part.mutable_divergence()->set_end_offset(verdict->shared_until->end_offset);
}

void Feed::close(SlotId id) {
  if (const auto closed = slots_.extract(id)) closed.mapped()->detach();
}

void Feed::close_with(SlotId id, const Failure& failure) {
  close(id);
  peer::Update::Part& part = *outgoing_->add_parts();
  part.set_slot(id);
  encode(failure, *part.mutable_error());
}

Feed::Slot* Feed::find(SlotId id) {
  const auto found = slots_.find(id);
  return found == slots_.end() ? nullptr : found->second.get();
}

std::unique_ptr<peer::Update> Feed::next() {
  take_changes();
  serve_some(ready_);
  serve_some(behind_);
  while (!is_reading_disk_ && !cold_.empty()) serve_first(cold_, kMaxUpdateBytes);

  if (outgoing_->parts().empty() && !outgoing_->has_error() && silent_ticks_ < kTicksPerHeartbeat) {
    if (has_more()) loop_->post(news());
    return nullptr;
  }
  silent_ticks_ = 0;
  outgoing_bytes_ = 0;
  return std::exchange(outgoing_, std::make_unique<peer::Update>());
}

void Feed::serve_some(std::deque<SlotId>& queue) {
  const std::size_t limit = outgoing_bytes_ + kMaxUpdateBytes;
  for (std::size_t left = queue.size(); left > 0 && outgoing_bytes_ < limit; --left) {
    serve_first(queue, limit - outgoing_bytes_);
  }
}

void Feed::serve_first(std::deque<SlotId>& queue, std::size_t max_bytes) {
  Slot* found = find(queue.front());
  queue.pop_front();
  if (found == nullptr) return;
  Slot& slot = *found;
  slot.is_queued = false;
  const Result<LeaderRole::FeedBounds> leader = slot.bounds();
  if (!leader) return close_with(slot.id, leader.error());
  if (slot.next_offset >= leader->end) return send(slot, Chunk{.next_offset = slot.next_offset});

  if (&queue == &ready_ && !leader->is_awaited) return enqueue(slot, behind_);

  if (leader->is_move)
    max_bytes = std::min(max_bytes, dependencies_.moves.allowance(dependencies_.timers.now()));
  if (max_bytes == 0) {
    deferred_.insert(slot.id);
    return;
  }

  const bool may_block = &queue == &cold_;
  const storage::ReadRequest request{
      .offset = slot.next_offset, .max_bytes = max_bytes, .may_block = may_block};
  if (may_block) return read_on_disk_thread(slot, request);
  Result<Chunk> chunk = read(*slot.partition, request);
  if (!chunk || !chunk->would_block) return send(slot, std::move(chunk));
  enqueue(slot, cold_);
}

Result<Feed::Chunk> Feed::read(const Partition& partition, const storage::ReadRequest& request) {
  BATON_ASSIGN(storage::ReadResult records, partition.read(request));
  Chunk chunk{.next_offset = records.next_offset, .would_block = records.would_block};
  BATON_ASSIGN(chunk.batches, std::move(records).take_bytes());
  return chunk;
}

void Feed::read_on_disk_thread(Slot& slot, const storage::ReadRequest& request) {
  slot.is_queued = true;
  is_reading_disk_ = true;
  dependencies_.disk.post(
      [weak = weak_from_this(), loop = loop_, id = slot.id, partition = slot.partition, request] {
        loop->post([weak, id, chunk = read(*partition, request)]() mutable {
          const auto feed = weak.lock();
          if (!feed) return;
          feed->is_reading_disk_ = false;
          if (Slot* waiting = feed->find(id)) {
            waiting->is_queued = false;
            feed->send(*waiting, std::move(chunk));
          }
          feed->on_news_();
        });
      });
}

void Feed::send(Slot& slot, Result<Chunk> chunk) {
  // Asked after the read, since the node may meanwhile have lost the partition and had its log cut.
  const Result<LeaderRole::FeedBounds> leader = slot.bounds();
  if (!leader || !chunk) return close_with(slot.id, leader ? chunk.error() : leader.error());

  const LeaderBounds& bounds = leader->bounds;
  slot.next_offset = chunk->next_offset;
  const bool is_urgent =
      bounds.start != slot.told.start || bounds.tombstone_limit != slot.told.tombstone_limit;
  if (!chunk->batches.empty() || is_urgent ||
      (std::exchange(slot.is_overdue, false) && bounds != slot.told)) {
    if (leader->is_move) dependencies_.moves.spend(chunk->batches.size(), dependencies_.timers.now());
    outgoing_bytes_ += chunk->batches.size() + kBytesPerPart;
    slot.told = bounds;
    peer::Update::Part& part = *outgoing_->add_parts();
    part.set_slot(slot.id);
    peer::Update::Records& records = *part.mutable_records();
    records.set_batches(std::move(chunk->batches));
    records.set_start_offset(bounds.start);
    records.set_high_watermark(bounds.high_watermark);
    records.set_tombstone_limit(bounds.tombstone_limit);
  }
  if (slot.next_offset < leader->end) return enqueue(slot, ready_);
  if (slot.told.high_watermark < slot.next_offset) deferred_.insert(slot.id);
}

void Feed::enqueue(Slot& slot, std::deque<SlotId>& queue) {
  if (!std::exchange(slot.is_queued, true)) queue.push_back(slot.id);
}

void Feed::tick_later() {
  Scheduler& timers = dependencies_.timers;
  timer_ = timers.post_at(timers.now() + kTick, [weak = weak_from_this(), loop = loop_] {
    loop->post([weak] {
      if (const auto feed = weak.lock()) feed->tick();
    });
  });
}

void Feed::tick() {
  silent_ticks_ = std::min(silent_ticks_ + 1, kTicksPerHeartbeat);
  for (const SlotId id : std::exchange(deferred_, {})) {
    if (Slot* slot = find(id)) {
      slot->is_overdue = true;
      enqueue(*slot, ready_);
    }
  }
  tick_later();
  on_news_();
}

void Feed::note_change(Slot& slot) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(slot.changed, true)) return;
  if (changed_.empty()) loop_->post(news());
  changed_.push_back(slot.id);
}

void Feed::take_changes() {
  const std::scoped_lock lock(mutex_);
  for (const SlotId id : changed_) {
    if (Slot* slot = find(id)) {
      slot->changed = false;
      enqueue(*slot, ready_);
    }
  }
  changed_.clear();
}

Task Feed::news() {
  return [weak = weak_from_this()] {
    if (const auto feed = weak.lock()) feed->on_news_();
  };
}

}  // namespace baton::broker
