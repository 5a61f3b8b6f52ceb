#include "coordinator/groups/history.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/server/metrics.h"

namespace baton::coordinator {
namespace {

// A cause can quote a client's own words.
constexpr std::size_t kMaxCauseBytes = 1000;

const metrics::Timer kRebalances("baton_rebalance_duration_seconds",
                                 "Time from a change in a group until every partition was in place.");
const metrics::Timer kHandOffs(
    "baton_hand_off_duration_seconds",
    "Time that a partition waited between two members, for up to 200 in each rebalance.");

void count_in_metrics(const Rebalance& ended) {
  kRebalances.observe(*ended.duration);
  for (const offsets_topic::PartitionMove& move : ended.moves) {
    if (!move.from.empty() && !move.to.empty()) kHandOffs.observe(move.waited);
  }
}

}  // namespace

void History::restore(Rebalance entry) {
  entries_.insert_or_assign(std::int64_t{entry.number}, std::move(entry));
}

void History::note_cause(GroupType type, const std::string& cause, Step& step) {
  const bool begins = current_ == nullptr;
  if (begins) {
    const std::int64_t number = entries_.empty() ? 1 : entries_.rbegin()->first + 1;
    current_ = &(entries_[number] = {.number = number, .start_time = step.wall_time});
    for (; entries_.size() > kMaxEntries; entries_.erase(entries_.begin())) {
      step.append(offsets_topic::RebalanceRecord{group_id_, entries_.begin()->first, std::nullopt});
    }
  }
  current_->type = type;
  if (std::cmp_less(current_->cause_count++, kMaxCauses))
    current_->causes.push_back(cause.substr(0, kMaxCauseBytes));
  if (begins) step.append(offsets_topic::RebalanceRecord{group_id_, current_->number, *current_});
}

void History::note_departure(const TopicPartition& where, const std::string& from,
                             std::optional<TimestampMs> stopped_at) {
  if (current_ != nullptr)
    departed_.try_emplace(where, Departure{from, stopped_at.value_or(current_->start_time)});
}

void History::note_arrival(const TopicPartition& where, const std::string& to, const Step& step) {
  const auto departure = departed_.extract(where);
  if (current_ == nullptr) return;
  const TimestampMs since = departure ? departure.mapped().stopped_at : current_->start_time;
  add_move({where, departure ? departure.mapped().from : "", to,
            Millis(std::max<TimestampMs>(step.wall_time - since, 0))});
}

void History::finish(std::size_t member_count, Step& step) {
  if (current_ == nullptr) return;
  // A cooperative move takes two classic rebalances, so a departure is remembered for one more.
  std::erase_if(departed_, [](const auto& entry) { return entry.second.is_listed; });
  for (auto& [where, departure] : departed_) {
    departure.is_listed = true;
    add_move({.where = where, .from = departure.from});
  }
  if (member_count == 0 || current_->type == GroupType::kIncremental) departed_.clear();

  Rebalance& ended = *std::exchange(current_, nullptr);
  ended.duration = Millis(std::max<TimestampMs>(step.wall_time - ended.start_time, 0));
  ended.member_count = static_cast<std::int32_t>(member_count);
  count_in_metrics(ended);
  step.append(offsets_topic::RebalanceRecord{group_id_, ended.number, ended});
}

void History::add_move(offsets_topic::PartitionMove move) {
  current_->longest_wait = std::max(current_->longest_wait, move.waited);
  if (std::cmp_less(current_->move_count++, kMaxMoves)) current_->moves.push_back(std::move(move));
}

void History::erase(Step& step) {
  for (const auto& [number, entry] : std::exchange(entries_, {})) {
    step.append(offsets_topic::RebalanceRecord{group_id_, number, std::nullopt});
  }
  current_ = nullptr;
  departed_.clear();
}

std::string History::first_cause() const {
  if (entries_.empty() || entries_.rbegin()->second.causes.empty()) return "";
  return entries_.rbegin()->second.causes.front();
}

std::vector<Rebalance> History::entries() const {
  const auto all = std::views::values(entries_);
  return {all.begin(), all.end()};
}

}  // namespace baton::coordinator
