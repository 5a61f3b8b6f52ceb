#pragma once

#include "broker/mirrors/source_cluster.h"

namespace baton::broker {

// Tells from one sight after another of a source's partitions whether anybody is still writing to them.
class QuietCheck {
 public:
  // How long the ends must have stood still.
  static constexpr Millis kQuietPeriod{2000};

  struct Sight {
    SourceCluster::Offsets last_stable;
    SourceCluster::Offsets ends;
  };

  // Gives what is still awaited, or nothing once the source is quiet. Fails if it is being written to. The
  // end of a transaction that was open, and further records in it, do not count as that.
  Result<std::optional<std::string>> look(Sight sight, Instant now);

 private:
  Sight last_;
  Instant unchanged_since_{};
};

}  // namespace baton::broker
