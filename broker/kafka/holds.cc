#include "broker/kafka/holds.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace baton::broker::kafka_door {
namespace {

// An answer must be back at the client before its next heartbeat is due.
constexpr Millis kMarginForRoundTrip{100};
// librdkafka's first heartbeat comes straight after its sync, and its default interval is assumed. A shorter
// one would not show, so after some heartbeats one is held briefly enough to measure it.
constexpr Millis kAssumedInterval{3000};
constexpr int kHeartbeatsOnAssumption = 20;
// A request that comes this soon after an answer may have been waiting for it.
constexpr Millis kAtOnce{250};
// So that one early heartbeat does not shorten the holds for good.
constexpr Millis kMostGrowth{10};

using MajorMinor = std::pair<std::int64_t, std::int64_t>;

// Zeros if it does not begin like "4.1" or "v1.22".
MajorMinor parse_major_minor(std::string_view version) {
  if (version.starts_with('v')) version.remove_prefix(1);
  const std::vector<std::string_view> parts = split_list(version, '.');
  if (parts.size() < 2) return {};
  return {parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)};
}

}  // namespace

ClientTraits traits_of(std::string_view software_name, std::string_view software_version) {
  const auto is_from = [&](MajorMinor first) { return parse_major_minor(software_version) >= first; };
  if (software_name == "librdkafka" || software_name.starts_with("confluent-kafka-")) {
    // A wrapper with versions of its own adds librdkafka's, as in "1.4.0-librdkafka-2.11.0".
    constexpr std::string_view kInner = "rdkafka-";
    if (const std::size_t at = software_version.find(kInner); at != std::string_view::npos)
      software_version.remove_prefix(at + kInner.size());
    if (is_from({2, 0})) {
      return {.takes_held_heartbeats = true,
              .takes_held_syncs = true,
              .takes_any_order = true,
              .heartbeats_at_once = true};
    }
  }
  // Before 3.5, its assignor took the partitions of a member that had missed a generation (KAFKA-14016).
  if (software_name == "apache-kafka-java" && is_from({3, 5}))
    return {.takes_held_heartbeats = true, .takes_held_syncs = true};
  // franz-go's transactions wait for a heartbeat before they commit.
  if (software_name == "kgo" && is_from({1, 20})) return {.takes_held_syncs = true};
  // kafka-python may be set to send one request at a time, and waits a whole interval after its sync.
  return {};
}

bool is_about_membership(kafka::ApiKey key) {
  using enum kafka::ApiKey;
  return key == kJoinGroup || key == kSyncGroup || key == kHeartbeat || key == kLeaveGroup;
}

void HeartbeatPace::note_request(kafka::ApiKey key, bool is_pipelined, Instant now) {
  const std::optional<Instant> released_at = std::exchange(time_was_up_at_, std::nullopt);
  if (is_pipelined) {
    pipelining_ = Pipelining::kSeen;
  } else if (pipelining_ == Pipelining::kUnknown && !is_about_membership(key) && released_at &&
             now < *released_at + kAtOnce) {
    pipelining_ = Pipelining::kUnlikely;
  }
  if (key == kafka::ApiKey::kSyncGroup) synced_at_ = now;
  if (key == kafka::ApiKey::kHeartbeat) note_heartbeat(now);
}

// The gap between two heartbeats is longer than the interval if a rebalance came between them, or if the
// first was held for so long that one was skipped.
void HeartbeatPace::note_heartbeat(Instant now) {
  if (heartbeat_at_) {
    gap_ = now - *heartbeat_at_;
    const bool is_exact = !synced_at_ && gap_ > 2 * held_for_;
    if (interval_ && gap_ < *interval_ * 3 / 2 && !(is_exact && assumed_for_)) {
      interval_ = std::min<Duration>(gap_, *interval_ + kMostGrowth);
    } else if (!synced_at_) {
      // One long gap may be a skipped heartbeat, so it is measured again with nothing held.
      const bool has_grown = interval_ && gap_ >= *interval_ * 3 / 2;
      interval_ = is_exact && !has_grown ? std::optional(gap_) : std::nullopt;
      assumed_for_.reset();
    }
  } else if (synced_at_ && now < *synced_at_ + kAtOnce) {
    interval_ = kAssumedInterval;
    assumed_for_ = 0;
  }
  if (assumed_for_) ++*assumed_for_;
  synced_at_.reset();
  heartbeat_at_ = now;
  held_for_ = {};
}

Instant HeartbeatPace::hold_until(Millis session_timeout) const {
  if (!interval_ || pipelining_ == Pipelining::kUnlikely) return {};
  const Duration wanted =
      assumed_for_ > kHeartbeatsOnAssumption ? *interval_ / 3 : *interval_ - kMarginForRoundTrip;
  // The client has a session timer of its own, which runs from one answer to the next.
  const Duration spare = (session_timeout - std::max(*interval_, gap_)) / 2;
  return *heartbeat_at_ + std::min<Duration>({wanted, spare, session_timeout / 3, max_hold_});
}

void HeartbeatPace::note_answer(bool time_was_up, Instant now) {
  held_for_ = now - heartbeat_at_.value_or(now);
  if (time_was_up) time_was_up_at_ = now;
}

}  // namespace baton::broker::kafka_door
