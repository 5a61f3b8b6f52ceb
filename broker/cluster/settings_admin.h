#pragma once

#include <baton/quota.h>

#include <vector>

#include "broker/metadata/writer.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Changes what holds for every node while it runs: the live settings and the quotas. Thread-safe, and no call
// blocks. A change is answered once this node's catalogue shows it.
class SettingsAdmin {
 public:
  static constexpr std::size_t kMaxQuotas = 10'000;

  // `settings` must outlive it.
  SettingsAdmin(const MetadataAccess& metadata, const NodeSettings& settings)
      : catalog_(metadata.catalog), settings_(settings), writer_(metadata) {}

  void configure(SettingChanges changes, Callback<Status> done);
  // A quota whose last limit is removed is deleted.
  void alter_quota(QuotaChanges changes, bool validate_only, Callback<Status> done);

 private:
  const Catalog& catalog_;
  const NodeSettings& settings_;
  MetadataWriter writer_;
};

}  // namespace baton::broker
