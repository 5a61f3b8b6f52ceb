#pragma once

#include <functional>

#include "broker/access/rights.h"
#include "broker/peers/peers.h"
#include "broker/queues/requests.h"
#include "broker/topics/topic_admin.h"
#include "coordinator/coordinator.h"

namespace baton::broker {

// Changes what the metadata holds of groups: their settings, and the definitions of queues. Any node may.
//
// Thread-safe, and no call blocks. Requests are answered once this node's catalogue shows the change. Those
// about a queue fail with kGroupIdNotFound if there is none.
class GroupAdmin {
 public:
  static constexpr std::size_t kMaxGroups = 100'000;  // Queues, and consumer groups that have settings.
  static constexpr std::size_t kMaxQueueTopics = 2000;

  // The references must outlive it.
  GroupAdmin(const MetadataAccess& metadata, const NodeSettings& settings, TopicAdmin& topics,
             coordinator::Coordinator& groups, Peers& peers)
      : catalog_(metadata.catalog),
        settings_(settings),
        topics_(topics),
        groups_(groups),
        peers_(peers),
        writer_(metadata) {}

  // The next two check the caller's rights only as far as dead letters go. The changes' `topic` is the
  // group's name.
  void configure(SettingChanges changes, bool must_be_queue, const Rights& rights, Callback<Status> done);
  // If there is nothing to do, it calls back before returning.
  void create_queue(NewQueue queue, const Rights& rights, Callback<Status> done);
  void pause_queue(std::string name, bool is_paused, Callback<Status> done);
  // The queue forgets what it has done with their records.
  void remove_topics(std::string name, std::vector<std::string> topics, Callback<Status> done);
  void delete_queue(std::string name, bool keeps_settings, Callback<Status> done);
  // It also finds a queue that was made through another node a moment ago.
  void find_queue(std::string name, Callback<Result<GroupPtr>> done);

 private:
  using Edit = std::function<Status(GroupInfo&)>;
  // What the coordinator of consumer groups knows under a name.
  enum class Kind : std::uint8_t { kUnknown, kConsumerGroup, kAssignsItself };

  static Edit guarding_dead_letters(Edit edit, const Rights& rights);
  // `deed` is as in "paused queue", for the log. Without one, nothing is stored.
  void edit(std::string name, std::string_view deed, Edit edit, Callback<Status> done);
  void edit_queue(std::string name, std::string_view deed, Edit edit, Callback<Status> done);
  Status apply(const SettingChanges& changes, GroupInfo& group) const;
  Status define(const NewQueue& request, GroupInfo& group) const;
  void ask_coordinator(const std::string& name, Callback<Result<Kind>> done) const;

  const Catalog& catalog_;
  const NodeSettings& settings_;
  TopicAdmin& topics_;
  coordinator::Coordinator& groups_;
  Peers& peers_;
  MetadataWriter writer_;
};

}  // namespace baton::broker
