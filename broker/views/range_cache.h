#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "storage/partition_log.h"

namespace baton::broker {

// One view of one partition, for as long as its committed records stay as they are.
struct RangeOwner {
  friend auto operator<=>(const RangeOwner&, const RangeOwner&) = default;

  TopicId view;
  PartitionIndex partition = 0;
  LeaderEpoch leader_epoch = kNoEpoch;
  std::uint64_t rewrite_count = 0;
  bool drops_aborted = true;
};

// Remembers what scans have found in ranges of offsets, and drops the oldest first. Thread-safe.
// A Range has `from`, `serves(offset)` and `size_bytes()`.
template <typename Range>
class RangeCache {
 public:
  using Found = std::shared_ptr<const Range>;

  RangeCache(std::size_t max_bytes, Millis lifetime) : max_bytes_(max_bytes), lifetime_(lifetime) {}

  // Failing a range that serves `offset`, calls `scan(stop)` for a Result<Range>, where `stop` is the start
  // of the next one that is known. Those who want the same offset meanwhile wait for it.
  template <typename Scan>
  Result<Found> find_or_scan(const RangeOwner& owner, Offset offset, const Scan& scan) {
    const Place place{owner, offset};
    std::unique_lock lock(mutex_);
    scan_ended_.wait(lock, [&] { return !scanning_.contains(place); });
    if (Found known = serving(place)) return known;
    const auto after = ranges_.upper_bound(place);
    const bool has_next = after != ranges_.end() && after->first.first == owner;
    const Offset stop = has_next ? after->first.second : storage::kNoLimit;

    scanning_.insert(place);
    lock.unlock();
    Result<Range> scanned = scan(stop);
    lock.lock();
    scanning_.erase(place);
    scan_ended_.notify_all();

    BATON_TRY(scanned);
    Found range = std::make_shared<const Range>(std::move(*scanned));
    keep({owner, range->from}, range);
    return range;
  }

  // Null if no range serves `offset`.
  Found find(const RangeOwner& owner, Offset offset) {
    const std::scoped_lock lock(mutex_);
    return serving({owner, offset});
  }

  std::size_t size_bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

 private:
  using Place = std::pair<RangeOwner, Offset>;

  struct Arrival {
    Place place;
    std::size_t bytes = 0;
    Instant expiry;
  };

  static constexpr std::size_t kEntryBytes = 256;

  Found serving(const Place& place) {
    drop_old();
    const auto after = ranges_.upper_bound(place);
    if (after == ranges_.begin()) return nullptr;
    const auto& [start, range] = *std::prev(after);
    return start.first == place.first && range->serves(place.second) ? range : nullptr;
  }

  void keep(const Place& place, const Found& range) {
    if (!ranges_.emplace(place, range).second) return;
    arrivals_.push_back({place, range->size_bytes() + kEntryBytes, steady_now() + lifetime_});
    bytes_ += arrivals_.back().bytes;
    drop_old();
  }

  void drop_old() {
    const Instant now = steady_now();
    while (!arrivals_.empty() && (bytes_ > max_bytes_ || arrivals_.front().expiry <= now)) {
      ranges_.erase(arrivals_.front().place);
      bytes_ -= arrivals_.front().bytes;
      arrivals_.pop_front();
    }
  }

  const std::size_t max_bytes_;
  const Millis lifetime_;

  mutable std::mutex mutex_;
  std::condition_variable scan_ended_;
  std::map<Place, Found> ranges_;
  std::deque<Arrival> arrivals_;
  std::set<Place> scanning_;
  std::size_t bytes_ = 0;
};

}  // namespace baton::broker
