#include "broker/recovery/recovery.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "broker/cluster/joining.h"
#include "broker/etcd/etcd_store.h"
#include "broker/metadata/await.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/rollback.h"
#include "broker/metadata/schema.h"
#include "broker/recovery/recovery_plan.h"
#include "broker/support/executors.h"

namespace baton::broker {
namespace {

// Gives the cluster that the store has, if it is one that the folders may replace.
Result<std::optional<ClusterRecord>> check_replaceable(const Entries& stored,
                                                       std::span<const FolderState> folders) {
  BATON_ASSIGN(const std::optional<ClusterRecord> found, schema::find_cluster(stored));
  if (!found && !stored.entries.empty()) {
    return fail(ErrorCode::kInvalidConfig,
                "etcd is in use: it has the key {} under etcd.prefix, and no cluster",
                quote(stored.entries.front().key));
  }
  if (!found) return found;
  const Uuid& id = folders.front().cluster.id;
  if (found->id != id) {
    return fail(ErrorCode::kInvalidConfig,
                "etcd is in use by cluster {}, but the folders belong to cluster {}", found->id.to_string(),
                id.to_string());
  }
  const auto is_ahead = [&](const FolderState& folder) {
    return !check_not_behind_copy(folder.metadata, stored);
  };
  if (found->importing || std::ranges::any_of(folders, is_ahead)) return found;
  return fail(ErrorCode::kInvalidConfig, "etcd already has all that these folders have; start the nodes");
}

// A snapshot lists the nodes that were live when it was taken, until their leases end.
Status check_vacant(MetadataStore& store, const Entries& stored, Millis lease_time) {
  for (const Entry& entry : stored.entries) {
    const schema::Key key = schema::parse_key(entry.key);
    if (key.kind != schema::Key::Kind::kNode) continue;
    BATON_ASSIGN(const bool has_gone, outwait_lease(store, key.node, lease_time, 2 * kExpiryMargin));
    if (!has_gone)
      return fail(ErrorCode::kInvalidConfig, "etcd is in use: node {} is running; stop it first", key.node);
  }
  return {};
}

// The cluster's key is written first and last, so that no node starts on half of the metadata.
Status write_plan(MetadataStore& store, const Entries& stored, RecoveryPlan plan) {
  const std::string key(schema::kClusterKey);
  const Entry* before = stored.find(key);
  MetadataTxn::Guard guard{key, before != nullptr ? before->revision : kAbsent};
  const auto commit = [&](MetadataTxn step) -> Result<Revision> {
    step.guards.push_back(guard);
    BATON_ASSIGN(const std::optional<Revision> written,
                 await(store, &MetadataStore::commit, std::move(step)));
    if (!written) return fail(ErrorCode::kInvalidConfig, "etcd is in use: another recovery is changing it");
    return *written;
  };

  plan.cluster.importing = true;
  BATON_ASSIGN(guard.revision, commit({.writes = {{key, schema::encode_cluster(plan.cluster)}}}));
  const Entries wanted{.entries = std::move(plan.entries)};
  std::vector<Entry> writes = wanted.entries;
  for (const Entry& entry : stored.entries) {
    if (entry.key != key && wanted.find(entry.key) == nullptr) writes.push_back({.key = entry.key});
  }
  for (MetadataTxn& step : changes::copy(std::move(writes))) BATON_TRY(commit(std::move(step)));
  plan.cluster.importing = false;
  BATON_TRY(commit({.writes = {{key, schema::encode_cluster(plan.cluster)}}}));
  return {};
}

std::string describe(const RecoveryPlan& plan) {
  std::string report = fmt::format("Rebuilt the metadata of cluster {}, with {} topics and views.\n",
                                   plan.cluster.id.to_string(), plan.topic_count);
  for (const TopicPartition& where : plan.incomplete)
    report += fmt::format("{} may lack committed records: no folder has an in-sync replica of it.\n",
                          to_string(where));
  return report + "Start the nodes now.\n";
}

}  // namespace

Result<std::string> recover_cluster(const NodeSettings& settings, const std::vector<std::string>& paths,
                                    const std::vector<NodeId>& lost_nodes) {
  if (!settings.cluster.is_clustered()) return fail(ErrorCode::kInvalidConfig, "--recover needs --etcd");
  std::vector<FolderState> folders;
  for (const std::string& path : paths) {
    BATON_ASSIGN(folders.emplace_back(), read_folder_state(path));
  }
  BATON_ASSIGN(RecoveryPlan plan, plan_recovery(folders, lost_nodes));

  Executors executors(/*is_clustered=*/true);
  const auto store = open_etcd_store(etcd_options_of(settings), executors.timers, *executors.rpc);
  BATON_ASSIGN(const Entries stored, await(*store, &MetadataStore::read, ""));
  BATON_ASSIGN(const std::optional<ClusterRecord> found, check_replaceable(stored, folders));
  BATON_TRY(check_vacant(*store, stored, settings.cluster.session_timeout));

  const std::int32_t recoveries_in_store = found ? found->recovery_count - (found->importing ? 1 : 0) : 0;
  plan.cluster.recovery_count = std::max(plan.cluster.recovery_count, recoveries_in_store) + 1;
  plan.cluster.recovered_revision = plan.revision;
  // Release 0.1.0 would take an unfinished recovery for its own import.
  plan.cluster.level = std::max(plan.cluster.level, kLevelOfRelease02);
  std::string report = describe(plan);
  BATON_TRY(write_plan(*store, stored, std::move(plan)));
  return report;
}

}  // namespace baton::broker
