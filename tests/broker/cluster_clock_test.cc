#include "broker/support/cluster_clock.h"

#include "tests/support/catch.h"

namespace baton::broker {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

// A machine whose wall clock is `error` from the true time, which began at kBootTime.
struct Machine {
  static constexpr Millis kBootTime{1'700'000'000'000};

  TimestampMs true_time() const { return (kBootTime + uptime).count(); }
  static ClusterClock::Witness sure_witness(Millis its_error) {
    return {kBootTime + its_error, kBootTime + its_error};
  }
  TimestampMs wall() const { return true_time() + error.count(); }

  Millis uptime{0};
  Millis error{0};
  ClusterClock clock{[this] { return ClusterClock::Reading{wall(), uptime}; }};
};

TEST_CASE_METHOD(Machine,
                 "A leap ahead is believed once it has lasted for as long as it is large or for a day") {
  error = GENERATE(as<Millis>(), minutes(5), hours(3), days(8));
  CHECK(clock.expiry_time() == true_time());
  CHECK(clock.now() == wall());
  uptime += std::min<Millis>(error, days(1)) - Millis(1);
  CHECK(clock.expiry_time() == true_time());
  uptime += Millis(1);
  CHECK(clock.expiry_time() == wall());
}

TEST_CASE_METHOD(Machine, "A clock that leaps back stamps nothing early") {
  error = -days(8);
  CHECK(clock.now() == true_time());
  CHECK(clock.expiry_time() <= true_time());
  error = {};
  CHECK(clock.expiry_time() == true_time());
}

TEST_CASE_METHOD(Machine, "A small correction of the clock is followed at once") {
  error = GENERATE(Millis(59'000), Millis(-59'000));
  CHECK(clock.expiry_time() == wall());
  CHECK(clock.now() == wall());
}

TEST_CASE_METHOD(Machine, "In a cluster no leap is believed unless another node's clock agrees") {
  clock.set_witnesses({}, /*are_needed=*/true);
  CHECK(clock.expiry_time() == 0);
  clock.set_witnesses({sure_witness({}), sure_witness({})}, true);
  error = days(8);
  for (int day = 0; day < 3; ++day, uptime += days(1)) CHECK(clock.expiry_time() == true_time());
  clock.set_witnesses({sure_witness({}), sure_witness(error)}, true);
  CHECK(clock.expiry_time() == wall());
}

TEST_CASE_METHOD(Machine, "Another node's wrong clock moves neither time") {
  clock.set_witnesses({sure_witness({}), sure_witness(GENERATE(days(8), -days(8)))}, true);
  CHECK(clock.expiry_time() == true_time());
  CHECK(clock.now() == true_time());
}

TEST_CASE_METHOD(Machine, "The time since the last run is believed after ten minutes") {
  clock.resume_from(kBootTime - days(30));
  CHECK(clock.expiry_time() == true_time() - Millis(days(30)).count());
  uptime += minutes(10);
  CHECK(clock.expiry_time() == true_time());
}

TEST_CASE_METHOD(Machine, "After a long outage a clock that has stood still stamps nothing early") {
  error = -days(8);
  const Millis at_shutdown = kBootTime + error;
  clock.resume_from(at_shutdown);
  const ClusterClock::Witness restarted{.sure = at_shutdown, .wall = kBootTime};
  const ClusterClock::Witness still_down{at_shutdown, at_shutdown, /*is_serving=*/false};
  clock.set_witnesses({restarted, GENERATE(true, false) ? restarted : still_down}, true);
  CHECK(clock.now() == true_time());
}

}  // namespace
}  // namespace baton::broker
