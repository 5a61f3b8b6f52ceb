#include "tests/queue_simulation/referee.h"

#include <fmt/format.h>

#include <algorithm>

namespace baton::test::queueing {
namespace {

template <typename Key>
bool is_at_or_before(const std::map<Key, TimestampMs>& events, const Key& key, TimestampMs time) {
  const auto found = events.find(key);
  return found != events.end() && found->second <= time;
}

}  // namespace

void Referee::on_delivered(const coordinator::AcquiredJob& job, const std::string& worker,
                           TimestampMs acquired) {
  std::vector<Delivery>& all = deliveries_[job.offset];
  all.insert(std::ranges::upper_bound(all, acquired, {}, &Delivery::acquired),
             {acquired, job.deliveries, worker});
}

void Referee::on_given_up(Offset offset, const std::string& worker) {
  given_up_.try_emplace({offset, worker}, world_.now());
}

void Referee::on_dead_letter(Offset offset) {
  dead_.insert(offset);
  finished_.try_emplace(offset, world_.now());
}

std::size_t Referee::delivery_count() const {
  std::size_t count = 0;
  for (const auto& [offset, all] : deliveries_) count += all.size();
  return count;
}

std::vector<std::string> Referee::violations() const {
  std::vector<std::string> found;
  std::map<std::uint64_t, std::optional<Offset>> last_of_key;
  for (Offset offset = 0; const LoggedJob& job : world_.log) {
    for (const std::string_view kind : judge(offset, last_of_key[job.key]))
      found.push_back(fmt::format("{}: job {}", kind, offset));
    if (job.key != 0 && world_.policy.keeps_key_order) last_of_key[job.key] = offset;
    ++offset;
  }
  return found;
}

std::vector<std::string_view> Referee::judge(Offset offset, std::optional<Offset> earlier_of_key) const {
  const coordinator::QueuePolicy& policy = world_.policy;
  std::vector<std::string_view> kinds;
  if (!finished_.contains(offset)) kinds.emplace_back("lost");
  if (dead_.contains(offset) && confirmed_.contains(offset)) kinds.emplace_back("accepted and dead");
  if (!deliveries_.contains(offset)) return kinds;
  const std::vector<Delivery>& all = deliveries_.at(offset);
  if (is_at_or_before(confirmed_, offset, all.back().acquired - 1)) kinds.emplace_back("repeated");
  if (all.back().count > policy.delivery_limit) kinds.emplace_back("miscounted");

  for (std::size_t i = 1; i < all.size(); ++i) {
    const Delivery& before = all[i - 1];
    if (all[i].count <= before.count) kinds.emplace_back("miscounted");
    if (policy.keeps_key_order && all[i].acquired < before.acquired + policy.lock_duration.count() &&
        !is_at_or_before(given_up_, {offset, before.worker}, all[i].acquired) &&
        !is_at_or_before(given_up_, {kNoOffset, before.worker}, all[i].acquired)) {
      kinds.emplace_back("held twice");
    }
  }
  if (earlier_of_key) {
    const auto earlier = deliveries_.find(*earlier_of_key);
    if (!is_at_or_before(finished_, *earlier_of_key, all.front().acquired) ||
        (earlier != deliveries_.end() && earlier->second.back().acquired > all.front().acquired)) {
      kinds.emplace_back("out of order");
    }
  }
  return kinds;
}

}  // namespace baton::test::queueing
