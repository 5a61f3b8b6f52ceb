#pragma once

#include <map>
#include <vector>

#include "broker/peers/peers.h"
#include "broker/reading/record_queries.h"

namespace baton::broker {

// Asks about partitions wherever they are led: this node's own directly, and the others with one call to each
// leader. Thread-safe, and no call blocks. Callbacks run on any thread.
class LeaderQueries {
 public:
  // Without the partitions for which there was no answer.
  template <typename T>
  using Answers = std::map<TopicPartition, T>;

  // The references must outlive it.
  LeaderQueries(NodeId self, const Catalog& catalog, RecordQueries& local, Peers& peers)
      : self_(self), catalog_(catalog), local_(local), peers_(peers) {}

  // `target` is kEarliest or kLatest, which is the last stable offset.
  void find_offsets(const std::vector<TopicPartition>& partitions, OffsetQuery::Target target,
                    Callback<Answers<Offset>> done) const;
  void count_records(const std::vector<CountQuery>& queries, Callback<Answers<RecordCount>> done) const;

 private:
  template <typename Question>
  void ask(const std::vector<typename Question::Query>& queries,
           Callback<Answers<typename Question::Answer>> done) const;

  const NodeId self_;
  const Catalog& catalog_;
  RecordQueries& local_;
  Peers& peers_;
};

}  // namespace baton::broker
