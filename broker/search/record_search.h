#pragma once

#include "broker/peers/peers.h"
#include "broker/reading/source_table.h"

namespace baton::v1 {
class SearchRecordsRequest;
class SearchRecordsResponse;
}  // namespace baton::v1

namespace baton::broker {

// Finds records in any partitions: each leader searches its own, and the node that was asked merges their
// pages. Nothing is kept between two calls. Thread-safe, and no call blocks.
class RecordSearch {
 public:
  using Done = Callback<Result<v1::SearchRecordsResponse>>;

  // The references must outlive it. Searches have threads of their own, so that they delay no other client.
  RecordSearch(NodeId self, const Catalog& catalog, SourceTable& sources, Peers& peers, Executor& threads)
      : self_(self), catalog_(catalog), sources_(sources), peers_(peers), queue_(threads) {}

  // As search.proto describes it. Other nodes check `rights` again.
  void search(v1::SearchRecordsRequest request, const Rights& rights, Done done);

 private:
  void search_here(v1::SearchRecordsRequest request, Done done);

  const NodeId self_;
  const Catalog& catalog_;
  SourceTable& sources_;
  Peers& peers_;
  WorkQueue queue_;
};

}  // namespace baton::broker
