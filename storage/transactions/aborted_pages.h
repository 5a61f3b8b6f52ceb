#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "storage/transactions/aborted_index.h"

namespace baton::storage {

class SharedLog;

// The files that hold the pages of one log's AbortedIndex, and a cache of them. A file that is missing or
// damaged is made again from the log. Thread-safe.
class AbortedPages {
 public:
  using Contents = std::shared_ptr<const std::vector<AbortedTransaction>>;

  explicit AbortedPages(SharedLog& log) : log_(log) {}

  // Null if the page is not in memory, unless it `may_block`.
  Result<Contents> load(const AbortedIndex::Page& page, bool may_block);
  // Moves committed transactions from the index into new pages, removes the files that it no longer needs,
  // and empties the cache. Hold the log's maintenance lock.
  Status tidy();
  // For an index that is built anew.
  void forget_cached();

 private:
  Status write(const AbortedIndex::Page& page, const std::vector<AbortedTransaction>& contents) const;
  std::optional<std::vector<AbortedTransaction>> read(const AbortedIndex::Page& page) const;
  Status remove_files_but(const std::vector<AbortedIndex::Page>& pages) const;

  SharedLog& log_;
  std::vector<AbortedIndex::Page> tidied_;  // The only pages that had files when tidy() last looked.

  std::mutex mutex_;
  std::map<Offset, Contents> cache_;           // By last marker.
  std::vector<AbortedIndex::Page> unwritten_;  // Made again, and so far only in the cache.
};

// The aborted transactions that overlap `range`, in no order. Nothing if that would block and it may not.
Result<std::optional<std::vector<AbortedTransaction>>> find_aborted(SharedLog& log, OffsetSpan range,
                                                                    bool may_block);

}  // namespace baton::storage
