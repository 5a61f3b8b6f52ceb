#include "broker/cluster/upgrader.h"

#include <utility>

#include "base/server/log.h"
#include "broker/metadata/schema.h"

namespace baton::broker {

void Upgrader::advance(Callback<Status> done) {
  if (is_finished_) return done({});
  const auto plan = [this] {
    MetadataWriter::Steps steps = plan_own_record();
    return steps.empty() ? plan_level() : steps;
  };
  writer_.update(plan, answer_with(std::move(done), [this] { return adopt_level(); }));
}

Status Upgrader::adopt_level() {
  const FeatureLevel level = catalog_.roster()->cluster.level;
  if (level != logged_level_)
    log::info("the feature level is now {}, so older releases can no longer run here", level);
  logged_level_ = level;
  if (level < kSupportedLevel) return {};
  BATON_TRY(logs_.raise_format());
  is_finished_ = true;
  return {};
}

// When a node of 0.1.0 drains another, it rewrites that node's record without the fields that it lacks.
MetadataWriter::Steps Upgrader::plan_own_record() const {
  const auto roster = catalog_.roster();
  const Member* stored = roster->member(self_);
  if (stored == nullptr || stored->release == NodeRelease::current()) return {};
  Member member = *stored;
  member.release = NodeRelease::current();
  const std::string key = schema::member_key(self_);
  return {{.guards = {{key, member.revision}}, .writes = {{key, schema::encode_member(member)}}}};
}

// A guard cannot cover a member that is only now joining. But every node reserves producer ids after it has
// registered and before it serves. If an old node does so first, the guard on that key fails here; if it does
// so later, its own guard on the cluster's key fails, and it does not start.
MetadataWriter::Steps Upgrader::plan_level() const {
  const Revision ids_revision = catalog_.producer_ids().revision;
  const auto roster = catalog_.roster();
  if (level_of_members(*roster) <= roster->cluster.level) return {};
  const std::string ids_key(schema::kProducerIdsKey);
  const std::string key(schema::kClusterKey);
  ClusterRecord raised = roster->cluster;
  raised.level = level_of_members(*roster);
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
  for (const TopicPtr& topic : catalog_.stored_topics()) {
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      if (topic->partition(index).is_held_by(node)) return true;
    }
  }
  return false;
}

}  // namespace baton::broker
