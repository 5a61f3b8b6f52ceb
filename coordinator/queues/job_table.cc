#include "coordinator/queues/job_table.h"

#include <utility>

namespace baton::coordinator {
namespace {

using queue_topic::kPageOffsets;

bool is_stored_alike(const JobTable::Job& one, const JobTable::Job& other) {
  return one.state == other.state && one.deliveries == other.deliveries && one.text == other.text &&
         one.is_suspect == other.is_suspect &&
         (one.state != JobState::kRetrying || one.deadline == other.deadline);
}

queue_topic::Attempts attempts_of(const JobTable::Job& job) {
  queue_topic::Attempts attempts{job.state, job.deliveries, job.is_suspect};
  if (job.state == JobState::kRetrying) attempts.retry_time = job.deadline;
  if (job.state == JobState::kHeld) attempts.holder = *job.text;
  attempts.holder_follows = job.state == JobState::kHeld && job.holder_follows;
  if (job.state == JobState::kFailed) attempts.reason = *job.text;
  return attempts;
}

}  // namespace

Status JobTable::restore(const queue_topic::Pages& pages) {
  for (const auto& [first, bytes] : pages) {
    BATON_ASSIGN(const std::vector<queue_topic::Run> runs, queue_topic::decode_page(first, bytes));
    for (const queue_topic::Run& run : runs) {
      const queue_topic::Attempts& attempts = run.attempts;
      Job job{.deadline = attempts.retry_time,
              .deliveries = attempts.deliveries,
              .state = attempts.state,
              .is_suspect = attempts.is_suspect,
              .holder_follows = attempts.holder_follows};
      if (job.state == JobState::kHeld) job.text = std::make_shared<std::string>(attempts.holder);
      if (job.state == JobState::kFailed) job.text = std::make_shared<std::string>(attempts.reason);
      if (run.redriven) set_summary(job, run.redriven->summary);
      if (run.redriven) letters_[run.first] = run.redriven->letter;
      for (std::int32_t i = 0; i < run.count; ++i) jobs_.emplace_hint(jobs_.end(), run.first + i, job);
      counts_.at(std::to_underlying(job.state)) += static_cast<std::size_t>(run.count);
    }
  }
  return {};
}

queue_topic::Pages JobTable::take_changes() {
  queue_topic::Pages pages;
  for (const Offset page : std::exchange(changed_pages_, {}))
    pages[page] = queue_topic::encode_page(page, runs_of(page));
  last_changed_page_ = kNoOffset;
  return pages;
}

std::vector<queue_topic::Run> JobTable::runs_of(Offset page) const {
  std::vector<queue_topic::Run> runs;
  const Job* previous = nullptr;
  for (auto next = jobs_.lower_bound(page); next != jobs_.end() && next->first - page < kPageOffsets;
       ++next) {
    const auto& [offset, job] = *next;
    const std::optional<DeadLetterSpan> letter = letter_of(offset);
    if (!letter && previous != nullptr && runs.back().first + runs.back().count == offset &&
        is_stored_alike(job, *previous)) {
      ++runs.back().count;
      continue;
    }
    runs.push_back({.first = offset, .attempts = attempts_of(job)});
    if (letter) runs.back().redriven = {*letter, {job.key_hash, job.timestamp, job.size_bytes}};
    previous = letter ? nullptr : &job;
  }
  return runs;
}

JobTable::Iterator JobTable::add(Offset offset, const JobSummary& summary,
                                 const std::optional<DeadLetterSpan>& letter) {
  const Iterator added = jobs_.try_emplace(jobs_.end(), offset);
  set_summary(added->second, summary);
  if (letter) letters_[offset] = *letter;
  ++counts_.at(std::to_underlying(JobState::kWaiting));
  note_change(offset);
  return added;
}

JobTable::Iterator JobTable::erase(Iterator job) {
  --counts_.at(std::to_underlying(job->second.state));
  letters_.erase(job->first);
  note_change(job->first);
  return jobs_.erase(job);
}

void JobTable::set_state(Iterator job, JobState state) {
  --counts_.at(std::to_underlying(std::exchange(job->second.state, state)));
  ++counts_.at(std::to_underlying(state));
  note_change(job->first);
}

void JobTable::set_summary(Job& job, const JobSummary& summary) {
  job.key_hash = summary.key_hash;
  job.timestamp = summary.timestamp;
  job.size_bytes = summary.size_bytes;
}

std::optional<DeadLetterSpan> JobTable::letter_of(Offset offset) const {
  const auto found = letters_.find(offset);
  return found == letters_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Offset> JobTable::first_record_from(Offset offset) const {
  for (auto job = jobs_.lower_bound(offset); job != jobs_.end(); ++job) {
    if (!is_redriven(job->first)) return job->first;
  }
  return std::nullopt;
}

void JobTable::note_change(Offset offset) {
  const Offset page = offset - (offset % kPageOffsets);
  if (std::exchange(last_changed_page_, page) != page) changed_pages_.insert(page);
}

}  // namespace baton::coordinator
