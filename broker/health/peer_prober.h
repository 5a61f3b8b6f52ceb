#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/server/strand.h"
#include "broker/metadata/catalog.h"

namespace baton::broker {

// Keeps calling the other nodes at the addresses that they advertise, and says which of them it cannot reach.
// A node that most others cannot reach is not made a leader. Thread-safe, and no call blocks.
class PeerProber {
 public:
  // The references must outlive it.
  struct Dependencies {
    NodeId self;
    Millis session_timeout;
    const Catalog& catalog;
    Scheduler& threads;
    // Fails unless that very node answers.
    std::function<void(NodeId, Callback<Status>)> probe;
    std::function<void(std::vector<NodeId>)> publish_unreachable;
  };

  explicit PeerProber(Dependencies dependencies)
      : dependencies_(std::move(dependencies)), strand_(dependencies_.threads) {}

  void on_roster_changed();

 private:
  struct Target {
    bool is_watched = false;  // A probe is under way, or due.
    Run run = kNoRun;         // What follows is of this one.
    bool was_reached = false;
    std::optional<Instant> failing_since{};
  };

  void probe(NodeId node);
  void note_outcome(NodeId node, Instant asked_at, const Status& outcome);

  const Dependencies dependencies_;
  std::map<NodeId, Target> targets_;
  std::vector<NodeId> unreachable_;  // Each stays until it answers, so that a restart does not make it lead.
  Strand strand_;
};

}  // namespace baton::broker
