#pragma once

#include <baton/consumer.h>

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/position.h"

namespace baton::cli {

// Where `consume` stops: at a position as it was when the first assignment came.
class FinishLine {
 public:
  // The references must outlive it.
  FinishLine(Consumer& consumer, Admin& admin, const ConsumerOptions& settings, Position end)
      : consumer_(consumer),
        admin_(admin),
        group_(settings.group),
        isolation_(settings.isolation_level),
        end_(end) {}

  // The first call looks up the ends of `all_partitions`, whoever owns them.
  void on_assigned(const std::vector<TopicPartition>& added,
                   const std::vector<TopicPartition>& all_partitions);
  void on_removed(const std::vector<TopicPartition>& removed);

  bool is_beyond(const Record& record) const { return record.offset() >= end_of(record.topic_partition()); }

  // Whether every assigned partition has been read to its end, and no more are on their way.
  // May wait for a broker, and throws as the SDK does.
  bool is_reached();

 private:
  Offset end_of(const TopicPartition& where) const;
  bool has_final_assignment() const;

  Consumer& consumer_;
  Admin& admin_;
  const std::string group_;
  const IsolationLevel isolation_;
  const Position end_;
  std::optional<PartitionOffsets> ends_;
  std::set<TopicPartition> unfinished_;
};

}  // namespace baton::cli
