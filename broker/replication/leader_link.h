#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/server/thread_pool.h"
#include "broker/metadata/catalog.h"
#include "broker/partitions/partition.h"
#include "broker/replication/peer_stream.h"
#include "broker/replication/peers.h"

namespace baton::peer {
class Update_Part;  // NOLINT(readability-identifier-naming): Protobuf's name.
}  // namespace baton::peer

namespace baton::broker {

// Copies every partition that this node follows and one other node leads, over one stream that it keeps
// connected. One thread reads and appends while another reports progress, so syncs overlap the next records.
// Thread-safe; only the destructor blocks.
class LeaderLink {
 public:
  struct Dependencies {
    Self self;
    const Catalog& catalog;
    const Peers& peers;
    // The leader knows of a later epoch than this node does.
    std::function<void()> on_outdated;
    // Has the partition's log deleted before an offset, which blocks, on another thread.
    std::function<void(std::shared_ptr<Partition>, Offset)> trim;
    // For cutting copies, which would hold up the others. Stop it before destroying the link.
    Executor& cuts;
  };

  LeaderLink(Dependencies dependencies, NodeId leader);
  ~LeaderLink();

  void follow(std::shared_ptr<Partition> partition, LeaderEpoch epoch);
  // `latest` is the partition's epoch now.
  void unfollow(const Partition& partition, LeaderEpoch latest);
  void note_progress(const Partition& partition);

  // Call it about every second. It abandons a silent stream.
  void check();

 private:
  struct Copy;
  using CopyPtr = std::shared_ptr<Copy>;
  using SlotId = std::uint64_t;

  // On the reading thread.
  void keep_connected();
  Result<std::string> find_leader() const;
  Status read_from(const std::shared_ptr<PeerStream>& stream);
  void apply(const peer::Update_Part& part);
  Result<Offset> append(Copy& copy, Offset end, const peer::Update_Part& part);
  bool pause(Millis delay);

  // On the reporting thread.
  void report();
  void add_opening(const CopyPtr& copy, const PeerStream& stream, peer::Report& report);
  void add_progress(const CopyPtr& copy, const PeerStream& stream, peer::Report& report);

  // Call these with the mutex held.
  void mark_changed(const CopyPtr& copy);
  void close_slot(Copy& copy, LeaderEpoch latest);
  void reopen(const CopyPtr& copy, const Status& why);
  void report_soon();

  const Dependencies dependencies_;
  const NodeId leader_;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool stopping_ = false;
  std::unordered_map<const Partition*, CopyPtr> copies_;

  // The present stream's state.
  std::shared_ptr<PeerStream> stream_;
  bool is_connected_ = false;
  bool has_greeted_ = false;
  std::optional<Instant> awaited_since_;
  SlotId last_slot_ = 0;
  std::unordered_map<SlotId, CopyPtr> slots_;
  std::deque<CopyPtr> unopened_;
  std::deque<CopyPtr> changed_;
  std::deque<std::pair<SlotId, LeaderEpoch>> closed_;
  bool is_report_due_ = false;

  ThreadPool reporter_{"report", 1};
  std::thread reader_;
};

}  // namespace baton::broker
