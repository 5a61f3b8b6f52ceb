#include "broker/mirrors/copier.h"

#include "baton/peer/mirrors.pb.h"

namespace baton::broker {
namespace {

constexpr Millis kCopierInterval{100};
constexpr std::int64_t kVisitsPerMs = 10;
// While some partition keeps failing, the source is asked ever less often.
constexpr Millis kLongestRoutingPause{2000};

}  // namespace

Copier::Copier(const MirrorContext& context, MirrorPtr mirror)
    : context_(context), mirror_(std::move(mirror)) {
  thread_.start("mirror-copy", [this] { return run_round(); });
}

void Copier::review_soon() {
  needs_review_ = true;
  thread_.wake();
}

Millis Copier::run_round() {
  if (needs_review_.exchange(false)) review();
  bool is_sealing = false;
  for (const auto& [id, copy] : copies_) is_sealing |= copy->seal();
  if (!mirror_->is_paused && steady_now() >= next_routing_) {
    routing_pause_ =
        route() ? std::clamp(2 * routing_pause_, kCopierInterval, kLongestRoutingPause) : routing_pause_ / 2;
    next_routing_ = steady_now() + routing_pause_;
  }
  if (copies_.empty()) return std::chrono::hours(1);
  // A round visits every partition, so with many it comes less often.
  return is_sealing
             ? kCopierInterval
             : std::clamp(Millis(std::ssize(copies_) / kVisitsPerMs), kCopierInterval, kLongestRoutingPause);
}

void Copier::review() {
  Copies led;
  for (const auto& topic : context_.partitions.topics()) {
    const TopicInfo& info = *topic->info;
    if (!info.is_mirrored() || info.mirror->mirror_id != mirror_->id) continue;
    const storage::LogConfig config = read_stored_config(context_.topic_defaults(), info.settings).config.log;
    for (const std::shared_ptr<Partition>& partition : *topic->partitions) {
      const Partition::Role role = partition->role();
      if (role.duty != Partition::Duty::kLead) continue;
      const auto known = copies_.find(partition->id());
      const bool goes_on = known != copies_.end() && known->second->epoch() == role.epoch;
      (led[partition->id()] =
           goes_on ? known->second : std::make_shared<PartitionCopy>(partition, role.epoch))
          ->follow(*info.mirror, config);
    }
  }
  for (const auto& [id, copy] : copies_) {
    if (const auto kept = led.find(id); kept == led.end() || kept->second != copy) copy->retire();
  }
  const std::scoped_lock lock(mutex_);
  copies_.swap(led);
}

bool Copier::route() {
  std::vector<std::shared_ptr<PartitionCopy>> waiting;
  std::set<std::string> topics;
  for (const auto& [id, copy] : copies_) {
    if (!copy->needs_fetcher()) continue;
    waiting.push_back(copy);
    topics.insert(copy->where().topic);
  }
  if (waiting.empty()) return false;
  const Result<SourceLayout> layout = source_.layout(topics);
  for (const std::shared_ptr<PartitionCopy>& copy : waiting) {
    const std::optional<SourceLayout::Leader> leader = copy->route(layout);
    if (!leader) continue;
    const auto fetcher =
        fetchers_.try_emplace(leader->address.to_string(), leader->address, mirror_->definition.source, pace_)
            .first;
    fetcher->second.add(copy, layout->topics.at(copy->where().topic).id, leader->epoch);
  }
  return true;
}

void Copier::report(peer::ReportMirrorsResponse& out) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, copy] : copies_) copy->report(*out.add_partitions());
}

}  // namespace baton::broker
