#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include "storage/partition_log.h"

namespace baton::storage {

// A log's aborted transactions, in the order of their markers. It holds the latest itself. Earlier ones are
// in pages, which are files, so that a recovery point stays small however many there are. Does no I/O.
class AbortedIndex {
 public:
  struct Page {
    Offset first_offset = 0;  // The least of its transactions'.
    Offset first_marker = 0;
    Offset last_marker = 0;

    friend bool operator==(const Page&, const Page&) = default;
    static auto fields(auto& self) {
      return std::tie(self.first_offset, self.first_marker, self.last_marker);
    }
  };

  // The transactions that overlap a range of offsets.
  struct Search {
    // Adds those of `candidates` that do, which are in the order of their markers.
    void add_matches(std::span<const AbortedTransaction> candidates);

    Offset least_marker = 0;
    Offset end = 0;
    std::vector<AbortedTransaction> found{};
    std::vector<Page> pages{};  // These may hold more.
  };

  void add(const AbortedTransaction& aborted) { recent_.push_back(aborted); }
  Search search(OffsetSpan range) const;

  // These two go by the transactions' markers. The second must not reach into a page.
  void forget_before(Offset offset);
  void forget_from(Offset offset);

  // The first `count` that are in no page, if there are so many with markers below `limit`. Otherwise none.
  std::vector<AbortedTransaction> next_page(std::size_t count, Offset limit) const;
  // What next_page() gave has been stored.
  void add_page(const Page& page);
  const std::vector<Page>& pages() const { return pages_; }

  // What a recovery point stores, in order.
  static auto fields(auto& self) { return std::tie(self.least_marker_, self.pages_, self.recent_); }

 private:
  Offset least_marker_ = 0;  // The first page may still hold some that are forgotten.
  std::vector<Page> pages_;
  std::vector<AbortedTransaction> recent_;
};

// Tells which batches belong to some aborted transactions.
class AbortedSet {
 public:
  explicit AbortedSet(std::vector<AbortedTransaction> aborted);

  bool contains(const BatchHeaderView& batch) const;

 private:
  std::vector<AbortedTransaction> aborted_;  // By producer, and then by marker.
};

}  // namespace baton::storage
