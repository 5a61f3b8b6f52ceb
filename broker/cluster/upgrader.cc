#include "broker/cluster/upgrader.h"

#include <utility>

#include "base/server/log.h"
#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"

namespace baton::broker {

Status Upgrader::advance() {
  if (is_finished_) return {};
  BATON_TRY(dependencies_.writer.update([this] { return plan_own_record(); }));
  BATON_TRY(dependencies_.writer.update([this] { return plan_level(); }));
  const FeatureLevel level = dependencies_.catalog.roster()->feature_level;
  if (std::exchange(logged_level_, level) != level)
    log::info("the feature level is now {}, so older releases can no longer run here", level);
  if (level < kSupportedLevel) return {};
  BATON_TRY(dependencies_.logs.raise_format());
  is_finished_ = true;
  return {};
}

// When a node of 0.1.0 drains another, it rewrites that node's record without the fields that it lacks.
MetadataWriter::Steps Upgrader::plan_own_record() const {
  const auto roster = dependencies_.catalog.roster();
  const Member* stored = roster->member(dependencies_.self);
  if (stored == nullptr || stored->release == NodeRelease::current()) return {};
  Member member = *stored;
  member.release = NodeRelease::current();
  const std::string key = schema::member_key(dependencies_.self);
  return {{.guards = {{key, member.revision}}, .writes = {{key, schema::encode_member(member)}}}};
}

// A guard cannot cover a member that is only now joining. But every node reserves producer ids after it has
// registered and before it serves. If an old node does so first, the guard on that key fails here; if it does
// so later, its own guard on the cluster's key fails, and it does not start.
Result<MetadataWriter::Steps> Upgrader::plan_level() const {
  const Catalog& catalog = dependencies_.catalog;
  const auto is_due = [this](const Roster& roster) {
    return level_of_members(roster) > roster.feature_level;
  };
  if (!is_due(*catalog.roster())) return {};
  const std::string ids_key(schema::kProducerIdsKey);
  BATON_ASSIGN(const std::optional<Entry> ids, read_entry(dependencies_.store, ids_key));
  const Revision ids_revision = ids ? ids->revision : kAbsent;
  BATON_TRY(catalog.wait_for(ids_revision));

  const auto roster = catalog.roster();
  if (!is_due(*roster)) return {};
  const std::string key(schema::kClusterKey);
  const schema::ClusterRecord raised{.id = catalog.cluster_id(), .level = level_of_members(*roster)};
  return MetadataWriter::Steps{{.guards = {{key, roster->cluster_revision}, {ids_key, ids_revision}},
                                .writes = {{key, schema::encode_cluster(raised)}}}};
}

FeatureLevel Upgrader::level_of_members(const Roster& roster) const {
  FeatureLevel least = kSupportedLevel;
  for (const auto& [id, member] : roster.members) {
    if (member.release.level < least && (!roster.has_left(id) || holds_replicas(id)))
      least = member.release.level;
  }
  return least;
}

bool Upgrader::holds_replicas(NodeId node) const {
  for (const TopicPtr& topic : dependencies_.catalog.stored_topics()) {
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      if (topic->partition(index).is_held_by(node)) return true;
    }
  }
  return false;
}

}  // namespace baton::broker
