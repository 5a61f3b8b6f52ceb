#pragma once

#include <baton/consumer_options.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/assignors/assignor.h"

namespace baton::client {

// One entry of partition.assignment.strategy: a built-in assignor, or one of the application's. What goes
// wrong in the latter is a failure with kInvalidConfig.
class Strategy {
 public:
  Strategy(std::string_view name, bool is_cooperative) : name_(name), is_cooperative_(is_cooperative) {}
  virtual ~Strategy() = default;

  const std::string& name() const { return name_; }
  bool is_cooperative() const { return is_cooperative_; }

  // For this member's subscription in a join.
  virtual Result<std::optional<std::string>> user_data(const std::vector<std::string>& topics,
                                                       const StickyUserData& last_assignment) const = 0;

  // An assignment for each of `members`, in their order. Nobody gets a partition that another still owns,
  // even under an eager assignor: when a group turns to one, members join with partitions that they are
  // reading.
  virtual Result<std::vector<ConsumerAssignment>> assign(std::span<const assignors::Member> members,
                                                         const assignors::PartitionCounts& counts) const = 0;

  // Reports what this member was given.
  virtual Status on_assignment(const ConsumerAssignment& assignment) const = 0;

 private:
  const std::string name_;
  const bool is_cooperative_;
};

using StrategyPtr = std::shared_ptr<const Strategy>;

// Of options that have passed their checks, the favourite first.
std::vector<StrategyPtr> strategies_of(const ConsumerOptions& options);

}  // namespace baton::client
