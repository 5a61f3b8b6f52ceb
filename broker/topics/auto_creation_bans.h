#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "broker/metadata/writer.h"
#include "broker/support/cluster_clock.h"

namespace baton::broker {

// The names that must not be given to an automatically created topic: those of deleted views, and those whose
// creation was refused. Somebody wanted such a name to be something else than a topic with the default
// settings, whose retention could delete what was meant to be kept.
//
// A ban ends when the name is created explicitly, or when nobody has asked for it for an hour. Bans are kept
// in the metadata; until the feature level allows that, each node keeps its own. Use it only in the writer's
// plans and callbacks.
class AutoCreationBans {
 public:
  // The references must outlive it.
  AutoCreationBans(MetadataWriter& writer, const Catalog& catalog, ClusterClock& clock)
      : writer_(writer), catalog_(catalog), clock_(clock) {}

  // `reason` continues "since".
  void impose(const std::string& name, std::string reason, Callback<Status> done);
  // The same as a part of another change.
  void impose_with(MetadataTxn& change, const std::string& name, std::string reason);

  // Stores those that this node has kept to itself, once the feature level allows it.
  void share();

  // Fails with kUnknownTopicOrPartition if the name is banned.
  Status check(const std::string& name);
  // Call it when a client was refused for that reason: the ban's hour starts again.
  void note_asked_for(const std::string& name);

  // For the last step of a creation. It ends any ban, and fails if another has been imposed meanwhile.
  void lift_with(MetadataTxn& creation, const std::string& name);

 private:
  std::optional<AutoCreationBan> find_in_force(const std::string& name);
  bool has_lapsed(const AutoCreationBan& ban);
  void remove_lapsed_with(MetadataTxn& change, const std::string& except);

  MetadataWriter& writer_;
  const Catalog& catalog_;
  ClusterClock& clock_;
  std::map<std::string, AutoCreationBan, std::less<>> unstored_;
  std::set<std::string> logged_;
  Instant next_removal_;
};

}  // namespace baton::broker
