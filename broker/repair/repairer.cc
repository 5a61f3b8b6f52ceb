#include "broker/repair/repairer.h"

#include <utility>

#include "base/server/log.h"
#include "baton/peer/repair.pb.h"
#include "broker/metadata/await.h"

namespace baton::broker {
namespace {

constexpr Millis kPromptRepairDelay{20};
constexpr Millis kUnansweredRepairDelay{1000};
constexpr Millis kFailedRepairDelay{10'000};

}  // namespace

void Repairer::note_damage(Partition& partition) {
  const storage::DamageList damage = partition.log().damage();
  const std::scoped_lock lock(mutex_);
  Job& job = jobs_[partition.id()];
  if (std::exchange(job.known, damage) != damage || damage.empty()) try_after(Millis::zero(), job, partition);
}

void Repairer::give_up(Partition& partition, storage::OffsetSpan offsets) {
  const std::scoped_lock lock(mutex_);
  Job& job = jobs_[partition.id()];
  job.expendable.add(partition.log().damage().within(offsets));
  try_after(Millis::zero(), job, partition);
}

void Repairer::try_after(Millis delay, Job& job, Partition& partition) {
  strand_.cancel(job.timer);
  job.timer =
      strand_.post_after(delay, [this, damaged = partition.shared_from_this()] { try_now(*damaged); });
}

void Repairer::try_now(Partition& partition) {
  std::unique_lock lock(mutex_);
  storage::RepairRequest request{.expendable = jobs_[partition.id()].expendable,
                                 .is_cancelled = [this] { return is_interrupted_.load(); }};
  lock.unlock();
  for (const NodeId node : partition.other_holders())
    request.sources.emplace_back(std::bind_front(&Repairer::ask, this, node, std::cref(partition)));
  const storage::DamageList before = partition.log().damage();
  const storage::DamageList lost_before = partition.lost();
  const Result<storage::RepairOutcome> outcome = partition.repair(request);
  const bool must_wait = !outcome && outcome.error().code == ErrorCode::kRequestTimedOut;
  if (outcome) report(partition, *outcome, lost_before);
  if (!must_wait) failures_.note(outcome ? Status() : std::unexpected(outcome.error()));

  lock.lock();
  Job& job = jobs_[partition.id()];
  job.known = partition.log().damage();
  if (job.known.empty() || !partition.log().status()) {
    jobs_.erase(partition.id());
  } else if (must_wait || job.known != before || job.expendable != request.expendable) {
    try_after(kPromptRepairDelay, job, partition);
  } else {
    try_after(outcome && outcome->lost.empty() ? kUnansweredRepairDelay : kFailedRepairDelay, job, partition);
  }
}

void Repairer::report(const Partition& partition, const storage::RepairOutcome& outcome,
                      const storage::DamageList& lost_before) {
  for (const storage::OffsetSpan& range : outcome.repaired.ranges()) {
    ++repaired_count_;
    log::info("repaired offsets {} to {} of {}", range.first, range.end - 1, partition.name());
  }
  for (const storage::OffsetSpan& range : outcome.given_up.ranges())
    log::warn("gave up offsets {} to {} of {}, as asked", range.first, range.end - 1, partition.name());
  if (outcome.lost == lost_before) return;
  for (const storage::OffsetSpan& range : outcome.lost.ranges()) {
    log::error("no replica has offsets {} to {} of {}; `baton cluster accept-loss {} {}` gives them up",
               range.first, range.end - 1, partition.name(), partition.topic().name, partition.index());
  }
}

Result<storage::RangeCopy> Repairer::ask(NodeId node, const Partition& partition, storage::OffsetSpan range) {
  peer::CopyRangeRequest request;
  request.set_topic(partition.topic().name);
  request.set_topic_id(std::string(partition.topic().id.raw()));
  request.set_partition(partition.index());
  request.set_first_offset(range.first);
  request.set_end_offset(range.end);
  BATON_ASSIGN(const auto reply, await(peers_, &Peers::call, node, request, Rights::unlimited()));
  auto& response = static_cast<peer::CopyRangeResponse&>(*reply);
  return storage::RangeCopy{std::move(*response.mutable_batches()), response.next_offset(),
                            response.missing()};
}

}  // namespace baton::broker
