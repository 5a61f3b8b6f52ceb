#pragma once

#include <functional>
#include <vector>

#include "broker/metadata/catalog.h"
#include "broker/metadata/cluster_guard.h"

namespace baton::broker {

// Changes the metadata, racing the other nodes by compare-and-swap. Thread-safe. Every call blocks, and a
// success means that this node's catalogue shows the change.
class MetadataWriter {
 public:
  using Steps = std::vector<MetadataTxn>;
  // Decides on a change from what the catalogue shows. Each step's guards cover what it relies on.
  using Plan = std::function<Result<Steps>()>;

  // The references must outlive it. `is_shared` says whether other nodes write to the store too.
  MetadataWriter(MetadataStore& store, const Catalog& catalog, bool is_shared)
      : guard_(store, catalog.cluster_id(), catalog.roster()->cluster_revision),
        catalog_(catalog),
        is_shared_(is_shared) {}

  // Commits the plan's steps in order, and plans again whenever another writer was quicker. After a failure
  // the step under way may still take effect.
  Status update(const Plan& plan);

  // For a client's request, which may rely on a change that was made through another node a moment ago.
  Status update_from_latest(const Plan& plan);

  // Returns once the catalogue shows every change that was made before the call.
  Status catch_up();

 private:
  // False if a guard did not hold.
  Result<bool> commit(MetadataTxn step);

  ClusterGuard guard_;
  const Catalog& catalog_;
  const bool is_shared_;
};

}  // namespace baton::broker
