#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/server/executor.h"

namespace baton::broker {

// Counts the store's transactions. Every key remembers the one that last wrote it.
using Revision = std::int64_t;
// The revision of a key that does not exist.
inline constexpr Revision kAbsent = 0;

enum class LeaseId : std::int64_t { kNone = 0 };

struct Lease {
  LeaseId id = LeaseId::kNone;
  Millis time_to_live{};  // It can be longer than was asked for.
};

enum class WatchId : std::uint64_t {};

// A key as it stands, or as a transaction left it.
struct Entry {
  std::string key;
  std::optional<std::string> value;  // Nothing if the key was deleted.
  Revision revision = kAbsent;
};

// The entries of one read, sorted by key, or the changes of one transaction.
struct Entries {
  // Only for those of a read. Null if there is no such key.
  const Entry* find(std::string_view key) const;

  Revision revision = kAbsent;
  std::vector<Entry> entries;
};

// A compare-and-swap: every write happens if every guard holds, and otherwise none does.
struct MetadataTxn {
  // etcd's limits, which every store enforces so that a single node never comes to depend on more.
  static constexpr std::size_t kMaxOperations = 128;
  static constexpr std::size_t kMaxBytes = 1'400'000;

  struct Guard {
    std::string key;
    Revision revision = kAbsent;
  };

  struct Write {
    std::string key;
    std::optional<std::string> value;  // Nothing deletes the key.
    LeaseId lease = LeaseId::kNone;    // The key goes when its lease does.
  };

  // Fails if there are more than kMaxOperations guards or writes, more than kMaxBytes of keys and values, or
  // two writes of one key.
  Status check() const;

  std::vector<Guard> guards;
  std::vector<Write> writes;
};

// The cluster's shared, durable key-value store: etcd in miniature.
//
// Thread-safe, and no call blocks. Callbacks run one at a time.
class MetadataStore {
 public:
  // Gets each transaction that touches the prefix, in order. A failure ends the watch: read again, and watch
  // from there.
  using Watcher = std::move_only_function<void(Result<Entries>)>;

  virtual ~MetadataStore() = default;

  virtual void read(std::string prefix, Callback<Result<Entries>> done) = 0;

  // Gives the revision at which the writes are durable, or nothing if a guard did not hold.
  virtual void commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) = 0;

  // Reports the changes that follow revision `after`.
  virtual WatchId watch(std::string prefix, Revision after, Watcher watcher) = 0;
  // Calls back once the watcher will not be called again, with false if the watch had ended already.
  virtual void cancel(WatchId watch, Callback<bool> done) = 0;

  virtual void grant_lease(Millis time_to_live, Callback<Result<Lease>> done) = 0;
  // Gives false if the lease has ended.
  virtual void renew_lease(LeaseId lease, Callback<Result<bool>> done) = 0;
  virtual void revoke_lease(LeaseId lease, Callback<Status> done) = 0;

  // Gives the names of the alarms that make the store refuse writes, such as "NOSPACE". Fails if reads do.
  virtual void list_alarms(Callback<Result<std::vector<std::string>>> done) { done({}); }

  // Fails the calls under way, and all later reads, commits and lease calls, at once, so that shutdown never
  // waits for an absent etcd. cancel() still works. A store that has nobody to wait for does nothing.
  virtual void interrupt() = 0;
};

}  // namespace baton::broker
