#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>

#include "coordinator/incremental/api.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/runtime.h"

namespace baton::coordinator {

// Serves the groups whose partitions of __consumer_offsets this node leads. Each partition's groups are a
// Shard, which the Runtime drives.
//
// Thread-safe, and no call blocks. Besides what api.h and the Runtime list, any request fails with
// kInvalidGroupId if the group id is empty, too long or not UTF-8.
class Coordinator {
 public:
  // `folder` and `dependencies` are the Runtime's. `topics` must outlive the coordinator.
  static Result<std::unique_ptr<Coordinator>> open(const std::filesystem::path& folder,
                                                   const Options& options, const TopicCatalog& topics,
                                                   const Runtime::Dependencies& dependencies);

  // For changes of leadership, and for stopping.
  Runtime& runtime() { return *runtime_; }

  // Takes any request about one group.
  template <typename Request>
  void submit(Request request, ReplyCallback<Request> done);
  // Lists the groups of this node only.
  void submit(ListGroupsRequest request, ReplyCallback<ListGroupsRequest> done);

  // What a marker is to a partition of the offsets topic: it settles the offsets that the transaction has
  // there.
  void end_transaction(PartitionIndex partition, const Marker& marker, Callback<Status> done);
  PartitionIndex partition_of(std::string_view group_id) const;

  // The member's stream has closed.
  void detach(std::string group_id, std::string member_id, std::shared_ptr<MemberLink> link);
  void note_connection(ConnectionNews news);
  // The node is about to close its streams itself, which must not count against their members.
  void ignore_detachments() { ignores_detachments_ = true; }

  // Call it once the catalogue shows that the topic was created or has grown.
  void topic_changed(std::string name);
  // The access rules have changed. A burst of changes is looked at once.
  void rules_changed();
  // Deletes every group's commits for the topic. Call it once the catalogue no longer has `id`.
  void topic_deleted(std::string name, TopicId id);

 private:
  Coordinator(const Options& options, const TopicCatalog& topics) : options_(options), topics_(topics) {}

  void measure_ends(std::string group_id, std::vector<std::string> topics);

  const Options options_;
  const TopicCatalog& topics_;
  std::atomic<bool> ignores_detachments_ = false;
  std::atomic<std::uint64_t> rule_changes_ = 0;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace baton::coordinator
