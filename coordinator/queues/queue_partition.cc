#include "coordinator/queues/queue_partition.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace baton::coordinator {
namespace {

// So many jobs are kept ready, so that a worker seldom waits for a read.
constexpr std::size_t kReadAheadJobs = 2000;
// About what a dead letter's own headers take.
constexpr std::size_t kLabelBytes = 512;
// Without key order, a new leader waits only this long for a holder that may not follow it.
constexpr Millis kUnorderedLockAfterRestore{2000};

std::shared_ptr<const std::string> shared_text(std::string_view text) {
  return std::make_shared<const std::string>(text.substr(0, Acknowledgement::kMaxReasonBytes));
}

bool is_held_by(const JobTable::Job& job, std::string_view member) {
  return job.state == JobState::kHeld && *job.text == member;
}

std::int64_t letter_count(const std::vector<DeadLetterSpan>& spans) {
  std::int64_t count = 0;
  for (const DeadLetterSpan& span : spans) count += span.count;
  return count;
}

// A redrive takes all of the partition's letters in a span. So a span covers a gap only once there are many,
// as when partitions share one of the dead-letter topic, and never a gap that may hold a second copy.
void add_letters(std::vector<DeadLetterSpan>& spans, const DeadLetterSpan& added, bool may_follow_strays) {
  constexpr std::size_t kExactSpans = 16;
  const bool may_cover_gap = spans.size() >= kExactSpans && !may_follow_strays;
  if (spans.empty() || spans.back().topic_id != added.topic_id || spans.back().partition != added.partition ||
      spans.back().end > added.first || (spans.back().end < added.first && !may_cover_gap)) {
    return spans.push_back(added);
  }
  spans.back().end = added.end;
  spans.back().count += added.count;
}

}  // namespace

QueuePartition::QueuePartition(const QueuePolicy& policy, Offset start)
    : policy_(policy), progress_{.end = start}, scan_position_(start), has_lines_(policy.keeps_key_order) {}

Result<QueuePartition> QueuePartition::restore(const QueuePolicy& policy, const StoredJobs& stored,
                                               TimestampMs now) {
  QueuePartition restored(policy, 0);
  BATON_ASSIGN(restored.progress_, queue_topic::decode_progress(stored.progress));
  restored.stored_progress_ = restored.progress_;
  BATON_TRY(restored.jobs_.restore(stored.pages));
  for (Iterator job = restored.jobs_.first_from(restored.progress_.end); job != restored.jobs_.end();)
    job = restored.jobs_.erase(job);
  // A whole lock from now outlasts any that the leader before has granted or renewed.
  for (auto& [offset, job] : restored.jobs_) {
    const Millis lock = policy.keeps_key_order || job.holder_follows
                            ? policy.lock_duration
                            : std::min(policy.lock_duration, kUnorderedLockAfterRestore);
    job.deadline = job.state == JobState::kHeld
                       ? now + lock.count()
                       : std::min(job.deadline, now + Acknowledgement::kMaxDelay.count());
  }
  restored.scan_position_ = restored.start();
  restored.rebuild();
  return restored;
}

StoredJobs QueuePartition::take_changes() {
  stored_progress_ = progress_;
  return {queue_topic::encode_progress(progress_), jobs_.take_changes()};
}

void QueuePartition::set_policy(const QueuePolicy& policy) {
  const QueuePolicy before = std::exchange(policy_, policy);
  if (before.keeps_key_order != policy.keeps_key_order || before.delivery_limit != policy.delivery_limit)
    rebuild();
}

bool QueuePartition::wants_scan() const {
  return is_rescanning() || (has_room() && ready_.size() < kReadAheadJobs);
}

void QueuePartition::add_scanned(std::span<const ScannedJob> found, Offset next, LeaderEpoch epoch) {
  if (is_rescanning()) {
    for (; !found.empty() && found.front().offset < progress_.end; found = found.subspan(1)) {
      const auto& [offset, summary] = found.front();
      drop_missing(std::exchange(scan_position_, offset + 1), offset);
      if (const Iterator job = jobs_.find(offset); job != jobs_.end())
        JobTable::set_summary(job->second, summary);
    }
    drop_missing(scan_position_, next);
    scan_position_ = jobs_.first_record_from(next).value_or(progress_.end);
    if (is_rescanning()) return;
    rebuild();
  }
  if (next <= progress_.end) return;
  for (const auto& [offset, summary] : found) add(offset, summary);
  progress_.end = scan_position_ = next;
  progress_.end_epoch = epoch;
}

std::int64_t QueuePartition::drop_before(Offset start, std::int64_t unscanned) {
  if (start <= std::exchange(log_start_, start)) return 0;
  const bool was_rescanning = is_rescanning();
  const std::int64_t removed = drop_missing(0, start) + unscanned;
  progress_.removed += removed;
  if (start > progress_.end) progress_.end_epoch = kNoEpoch;
  progress_.end = std::max<Offset>(progress_.end, start);
  if (scan_position_ < start) scan_position_ = jobs_.first_record_from(start).value_or(progress_.end);
  if (was_rescanning && !is_rescanning()) rebuild();
  return removed;
}

std::int64_t QueuePartition::drop_missing(Offset first, Offset end) {
  std::int64_t dropped = 0;
  for (Iterator job = jobs_.first_from(first); job != jobs_.end() && job->first < end;) {
    if (jobs_.is_redriven(job->first)) {
      ++job;
    } else if (job->second.state == JobState::kHeld) {
      if (job->second.size_bytes == 0) held_without_key_.insert(job->first);
      ++job;
    } else {
      job = remove(job);
      ++dropped;
    }
  }
  return dropped;
}

void QueuePartition::truncate(Offset end) {
  if (end >= progress_.end) return;
  for (Iterator job = jobs_.first_from(end); job != jobs_.end();) job = remove(job);
  progress_.end = end;
  progress_.end_epoch = kNoEpoch;
  scan_position_ = std::min(scan_position_, end);
  rebuild();
}

void QueuePartition::forget(Offset offset, bool has_expired) {
  const Iterator job = jobs_.find(offset);
  if (job == jobs_.end()) return;
  remove(job);
  if (has_expired) ++progress_.removed;
}

void QueuePartition::seek(Offset offset) {
  for (Iterator job = jobs_.begin(); job != jobs_.end();)
    job = job->first < offset && jobs_.is_redriven(job->first) ? std::next(job) : remove(job);
  progress_.end = scan_position_ = offset;
  progress_.end_epoch = kNoEpoch;
  log_start_ = 0;
  rebuild();
}

bool QueuePartition::has_ready() const {
  return ready_count() > 0 && jobs_.count(JobState::kHeld) < policy_.max_held &&
         (!has_lines_ || held_without_key_.empty());
}

bool QueuePartition::holds_suspect(std::string_view member) const {
  return std::ranges::any_of(held_suspects_,
                             [&](Offset offset) { return is_held_by(jobs_.all().at(offset), member); });
}

std::vector<AcquiredJob> QueuePartition::acquire(const Holder& holder, Appetite& appetite,
                                                 const std::function<bool()>& takes_suspect,
                                                 TimestampMs now) {
  std::vector<AcquiredJob> acquired;
  if (appetite.jobs == 0 || !has_ready()) return acquired;
  const auto hold = [&, member = std::make_shared<const std::string>(holder.member)](Iterator job) {
    move(job, JobState::kHeld, now + policy_.lock_duration.count());
    job->second.text = member;
    job->second.holder_follows = holder.follows_leader;
    return AcquiredJob{job->first, ++job->second.deliveries, jobs_.letter_of(job->first)};
  };
  const Offsets& alone =
      appetite.is_empty && !ready_suspects_.empty() && takes_suspect() ? ready_suspects_ : ready_alone_;
  if (appetite.is_empty && !alone.empty()) {
    appetite = {.is_empty = false};
    return {hold(jobs_.find(*alone.begin()))};
  }
  while (appetite.jobs > 0 && !ready_.empty() && jobs_.count(JobState::kHeld) < policy_.max_held) {
    const Iterator job = jobs_.find(*ready_.begin());
    if (job->second.size_bytes > appetite.bytes && !appetite.is_empty) break;
    appetite = {appetite.jobs - 1,
                appetite.bytes - std::min<std::size_t>(appetite.bytes, job->second.size_bytes), false};
    acquired.push_back(hold(job));
  }
  return acquired;
}

Status QueuePartition::acknowledge(std::string_view member, const Acknowledgement& acknowledgement,
                                   TimestampMs now) {
  const auto& [first, last, verdict, delay, reason, deliveries] = acknowledgement;
  if (first < 0 || last < first)
    return fail(ErrorCode::kInvalidRequest, "there are no offsets from {} to {}", first, last);
  if (delay && (*delay < Millis::zero() || *delay > Acknowledgement::kMaxDelay))
    return fail(ErrorCode::kInvalidRequest, "a delay must be from 0 to {} ms",
                Acknowledgement::kMaxDelay.count());
  if (verdict == Verdict::kRenew && !policy_.allows_renewal)
    return fail(ErrorCode::kInvalidRecordState, "share.renew.acknowledge.enable is false");

  Setback setback{.delay = delay, .is_final = verdict == Verdict::kReject};
  if (verdict == Verdict::kRelease || verdict == Verdict::kReject) {
    const char* unstated = setback.is_final ? "its worker rejected it" : "its worker released it";
    setback.reason = shared_text(reason.empty() ? std::string_view(unstated) : reason);
  }
  std::optional<Offset> not_held;
  Offset expected = first;
  for (Iterator job = jobs_.first_from(first); job != jobs_.end() && job->first <= last;) {
    if (!is_held_by(job->second, member) || (deliveries != 0 && deliveries != job->second.deliveries)) {
      ++job;
      continue;
    }
    if (job->first != expected && !not_held) not_held = expected;
    expected = job->first + 1;
    if (verdict == Verdict::kAccept) {
      ++progress_.accepted;
      job = remove(job);
      continue;
    }
    if (verdict == Verdict::kRenew) {
      move(job, JobState::kHeld, now + policy_.lock_duration.count());
    } else if (verdict == Verdict::kUnused) {
      --job->second.deliveries;
      job->second.text = nullptr;
      move(job, delay ? JobState::kRetrying : JobState::kWaiting, now + delay.value_or(Millis()).count());
    } else {
      set_back(job, setback, now);
    }
    ++job;
  }
  if (!not_held && expected > last) return {};
  return fail(ErrorCode::kInvalidRecordState,
              "this worker does not hold offset {}: the job is finished, or its lock has expired",
              not_held.value_or(expected));
}

void QueuePartition::take_back(std::string_view member, Departure departure, TimestampMs now) {
  if (jobs_.count(JobState::kHeld) == 0) return;
  const bool has_closed = departure == Departure::kClosed;
  const Setback setback{.reason = shared_text(has_closed ? "its worker closed without finishing it"
                                                         : "its worker disconnected"),
                        .delay = has_closed ? std::optional(Millis::zero()) : std::nullopt,
                        .is_unexplained = true};
  for (Iterator job = jobs_.begin(); job != jobs_.end(); ++job) {
    if (is_held_by(job->second, member)) set_back(job, setback, now);
  }
}

void QueuePartition::expire(TimestampMs now) {
  if (next_deadline() > now) return;
  const Setback setback{.reason = shared_text("its lock expired"), .is_unexplained = true};
  while (next_deadline() <= now) {
    const Iterator job = jobs_.find(deadlines_.begin()->second);
    job->second.state == JobState::kHeld ? set_back(job, setback, now) : move(job, JobState::kWaiting);
  }
}

void QueuePartition::set_back(Iterator job, const Setback& setback, TimestampMs now) {
  job->second.text = setback.reason;
  job->second.is_suspect = setback.is_unexplained;
  if (setback.is_final || job->second.deliveries >= policy_.delivery_limit)
    return move(job, JobState::kFailed);
  const Millis pause = setback.delay.value_or(pause_after(job->second.deliveries));
  move(job, pause > Millis::zero() ? JobState::kRetrying : JobState::kWaiting, now + pause.count());
}

Millis QueuePartition::pause_after(std::int16_t deliveries) const {
  constexpr int kMostDoublings = 30;
  const Millis doubled = policy_.backoff * (std::int64_t{1} << std::clamp(deliveries - 1, 0, kMostDoublings));
  return std::min(doubled, std::max(policy_.backoff, policy_.max_backoff));
}

std::vector<FailedJob> QueuePartition::failed_jobs(std::size_t max_bytes) const {
  std::vector<FailedJob> found;
  if (is_rescanning()) return found;
  std::size_t bytes = 0;
  const auto first = failed_.lower_bound(next_failed_);
  for (const Offset offset :
       std::ranges::subrange(first == failed_.end() ? failed_.begin() : first, failed_.end())) {
    const JobTable::Job& job = jobs_.all().at(offset);
    const std::optional<DeadLetterSpan> letter = jobs_.letter_of(offset);
    bytes += job.size_bytes + job.text->size() + kLabelBytes;
    if (!found.empty() && (letter || found.back().letter || bytes > max_bytes)) break;
    found.push_back({{offset, job.deliveries, letter}, *job.text});
  }
  return found;
}

void QueuePartition::put_off_failed(Offset first) {
  next_failed_ = first + 1;
  may_have_stray_letters_ = true;
}

void QueuePartition::finish_failed(std::span<const Offset> offsets,
                                   const std::optional<DeadLetterSpan>& letters) {
  for (const Offset offset : offsets) {
    if (failed_.contains(offset)) remove(jobs_.find(offset));
  }
  if (letters) add_letters(progress_.dead, *letters, std::exchange(may_have_stray_letters_, false));
}

std::int64_t QueuePartition::begin_redrive() {
  const std::vector<DeadLetterSpan> dead = std::exchange(progress_.dead, {});
  progress_.redriving.insert(progress_.redriving.end(), dead.begin(), dead.end());
  return letter_count(dead);
}

// Redriven jobs have room of their own, since they may be what a full partition is waiting for.
std::optional<DeadLetterSpan> QueuePartition::letters_to_redrive() const {
  const bool has_room = jobs_.redriven_count() < policy_.max_waiting && ready_alone_.size() < kReadAheadJobs;
  if (progress_.redriving.empty() || is_rescanning() || !has_room) return std::nullopt;
  return progress_.redriving.front();
}

void QueuePartition::add_redriven(std::span<const std::pair<Offset, queue_topic::Redriven>> found,
                                  Offset next) {
  // A failover can leave two letters of one job, and a seek can make a dead job new.
  for (const auto& [offset, redriven] : found) {
    if (offset < progress_.end && !jobs_.all().contains(offset))
      add(offset, redriven.summary, redriven.letter);
  }
  DeadLetterSpan& left = progress_.redriving.front();
  left.first = next;
  left.count = std::max<std::int64_t>(left.count - std::ssize(found), 0);
  if (left.first >= left.end) progress_.redriving.erase(progress_.redriving.begin());
}

JobCounts QueuePartition::counts() const {
  const auto count = [this](JobState state) { return static_cast<std::int64_t>(jobs_.count(state)); };
  JobCounts counts{.waiting = count(JobState::kWaiting) + letter_count(progress_.redriving),
                   .held = count(JobState::kHeld),
                   .retrying = count(JobState::kRetrying),
                   .failed = count(JobState::kFailed),
                   .dead = letter_count(progress_.dead),
                   .accepted = progress_.accepted,
                   .removed = progress_.removed};
  if (!jobs_.all().empty() && jobs_.all().begin()->second.timestamp >= 0)
    counts.oldest = jobs_.all().begin()->second.timestamp;
  return counts;
}

std::vector<BlockedKey> QueuePartition::blocked_keys(std::size_t limit, TimestampMs now) const {
  std::vector<KeyLines::Line> lines = lines_.lines();
  std::erase_if(lines,
                [this](const auto& line) { return jobs_.all().at(line.first).state == JobState::kWaiting; });
  std::ranges::sort(lines, {}, [](const auto& line) { return std::pair(-line.length, line.first); });
  lines.resize(std::min(lines.size(), limit));
  std::vector<BlockedKey> blocked;
  for (const KeyLines::Line& line : lines) {
    const JobTable::Job& job = jobs_.all().at(line.first);
    blocked.push_back({line.first, job.state, job.deliveries, line.length - 1,
                       Millis(std::max<TimestampMs>(job.deadline - now, 0))});
    blocked.back().letter = jobs_.letter_of(line.first);
    if (job.text) (job.state == JobState::kHeld ? blocked.back().holder : blocked.back().reason) = *job.text;
  }
  return blocked;
}

void QueuePartition::add(Offset offset, const JobSummary& summary,
                         const std::optional<DeadLetterSpan>& letter) {
  const Iterator job = jobs_.add(offset, summary, letter);
  if (is_in_line(job->second)) {
    const std::optional<Offset> first = lines_.add(summary.key_hash, offset);
    if (first && *first < offset) return;
    if (first) withdraw(*first);
  }
  offer(job);
}

QueuePartition::Iterator QueuePartition::remove(Iterator job) {
  leave_state(job);
  held_without_key_.erase(job->first);
  if (is_in_line(job->second)) {
    lines_.remove(job->second.key_hash, job->first);
    offer_next_of(job->second.key_hash);
  }
  return jobs_.erase(job);
}

void QueuePartition::rebuild() {
  has_lines_ = policy_.keeps_key_order && !is_rescanning();
  lines_ = {};
  for (Offsets* index : {&ready_, &ready_alone_, &ready_suspects_}) index->clear();
  for (Iterator job = jobs_.begin(); job != jobs_.end(); ++job) {
    if (is_in_line(job->second)) lines_.add(job->second.key_hash, job->first);
    if (job->second.state != JobState::kWaiting) enter_state(job);
  }
  for (Iterator job = jobs_.begin(); job != jobs_.end(); ++job) offer(job);
}

void QueuePartition::move(Iterator job, JobState state, TimestampMs deadline) {
  const bool was_held = job->second.state == JobState::kHeld;
  leave_state(job);
  job->second.deadline = deadline;
  jobs_.set_state(job, state);
  enter_state(job);
  if (!was_held || state == JobState::kHeld) return;
  held_without_key_.erase(job->first);
  if (is_in_line(job->second)) offer_next_of(job->second.key_hash);
}

void QueuePartition::enter_state(Iterator job) {
  const auto& [offset, fields] = *job;
  if (fields.state == JobState::kWaiting) return offer(job);
  if (fields.state == JobState::kFailed) return void(failed_.insert(offset));
  deadlines_.emplace_hint(deadlines_.end(), fields.deadline, offset);
  if (fields.state != JobState::kHeld) return;
  if (fields.is_suspect) held_suspects_.insert(offset);
  if (is_in_line(fields)) lines_.note_held(fields.key_hash);
}

void QueuePartition::leave_state(Iterator job) {
  const auto& [offset, fields] = *job;
  if (fields.state == JobState::kWaiting) return withdraw(offset);
  if (fields.state == JobState::kFailed) return void(failed_.erase(offset));
  deadlines_.erase({fields.deadline, offset});
  if (fields.state != JobState::kHeld) return;
  held_suspects_.erase(offset);
  if (is_in_line(fields)) lines_.note_not_held(fields.key_hash);
}

void QueuePartition::offer(Iterator job) {
  if (!is_in_line(job->second) || lines_.next_of(job->second.key_hash) == job->first) make_ready(job);
}

void QueuePartition::offer_next_of(KeyLines::Hash key) {
  if (const std::optional<Offset> next = lines_.next_of(key)) make_ready(jobs_.find(*next));
}

// A first retry goes with other jobs, since a crash fails hundreds at once and most have done nothing wrong.
void QueuePartition::make_ready(Iterator job) {
  const auto& [offset, fields] = *job;
  if (fields.state != JobState::kWaiting || is_rescanning()) return;
  if (fields.deliveries >= std::clamp(policy_.delivery_limit / 2, 1, 2)) {
    (fields.is_suspect ? ready_suspects_ : ready_alone_).insert(offset);
  } else {
    (jobs_.is_redriven(offset) ? ready_alone_ : ready_).insert(offset);
  }
}

void QueuePartition::withdraw(Offset offset) {
  for (Offsets* index : {&ready_, &ready_alone_, &ready_suspects_}) {
    if (index->erase(offset) > 0) return;
  }
}

}  // namespace baton::coordinator
