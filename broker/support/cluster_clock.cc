#include "broker/support/cluster_clock.h"

#include <utility>

#include "base/server/log.h"
#include "base/server/uptime.h"

namespace baton::broker {
namespace {

bool agree(Millis one, Millis other) { return std::chrono::abs(one - other) <= ClusterClock::kTolerance; }

std::int64_t whole_seconds(Millis span) {
  return std::chrono::round<std::chrono::seconds>(std::chrono::abs(span)).count();
}

}  // namespace

ClusterClock::ClusterClock() : ClusterClock([] { return Reading{wall_now(), uptime_now()}; }) {}

ClusterClock::ClusterClock(std::function<Reading()> read)
    : read_(std::move(read)), least_offset_(read_().offset()), trusted_(least_offset_) {}

void ClusterClock::resume_from(Millis offset) {
  const std::scoped_lock lock(mutex_);
  const Reading reading = read_();
  trusted_ = offset;
  const Millis doubt = std::min(std::chrono::abs(reading.offset() - offset), kLongestDoubtAtStart);
  leap_ = Leap{reading.offset(), reading.uptime + doubt, /*is_since_last_run=*/true};
  observe();
}

void ClusterClock::set_witnesses(std::vector<Witness> witnesses, bool are_needed) {
  const std::scoped_lock lock(mutex_);
  witnesses_ = std::move(witnesses);
  needs_witness_ = are_needed;
  observe();
}

TimestampMs ClusterClock::now() const {
  const Reading reading = read_();
  const Millis least = least_offset_;
  return reading.offset() < least - kTolerance ? (reading.uptime + least).count() : reading.wall;
}

TimestampMs ClusterClock::expiry_time() {
  const std::scoped_lock lock(mutex_);
  const Reading reading = observe();
  if (needs_witness_ && witnesses_.empty()) {
    report("no other node has reported its clock");
    return 0;
  }
  const Millis own = own_offset(reading);
  const Millis witnessed = witnesses_.empty() ? own : std::ranges::max(witnesses_, {}, &Witness::sure).sure;
  if (own > witnessed + kTolerance) {
    report(fmt::format("this node's clock is {} s ahead of what the other nodes last reported",
                       whole_seconds(own - witnessed)));
    return (reading.uptime + witnessed).count();
  }
  if (!leap_) {
    report("");
  } else if (!is_in_doubt_) {
    report(fmt::format("the clock has leapt {} s {}{}, which is not believed for another {} s",
                       whole_seconds(leap_->offset - trusted_), leap_->offset > trusted_ ? "ahead" : "back",
                       leap_->is_since_last_run ? " since this node last ran" : "",
                       whole_seconds(leap_->believed_at - reading.uptime)));
  }
  return (reading.uptime + own).count();
}

TimestampMs ClusterClock::own_time() {
  const std::scoped_lock lock(mutex_);
  const Reading reading = observe();
  return (reading.uptime + own_offset(reading)).count();
}

ClusterClock::Reading ClusterClock::observe() {
  const Reading reading = read_();
  const Millis offset = reading.offset();
  if (!leap_ || !agree(offset, leap_->offset))
    leap_ = Leap{offset, reading.uptime + std::min(std::chrono::abs(offset - trusted_), kLongestDoubt)};
  const bool is_confirmed = std::ranges::any_of(
      witnesses_, [offset](const Witness& other) { return other.is_serving && agree(offset, other.wall); });
  if (agree(offset, trusted_) || is_confirmed || reading.uptime >= leap_->believed_at) {
    trusted_ = offset;
    leap_.reset();
  }
  least_offset_ = least_offset_for_stamps();
  return reading;
}

// One wrong clock cannot move the median. Of two clocks this takes the later, which deletes nothing early.
Millis ClusterClock::least_offset_for_stamps() const {
  std::vector<Millis> others;
  for (const Witness& witness : witnesses_) {
    if (witness.is_serving) others.push_back(witness.wall);
  }
  std::ranges::sort(others);
  return others.empty() ? trusted_ : std::max(trusted_, others[(others.size() - 1) / 2]);
}

void ClusterClock::report(const std::string& doubt) {
  if (std::exchange(is_in_doubt_, !doubt.empty()) == !doubt.empty()) return;
  if (doubt.empty()) return log::info("deletion by age follows this node's clock again");
  log::warn("holding back deletion by age: {}", doubt);
}

}  // namespace baton::broker
