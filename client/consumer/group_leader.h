#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/consumer/context.h"
#include "client/consumer/strategy.h"
#include "coordinator/assignors/assignor.h"

namespace baton::client {

// The duties of a classic group's leader, for one generation: it assigns the partitions, and then watches
// the group's topics on behalf of all members.
class GroupLeader {
 public:
  // Encoded, by member id.
  using Assignments = std::map<std::string, std::string>;

  // Both callbacks run at most once, with the state locked. `on_assigned` may destroy this object; a static
  // leader that has only restarted assigns nothing. `on_outdated` hears why the assignment no longer covers
  // the topics.
  GroupLeader(Context& context, StrategyPtr strategy, const v1::JoinGroupResponse& generation,
              Callback<Assignments> on_assigned, std::function<void(std::string)> on_outdated);

 private:
  struct Plan;

  void on_first_counts(Result<assignors::PartitionCounts> counts);
  void assign();
  void ensure_second_round();
  void check_inherited_assignment();
  void watch();
  void report_assigned(Result<Assignments> assignments);

  Context& context_;
  StrategyPtr strategy_;
  bool skips_assignment_;
  Callback<Assignments> on_assigned_;
  std::function<void(std::string)> on_outdated_;
  std::vector<assignors::Member> members_;
  std::vector<std::string> topics_;
  assignors::PartitionCounts counts_;
  Pending work_;
};

}  // namespace baton::client
