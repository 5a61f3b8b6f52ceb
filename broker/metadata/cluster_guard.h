#pragma once

#include <atomic>
#include <optional>

#include "base/ids.h"
#include "broker/metadata/store.h"

namespace baton::broker {

// Commits transactions only for as long as the store holds one cluster, so that none lands in an etcd that
// was wiped. Each compares the key `cluster`. Thread-safe.
class ClusterGuard {
 public:
  // `store` must outlive it. `revision` is of that key.
  ClusterGuard(MetadataStore& store, const Uuid& cluster, Revision revision)
      : store_(store), cluster_(cluster), revision_(revision) {}

  // As MetadataStore::commit(), but it blocks.
  Result<std::optional<Revision>> commit(MetadataTxn transaction);

 private:
  MetadataStore& store_;
  const Uuid cluster_;
  std::atomic<Revision> revision_;
};

}  // namespace baton::broker
