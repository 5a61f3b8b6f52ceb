#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "broker/metadata/rollback.h"
#include "broker/metadata/store.h"

namespace baton::broker {

// Feeds a consumer everything in a store, and then each change, on a strand. If the watch ends, or
// the consumer fails, it reads the store again and passes on what differs as one change. It never follows
// a store back in time.
class Subscription {
 public:
  using Consumer = std::function<Status(const Entries&)>;

  // The references must outlive it.
  Subscription(MetadataStore& store, Scheduler& threads, Consumer consume)
      : store_(store), consume_(std::move(consume)), strand_(threads) {}
  ~Subscription();

  // Calls back once the consumer has had the present entries. After a failure nothing more happens.
  void start(Callback<Status> done);

  // Fails for good once the store has been found to lack what was delivered. Thread-safe.
  Status check_history() const;

 private:
  Status follow_from(Result<Entries> snapshot);
  Entries difference_to(Entries snapshot) const;
  Status deliver(const Entries& changes);
  void load_again();
  void stop_watching();

  MetadataStore& store_;
  const Consumer consume_;

  mutable std::mutex mutex_;
  Status history_;

  // These belong to the strand.
  SeenRevisions delivered_;
  std::optional<WatchId> watch_;
  std::uint64_t round_ = 0;  // Tells the present watch's changes from an earlier one's.
  FailureLog failures_{"cannot follow the metadata"};

  Strand strand_;
};

}  // namespace baton::broker
