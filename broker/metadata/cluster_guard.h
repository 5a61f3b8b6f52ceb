#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/ids.h"
#include "broker/metadata/model.h"
#include "broker/metadata/store.h"

namespace baton::broker {

// Commits transactions only for as long as the store holds one cluster, so that none lands in an etcd that
// was wiped or rebuilt. Each compares the key `cluster`. Thread-safe.
class ClusterGuard {
 public:
  // `store` must outlive it. `revision` is of that key.
  ClusterGuard(MetadataStore& store, const ClusterRecord& cluster, Revision revision)
      : store_(store), cluster_(cluster), revision_(std::make_shared<std::atomic<Revision>>(revision)) {}

  // As MetadataStore::commit(). The guard need not outlive the call.
  void commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) const;

 private:
  // Whether the key has changed since `compared` only because the feature level rose.
  Result<bool> follow_key(const Result<Entries>& found, Revision compared) const;

  MetadataStore& store_;
  ClusterRecord cluster_;
  std::shared_ptr<std::atomic<Revision>> revision_;  // Shared with the copies that callbacks hold.
};

}  // namespace baton::broker
