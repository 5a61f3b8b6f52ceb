#pragma once

#include "base/clock.h"
#include "tests/support/broker_process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// One batond's wall clock, which a test can make leap. A suite that uses it NEEDS clock_shim.
class WallClock {
 public:
  // Starts the broker again, with this clock. Keep the clock for as long as the broker is started again.
  explicit WallClock(BrokerProcess& broker);

  // From the true time. Takes effect at once.
  void shift(Millis by);

 private:
  TempDir folder_;
};

}  // namespace baton::test
