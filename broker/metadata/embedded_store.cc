#include "broker/metadata/embedded_store.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <utility>

#include "base/server/log.h"
#include "base/server/strand.h"

namespace baton::broker {
namespace {

// How many transactions back a watch may start.
constexpr std::size_t kHistoryLength = 64;

// Holds every entry in memory. All its state belongs to one strand.
class EmbeddedStore final : public MetadataStore {
 public:
  EmbeddedStore(Entries stored, PersistEntries persist, Scheduler& threads)
      : persist_(std::move(persist)), revision_(stored.revision), strand_(threads) {
    for (Entry& entry : stored.entries) {
      values_.emplace(std::move(entry.key), Value{std::move(*entry.value), entry.revision});
    }
  }

  ~EmbeddedStore() override { strand_.finish(); }

  void read(std::string prefix, Callback<Result<Entries>> done) override {
    strand_.post([this, prefix = std::move(prefix), done = std::move(done)]() mutable {
      Entries found{.revision = revision_};
      for (auto it = values_.lower_bound(prefix); it != values_.end() && it->first.starts_with(prefix);
           ++it) {
        found.entries.push_back({it->first, it->second.bytes, it->second.revision});
      }
      done(std::move(found));
    });
  }

  void commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) override {
    strand_.post([this, transaction = std::move(transaction), done = std::move(done)]() mutable {
      done(try_commit(transaction));
    });
  }

  WatchId watch(std::string prefix, Revision after, Watcher watcher) override {
    const WatchId id{++last_watch_};
    strand_.post([this, id, after, watch = Watch{std::move(prefix), std::move(watcher)}]() mutable {
      if (after < revision_ - static_cast<Revision>(history_.size())) {
        watch.watcher(
            fail(ErrorCode::kOffsetOutOfRange, "the changes after revision {} are no longer kept", after));
        return;
      }
      for (const Entries& changes : history_) {
        if (changes.revision > after) watch.report(changes);
      }
      watches_.emplace(id, std::move(watch));
    });
    return id;
  }

  void cancel(WatchId watch, Callback<bool> done) override {
    strand_.post([this, watch, done = std::move(done)]() mutable { done(watches_.erase(watch) > 0); });
  }

  void grant_lease(Millis time_to_live, Callback<Result<Lease>> done) override {
    strand_.post([this, time_to_live, done = std::move(done)]() mutable {
      const LeaseId id{++last_lease_};
      leases_[id].time_to_live = time_to_live;
      extend(id);
      done(Lease{id, time_to_live});
    });
  }

  void renew_lease(LeaseId lease, Callback<Result<bool>> done) override {
    strand_.post([this, lease, done = std::move(done)]() mutable { done(extend(lease)); });
  }

  void revoke_lease(LeaseId lease, Callback<Status> done) override {
    strand_.post([this, lease, done = std::move(done)]() mutable { done(end_lease(lease)); });
  }

  void interrupt() override {}

 private:
  struct Value {
    std::string bytes;
    Revision revision = kAbsent;
    LeaseId lease = LeaseId::kNone;
  };

  struct Watch {
    void report(const Entries& changes) {
      Entries matching{.revision = changes.revision};
      std::ranges::copy_if(changes.entries, std::back_inserter(matching.entries),
                           [this](const Entry& entry) { return entry.key.starts_with(prefix); });
      if (!matching.entries.empty()) watcher(std::move(matching));
    }

    std::string prefix;
    Watcher watcher;
  };

  struct LeaseTimer {
    Millis time_to_live{};
    Scheduler::TimerId expiry = Scheduler::TimerId::kNone;
  };

  Result<std::optional<Revision>> try_commit(const MetadataTxn& transaction) {
    BATON_TRY(transaction.check());
    for (const MetadataTxn::Guard& guard : transaction.guards) {
      const auto found = values_.find(guard.key);
      if ((found == values_.end() ? kAbsent : found->second.revision) != guard.revision) return std::nullopt;
    }
    for (const MetadataTxn::Write& write : transaction.writes) {
      if (write.lease != LeaseId::kNone && !leases_.contains(write.lease)) {
        return fail(ErrorCode::kInvalidRequest, "the lease for {} has ended", write.key);
      }
    }
    BATON_TRY(apply(transaction.writes));
    return revision_;
  }

  Status apply(const std::vector<MetadataTxn::Write>& writes) {
    Entries changes{.revision = revision_ + 1};
    Entries durable{.revision = changes.revision, .entries = undo_};
    for (const MetadataTxn::Write& write : writes) {
      if (!write.value && !values_.contains(write.key)) continue;
      changes.entries.push_back({write.key, write.value, changes.revision});
      durable.entries.push_back(
          {write.key, write.lease == LeaseId::kNone ? write.value : std::nullopt, changes.revision});
    }
    if (changes.entries.empty()) return {};
    if (const Status written = persist_(durable); !written) {
      for (const Entry& change : changes.entries) undo_.push_back(durable_entry(change.key));
      return written;
    }
    undo_.clear();

    revision_ = changes.revision;
    for (const MetadataTxn::Write& write : writes) {
      if (write.value) {
        values_[write.key] = {*write.value, revision_, write.lease};
      } else {
        values_.erase(write.key);
      }
    }
    for (auto& [id, watch] : watches_) watch.report(changes);
    history_.push_back(std::move(changes));
    if (history_.size() > kHistoryLength) history_.pop_front();
    return {};
  }

  Entry durable_entry(const std::string& key) const {
    const auto found = values_.find(key);
    if (found == values_.end() || found->second.lease != LeaseId::kNone) return {.key = key};
    return {key, found->second.bytes, found->second.revision};
  }

  bool extend(LeaseId id) {
    const auto found = leases_.find(id);
    if (found == leases_.end()) return false;
    LeaseTimer& lease = found->second;
    strand_.cancel(lease.expiry);
    lease.expiry = strand_.post_at(strand_.now() + lease.time_to_live, [this, id] {
      if (const Status ended = end_lease(id); !ended)
        log::error("cannot end a lease: {}", ended.error().message);
    });
    return true;
  }

  Status end_lease(LeaseId id) {
    const auto lease = leases_.extract(id);
    if (!lease) return {};
    strand_.cancel(lease.mapped().expiry);
    std::vector<MetadataTxn::Write> deletions;
    for (const auto& [key, value] : values_) {
      if (value.lease == id) deletions.push_back({.key = key});
    }
    return apply(deletions);
  }

  PersistEntries persist_;
  std::map<std::string, Value> values_;
  Revision revision_;
  // A write that failed may have reached the disk all the same. The next one restores these entries first.
  std::vector<Entry> undo_;
  std::deque<Entries> history_;
  std::map<WatchId, Watch> watches_;
  std::map<LeaseId, LeaseTimer> leases_;
  std::int64_t last_lease_ = 0;
  std::atomic<std::uint64_t> last_watch_ = 0;
  Strand strand_;
};

}  // namespace

std::unique_ptr<MetadataStore> make_embedded_store(Entries stored, PersistEntries persist,
                                                   Scheduler& threads) {
  return std::make_unique<EmbeddedStore>(std::move(stored), std::move(persist), threads);
}

}  // namespace baton::broker
