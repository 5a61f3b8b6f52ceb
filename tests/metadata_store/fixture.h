#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/text.h"
#include "broker/etcd/etcd_store.h"
#include "broker/metadata/await.h"
#include "broker/support/executors.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::broker {

using Strings = std::vector<std::string>;

inline std::string as_text(const Entry& entry) { return entry.key + "=" + entry.value.value_or("(deleted)"); }

// They outlive every test's stores.
inline Executors& store_threads() {
  static Executors executors(/*is_clustered=*/true);
  return executors;
}

// A store whose calls wait for their outcomes.
struct BlockingStore {
  static BlockingStore on_etcd(const std::string& endpoints, const std::string& prefix = "baton/") {
    const std::vector<std::string_view> list = split_list(endpoints);
    return {open_etcd_store({.endpoints = {list.begin(), list.end()}, .prefix = prefix},
                            store_threads().control, *store_threads().rpc)};
  }

  Result<std::optional<Revision>> commit(MetadataTxn transaction) const {
    return await(*store, &MetadataStore::commit, std::move(transaction));
  }

  Revision put(const std::string& key, const std::string& value, LeaseId lease = LeaseId::kNone) const {
    return test::ok(commit({.writes = {{key, value, lease}}})).value();
  }

  Result<Entries> entries(const std::string& prefix = "") const {
    return await(*store, &MetadataStore::read, prefix);
  }

  Strings read(const std::string& prefix = "") const {
    Strings found;
    for (const Entry& entry : test::ok(entries(prefix)).entries) found.push_back(as_text(entry));
    return found;
  }

  LeaseId grant(Millis time_to_live = std::chrono::hours(1)) const {
    return test::ok(await(*store, &MetadataStore::grant_lease, time_to_live)).id;
  }

  Result<bool> renew(LeaseId lease) const { return await(*store, &MetadataStore::renew_lease, lease); }
  Status revoke(LeaseId lease) const { return await(*store, &MetadataStore::revoke_lease, lease); }

  std::unique_ptr<MetadataStore> store;
};

// A watch, and what it has reported. If it loses its member of etcd, another goes on from there.
class Changes {
 public:
  Changes(const BlockingStore& watched, std::string prefix, Revision after)
      : store_(*watched.store), prefix_(std::move(prefix)) {
    const std::scoped_lock lock(mutex_);
    watch_from(after);
  }

  ~Changes() { cancel(); }

  bool cancel() {
    std::unique_lock lock(mutex_);
    is_cancelled_ = true;
    lock.unlock();
    return await(store_, &MetadataStore::cancel, watch_);
  }

  // Waits until there are at least `count` reports, and gives them all.
  std::vector<Result<Entries>> reports(std::size_t count) const {
    REQUIRE(test::eventually([&] {
      const std::scoped_lock lock(mutex_);
      return reports_.size() >= count;
    }));
    const std::scoped_lock lock(mutex_);
    return reports_;
  }

  // The same, each as its changes with spaces between, or as the name of its error.
  Strings seen(std::size_t count) const {
    Strings lines;
    for (const Result<Entries>& report : reports(count)) {
      std::string& line = lines.emplace_back(report ? "" : error_name(report.error().code));
      if (!report) continue;
      for (const Entry& entry : report->entries) line += (line.empty() ? "" : " ") + as_text(entry);
    }
    return lines;
  }

 private:
  void watch_from(Revision after) {
    watch_ = store_.watch(prefix_, after, [this, after](Result<Entries> changes) mutable {
      const std::scoped_lock lock(mutex_);
      if (test::code_of(changes) == ErrorCode::kNetworkException && !is_cancelled_) return watch_from(after);
      if (changes) after = changes->revision;
      reports_.push_back(std::move(changes));
    });
  }

  mutable std::mutex mutex_;
  std::vector<Result<Entries>> reports_;
  MetadataStore& store_;
  const std::string prefix_;
  WatchId watch_{};
  bool is_cancelled_ = false;
};

}  // namespace baton::broker
