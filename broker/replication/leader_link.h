#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "broker/partitions/partition.h"
#include "broker/peers/peer_stream.h"

namespace baton::peer {
class Update_Part;  // NOLINT(readability-identifier-naming): Protobuf's name.
}  // namespace baton::peer

namespace baton::broker {

// Copies every partition that this node follows and one other node leads, over one stream that it keeps
// connected. It appends what arrives, and reports each copy's progress as its syncs end. Thread-safe, and no
// call blocks.
class LeaderLink {
 public:
  struct Dependencies {
    Self self;
    Uuid cluster;
    PeerStream::Open open_stream;
    // The leader knows of a later epoch than this node does.
    std::function<void()> on_outdated;
    // Has the partition's log deleted before an offset, which blocks, on another thread.
    std::function<void(std::shared_ptr<Partition>, Offset)> trim;
    Scheduler& threads;
    Scheduler& blocking;  // For changes to a copy that wait for the disk, and would hold up the others.
  };

  LeaderLink(Dependencies dependencies, NodeId leader);

  void follow(std::shared_ptr<Partition> partition, LeaderEpoch epoch);
  // `latest` is the partition's epoch now.
  void unfollow(const Partition& partition, LeaderEpoch latest);
  void note_progress(const Partition& partition);

  // Fails while there is something to copy, and the last try to connect has failed.
  Status status() const;

 private:
  struct Copy;
  using CopyPtr = std::shared_ptr<Copy>;
  // Names a copy on the stream, from when it is opened there until it is closed.
  using SlotId = std::uint64_t;

  // What lasts as long as one stream.
  struct Connection {
    std::unique_ptr<PeerStream> stream;
    bool has_greeted = false;
    bool has_worked = false;
    bool is_reporting = false;  // A report is due, or on its way.
    std::optional<Instant> awaited_since{};
    std::unordered_map<SlotId, CopyPtr> slots{};
    // What the next reports have to say.
    std::deque<CopyPtr> unopened{};
    std::deque<SlotId> changed{};
    std::deque<std::pair<SlotId, LeaderEpoch>> closed{};
  };

  // A callback that runs `action` on the strand, unless the present connection has ended.
  template <typename Action>
  auto on_this_connection(Action action);

  void connect();
  void disconnect(const Status& outcome);
  void set_status(Status status);
  void watch_for_silence();

  void read_next();
  void take(const Result<std::shared_ptr<peer::Update>>& update);
  void apply_from(const std::shared_ptr<peer::Update>& update, int first);
  bool apply(const peer::Update_Part& part);
  Status append(Copy& copy, const peer::Update_Part& part) const;
  void append_aside(const CopyPtr& copy, const std::string& batches);

  void report_soon();
  void report();
  void add_opening(const CopyPtr& copy, peer::Report& report);
  void add_progress(SlotId slot, peer::Report& report);

  void mark_changed(Copy& copy);
  void close_slot(Copy& copy, LeaderEpoch latest);
  void reopen(const CopyPtr& copy, const Status& why);

  const Dependencies dependencies_;
  const NodeId leader_;

  std::map<PartitionId, CopyPtr> copies_;
  std::optional<Connection> connection_;
  std::uint64_t connections_ended_ = 0;
  bool is_pausing_ = false;  // Between two connections.
  SlotId last_slot_ = 0;
  std::size_t bytes_aside_ = 0;
  FailureLog failures_;

  mutable std::mutex mutex_;
  Status status_;
  std::set<PartitionId> with_progress_;  // Those that the strand has yet to hear of.
  Strand strand_;
  Strand aside_;  // For appends that wait for the disk. They are many, so they take only one thread.
};

}  // namespace baton::broker
