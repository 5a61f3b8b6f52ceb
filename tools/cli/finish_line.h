#pragma once

#include <baton/admin.h>
#include <baton/consumer.h>

#include <set>
#include <string>
#include <vector>

#include "tools/cli/position.h"

namespace baton::cli {

// Where `consume --until-end` stops: at the end offsets seen when the first assignment came.
class FinishLine {
 public:
  // `group` is empty for a consumer that has none.
  FinishLine(Consumer& consumer, Admin& admin, std::string group);

  // The first call looks up the ends of `all_partitions`, whoever owns them.
  void on_assigned(const std::vector<TopicPartition>& added,
                   const std::vector<TopicPartition>& all_partitions);
  void on_removed(const std::vector<TopicPartition>& removed);

  bool is_beyond(const Record& record) const;

  // Whether every assigned partition has been read to its end, and no more are on their way.
  // May wait for a broker, and throws as the SDK does.
  bool is_reached();

 private:
  // 0 for a partition that was added later.
  Offset end_of(const TopicPartition& where) const;
  bool has_final_assignment() const;

  Consumer& consumer_;
  Admin& admin_;
  std::string group_;
  std::optional<PartitionOffsets> ends_;
  std::set<TopicPartition> unfinished_;
};

}  // namespace baton::cli
