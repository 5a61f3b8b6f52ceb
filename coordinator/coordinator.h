#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>

#include "base/server/executor.h"
#include "coordinator/incremental/api.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"

namespace baton::coordinator {

// Each must stay usable until Coordinator::stop() has returned.
struct Dependencies {
  OffsetsLog& log;
  const TopicCatalog& topics;
  Scheduler& scheduler;  // Runs the groups, one task at a time. One thread is enough.
  Executor& blocking;    // Runs RocksDB and reads the log, one task at a time.
  // For the times that are stored, and for deciding which offsets have expired. In doubt the first should be
  // late and the second early.
  std::function<TimestampMs()> clock;
  std::function<TimestampMs()> expiry_clock;
};

// Serves the groups whose partitions of __consumer_offsets this node leads.
//
// Thread-safe. Calls take effect in the order made, and only stop() blocks. A reply is held until all that
// it depends on is committed. Besides what api.h lists, any request can fail with:
//   kNotCoordinator             this node does not lead the group's partition, or has stopped;
//   kCoordinatorLoadInProgress  the partition is loading, or too many requests are waiting;
//   kCoordinatorNotAvailable    the log failed; a change may or may not have taken effect;
//   kInvalidGroupId             the group id is empty, too long or not UTF-8.
class Coordinator {
 public:
  // `folder` is for RocksDB alone. Whatever is missing, stale or damaged there is rebuilt from the log.
  static Result<std::unique_ptr<Coordinator>> open(const std::filesystem::path& folder,
                                                   const Options& options, const Dependencies& dependencies);
  ~Coordinator();
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  void join(JoinRequest request, Callback<Result<JoinReply>> done);
  void sync(SyncRequest request, Callback<Result<SyncReply>> done);
  void heartbeat(HeartbeatRequest request, Callback<Status> done);
  void await_rebalance(AwaitRebalanceRequest request, Callback<Status> done);

  // The outcomes are those of the releases' commits. After a failure the stream must end.
  void report(MemberReport report, Callback<Result<Outcomes>> done);
  // The member's stream has closed.
  void detach(std::string group_id, std::string member_id, std::shared_ptr<MemberLink> link);
  // The node is about to close its streams itself, which must not count against their members.
  void ignore_detachments() { ignores_detachments_ = true; }
  void consumer_heartbeat(ConsumerHeartbeatRequest request, Callback<Result<ConsumerHeartbeatReply>> done);

  void leave(LeaveRequest request, Callback<Result<Outcomes>> done);

  void commit(CommitRequest request, Callback<Result<Outcomes>> done);
  void fetch_offsets(FetchOffsetsRequest request, Callback<Result<FetchedOffsets>> done);
  void delete_offsets(DeleteOffsetsRequest request, Callback<Result<Outcomes>> done);

  // Lists the groups of this node only.
  void list_groups(ListGroupsRequest request, Callback<Result<GroupSummaries>> done);
  void describe_group(DescribeGroupRequest request, Callback<Result<GroupDescription>> done);
  void history(HistoryRequest request, Callback<Result<std::vector<Rebalance>>> done);
  void pause(PauseRequest request, Callback<Status> done);
  void delete_group(DeleteGroupRequest request, Callback<Status> done);

  // Loads the partition's groups, then serves them. Repeating the current epoch changes nothing.
  void become_leader(PartitionIndex partition, LeaderEpoch epoch);
  // Forgets the partition's groups and fails their waiting requests.
  void resign(PartitionIndex partition);
  // More of a partition that this node follows is committed. RocksDB catches up soon and compaction may
  // advance, so that a later become_leader() reads only the tail. Cheap enough to call at every commit.
  void follow(PartitionIndex partition);
  // Calls back once no partition is loading, or with the first failure to load one. Loading is retried.
  void when_loaded(Callback<Status> done);

  // Call it once the catalogue shows that the topic was created or has grown.
  void topic_changed(std::string name);
  // Deletes every group's commits for the topic. Call it once the catalogue no longer has `id`.
  void topic_deleted(std::string name, TopicId id);

  // Fails every waiting request and closes RocksDB; later requests fail at once. The destructor calls it.
  // Not from one of the coordinator's own callbacks.
  void stop();

 private:
  class Runtime;

  explicit Coordinator(std::unique_ptr<Runtime> runtime);

  template <typename Request, typename Reply, typename Handler>
  void dispatch(Request request, Callback<Result<Reply>> done, Handler handle);

  std::unique_ptr<Runtime> runtime_;
  std::atomic<bool> ignores_detachments_ = false;
};

}  // namespace baton::coordinator
