#pragma once

#include <optional>
#include <string>

#include "broker/metadata/model.h"

namespace baton::broker {

// What a data folder records about whose it is, in its file `node`.
struct Identity {
  // Nothing if the folder has no such file. Both block.
  static Result<std::optional<Identity>> load(const std::string& data_dir);
  Status save(const std::string& data_dir) const;

  // Counts a start, and gives the record to replace `before` with. The incarnation rises if the folder may
  // lack something that the node once acknowledged. Save the identity first and the record second: whatever a
  // crash between the two leaves, the next start is as suspicious as this one.
  Member begin_run(const std::optional<Member>& before);

  Uuid cluster;
  NodeId node = kNoNode;
  Uuid disk = Uuid::random();
  Run run = kNoRun;
  bool clustered = false;  // Its cluster's metadata is in etcd.
  bool unsynced = false;   // A run with durability=os has not stopped cleanly.
};

}  // namespace baton::broker
