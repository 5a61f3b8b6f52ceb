#pragma once

#include <baton/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace baton {

// A rule of your own for sharing a group's partitions. It selects group.protocol=classic.
//
//   options.custom_assignors = {std::make_shared<MyAssignor>()};
//   options.assignors = {"mine", "range"};
//
// subscription_user_data() and on_assignment() run on an I/O thread that all clients share: they must be
// quick, and must not call the SDK. assign() runs on a worker thread, perhaps at the same time as those.
//
// If one of them throws, or assign() returns something invalid, the consumer loses its partitions and poll()
// throws kInvalidConfig, with the assignor's name and the cause, until unsubscribe().
class ConsumerPartitionAssignor {
 public:
  struct Member {
    std::string id{};
    // Of a static member.
    std::optional<std::string> group_instance_id{};
    // What it subscribes to, sorted. Some may not exist.
    std::vector<std::string> topics{};
    // What it goes on reading during this rebalance, sorted. Nothing under an eager assignor.
    std::vector<TopicPartition> owned{};
    // From its subscription_user_data().
    std::optional<std::string> user_data{};
  };

  struct Group {
    // Sorted by id.
    std::vector<Member> members{};
    // Of every topic that exists and has a subscriber.
    std::map<std::string, std::int32_t> partition_counts{};
  };

  // What one member gets.
  struct Share {
    std::vector<TopicPartition> partitions{};
    std::optional<std::string> user_data{};
  };
  // By member id. A member that is left out gets nothing.
  using Shares = std::map<std::string, Share>;

  virtual ~ConsumerPartitionAssignor() = default;

  // As partition.assignment.strategy lists it. Members that offer the same name must mean the same rule.
  virtual std::string name() const = 0;
  // Whether members keep their partitions during a rebalance, and give up only those that move.
  virtual bool is_cooperative() const { return false; }

  // Bytes for the leader, asked for before each join. `topics` is the member's subscription.
  virtual std::optional<std::string> subscription_user_data(const std::vector<std::string>& /*topics*/) {
    return std::nullopt;
  }

  // Runs in the group's leader. Every partition must go to exactly one member that subscribes to its topic.
  // Just say where each belongs: one that another member still owns is held back until that has revoked it,
  // and then assign() is asked again.
  virtual Shares assign(const Group& group) = 0;

  // Tells each member what the leader gave it, before the rebalance listener hears of it.
  virtual void on_assignment(const Share& /*share*/) {}
};

}  // namespace baton
