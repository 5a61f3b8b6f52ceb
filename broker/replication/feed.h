#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "broker/partitions/partition.h"

namespace baton::peer {
class Error;
class Report;
class Report_Hello;  // NOLINT(readability-identifier-naming): Protobuf's name.
class Report_Open;   // NOLINT(readability-identifier-naming): Protobuf's name.
class Update;
}  // namespace baton::peer

namespace baton::broker {

class MoveLimiter;
class PartitionTable;

void encode(const Failure& failure, peer::Error& error);

// The leader's end of one follower's stream. It looks only at the partitions that have changed, and reads
// only when the stream can take more, so a slow follower holds no memory.
//
// Use it only on the executor that it was opened with.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  struct Dependencies {
    Uuid cluster;
    NodeId self = kNoNode;
    const PartitionTable& partitions;
    MoveLimiter& moves;
    Scheduler& timers;
    Executor& disk;
    // A follower knows of a later epoch than this node does.
    std::function<void()> on_outdated;
  };

  // `on_news` runs on `loop` when next() may have something.
  Feed(Dependencies dependencies, std::shared_ptr<Executor> loop, std::function<void()> on_news);
  ~Feed();

  // False while it has very many answers to send, so that a caller who never reads cannot pile them up.
  bool takes_reports() const;
  void take(const peer::Report& report);
  // What to send now, or null.
  std::unique_ptr<peer::Update> next();
  // Whether next() has left something for its next call.
  bool has_more() const { return !ready_.empty() || !behind_.empty(); }

 private:
  struct Slot;
  struct Chunk;
  using SlotId = std::uint64_t;

  Status greet(const peer::Report_Hello& hello);
  void open(const peer::Report_Open& request);
  void close(SlotId id);
  void close_with(SlotId id, const Failure& failure);
  Slot* find(SlotId id);

  void serve_some(std::deque<SlotId>& queue);
  void serve_first(std::deque<SlotId>& queue, std::size_t max_bytes);
  static Result<Chunk> read(const Partition& partition, const storage::ReadRequest& request);
  void read_on_disk_thread(Slot& slot, const storage::ReadRequest& request);
  void send(Slot& slot, Result<Chunk> chunk);
  static void enqueue(Slot& slot, std::deque<SlotId>& queue);

  void tick_later();
  void tick();
  void note_change(Slot& slot);
  void take_changes();
  Task news();

  const Dependencies dependencies_;
  const std::shared_ptr<Executor> loop_;
  const std::function<void()> on_news_;

  std::optional<Self> follower_;
  std::unordered_map<SlotId, std::unique_ptr<Slot>> slots_;
  // Those that may have something to send wait their turn in one of these. The ones that commits wait for
  // have a queue and a budget of their own, so that they are not held up by those that are catching up.
  std::deque<SlotId> ready_;
  std::deque<SlotId> behind_;
  std::deque<SlotId> cold_;              // Their next read would block.
  std::unordered_set<SlotId> deferred_;  // Those to look at again at the next tick.
  bool is_reading_disk_ = false;

  std::unique_ptr<peer::Update> outgoing_;
  std::size_t outgoing_bytes_ = 0;
  int silent_ticks_ = 0;
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;

  // Shared with the partitions, which report changes from any thread.
  std::mutex mutex_;
  std::vector<SlotId> changed_;
};

}  // namespace baton::broker
