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

  struct Handlers {
    // Called once. A static leader that has only restarted assigns nothing.
    Callback<Assignments> on_assigned;
    // The assignment no longer covers the topics, for this reason.
    std::function<void(std::string)> on_outdated;
  };

  // The handlers run with the state locked, and may destroy this object.
  GroupLeader(Context& context, StrategyPtr strategy, const v1::JoinGroupResponse& generation,
              Handlers handlers);

 private:
  struct Plan;

  void on_first_counts(Result<assignors::PartitionCounts> counts);
  void assign();
  void ensure_second_round();
  void check_inherited_assignment();
  void watch();
  void report_assigned(Result<Assignments> assignments);
  void report_outdated(std::string reason);

  Context& context_;
  StrategyPtr strategy_;
  bool skips_assignment_;
  Handlers handlers_;
  std::vector<assignors::Member> members_;
  std::vector<std::string> topics_;
  assignors::PartitionCounts counts_;
  Pending work_;
};

}  // namespace baton::client
