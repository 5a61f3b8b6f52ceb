#pragma once

#include <vector>

#include "broker/reading/source_table.h"

namespace baton::broker {

// Answers questions about the partitions that this node leads, and deletes their records. Thread-safe, and no
// call blocks. Each gives one outcome for each query, in order.
class RecordQueries {
 public:
  // The references must outlive it.
  RecordQueries(const PartitionTable& partitions, SourceTable& sources, WorkQueue& deletions)
      : partitions_(partitions), sources_(sources), deletions_(deletions) {}

  void list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done);
  Each<storage::EpochEnd> find_epoch_ends(const std::vector<EpochQuery>& queries);
  void count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done);
  void describe_producers(std::vector<TopicPartition> partitions,
                          Callback<Each<std::vector<storage::ProducerState>>> done);
  // The outcome is the partition's new start.
  void delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done);

 private:
  const PartitionTable& partitions_;
  SourceTable& sources_;
  WorkQueue& deletions_;
};

}  // namespace baton::broker
