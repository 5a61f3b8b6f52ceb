#include "client/threads/work_board.h"

#include <algorithm>
#include <tuple>

#include "client/threads/options.h"

namespace baton::client {
namespace {

std::optional<std::string> lane_of(const Record& record, Ordering ordering) {
  if (ordering == Ordering::kPartition) return to_string(record.topic_partition());
  if (ordering == Ordering::kUnordered || !record.has_key()) return std::nullopt;
  return to_string(record.topic_partition()).append("/").append(record.key());
}

std::size_t size_of(const Record& record) {
  std::size_t bytes = record.key().size() + record.value().size();
  for (const RecordHeader& header : record.headers()) {
    bytes += header.name.size() + header.value.value_or("").size();
  }
  return bytes;
}

}  // namespace

Checkpoint WorkBoard::Partition::checkpoint() const {
  OffsetAndMetadata commit = to_commit(window.progress(), lineage);
  // With the epoch, the next owner notices a cut below the offset. Past a gap it may be an outdated one.
  if (commit.offset <= window.finished_end()) commit.leader_epoch = lineage.epoch;
  return {std::move(commit), generation};
}

void WorkBoard::open(const TopicPartition& where, const OffsetAndMetadata& commit) {
  const std::lock_guard lock(mutex_);
  partitions_.emplace(where, make_partition(where, from_commit(commit), lineage_of(commit)));
}

std::optional<Offset> WorkBoard::follow(const TopicPartition& where, Offset offset) {
  const std::lock_guard lock(mutex_);
  PartitionPtr& partition = partitions_.at(where);
  if (offset >= partition->position) return std::nullopt;

  Progress kept = partition->window.progress();
  kept.end = std::min(kept.end, offset);
  std::erase_if(kept.unfinished, [&](Offset unfinished) { return unfinished >= kept.end; });
  drop_waiting_records(*partition);
  partition = make_partition(where, kept, partition->lineage);
  return partition->position < offset ? std::optional(partition->position) : std::nullopt;
}

bool WorkBoard::needs_topic_id(const TopicPartition& where, Offset offset) const {
  const std::lock_guard lock(mutex_);
  const Partition& partition = *partitions_.at(where);
  return !partition.is_identified || offset != partition.position || offset < partition.window.finished_end();
}

void WorkBoard::identify(const TopicPartition& where, Offset offset, const std::string& topic_id) {
  const std::lock_guard lock(mutex_);
  Partition& partition = *partitions_.at(where);
  Lineage& lineage = partition.lineage;
  partition.is_identified = !topic_id.empty();
  if (partition.is_identified && topic_id == lineage.topic_id) return;

  partition.window.forget_from(offset);
  if (!lineage.topic_id.empty() || offset != partition.position) {
    partition.generation = ++last_generation_;
    lineage.epoch = kNoEpoch;
  }
  lineage.topic_id = topic_id;
}

void WorkBoard::reach(const TopicPartition& where, Offset position) {
  const std::lock_guard lock(mutex_);
  Partition& partition = *partitions_.at(where);
  if (!partition.backlog.empty()) return;
  partition.position = position;
  partition.window.skip_to(position);
}

void WorkBoard::add(std::span<const Record> records) {
  const std::lock_guard lock(mutex_);
  const PartitionPtr& partition = partitions_.at(records.front().topic_partition());
  partition->backlog.insert(partition->backlog.end(), records.begin(), records.end());
  partition->position = records.back().offset() + 1;
  fill_window(partition);
  work_arrived_.notify_one();
}

std::uint64_t WorkBoard::generation(const TopicPartition& where) const {
  const std::lock_guard lock(mutex_);
  return partitions_.at(where)->generation;
}

Checkpoints WorkBoard::checkpoints(const std::vector<TopicPartition>& partitions) const {
  const std::lock_guard lock(mutex_);
  Checkpoints all;
  for (const TopicPartition& where : partitions) all.emplace(where, partitions_.at(where)->checkpoint());
  return all;
}

Checkpoints WorkBoard::close(const std::vector<TopicPartition>& partitions, Instant deadline) {
  std::unique_lock lock(mutex_);
  std::vector<PartitionPtr> closing;
  for (const TopicPartition& where : partitions) {
    if (const auto entry = partitions_.extract(where)) closing.push_back(entry.mapped());
  }
  for (const PartitionPtr& partition : closing) drop_waiting_records(*partition);

  Checkpoints last;
  for (const PartitionPtr& partition : closing) {
    attempt_ended_.wait_until(lock, deadline, [&] { return partition->jobs.empty(); });
    last.emplace(partition->where, partition->checkpoint());
  }
  return last;
}

std::optional<WorkBoard::Attempt> WorkBoard::take() {
  std::unique_lock lock(mutex_);
  while (!halted_) {
    if (const auto id = scheduler_.take(steady_now())) {
      // Each worker wakes the next, to run another record or to watch the time for a retry.
      if (scheduler_.has_work()) work_arrived_.notify_one();
      Job& job = jobs_.at(*id);
      job.is_running = true;
      ++running_;
      return Attempt{*id, job.record, job.failures + 1};
    }
    if (const auto due = scheduler_.next_due()) {
      work_arrived_.wait_until(lock, *due);
    } else {
      work_arrived_.wait(lock);
    }
  }
  return std::nullopt;
}

void WorkBoard::succeed(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  const PartitionPtr partition = end_attempt(attempt.job).partition;
  partition->window.finish(attempt.record.offset());
  const bool is_highest = attempt.record.offset() + 1 == partition->window.finished_end();
  if (is_highest) partition->lineage.epoch = attempt.record.leader_epoch();
  remove(attempt.job);
  if (!partition->backlog.empty()) fill_window(partition);
}

void WorkBoard::fail(const Attempt& attempt, std::string error) {
  const std::lock_guard lock(mutex_);
  Job& job = end_attempt(attempt.job);
  if (job.partition->is_closed) return remove(attempt.job);
  job.failures = attempt.number;
  job.error = std::move(error);
  scheduler_.postpone(attempt.job, steady_now() + retry_pause(options_, attempt.number));
}

void WorkBoard::dismiss_workers() {
  std::unique_lock lock(mutex_);
  halt();
  work_arrived_.notify_all();
  attempt_ended_.wait(lock, [this] { return running_ == 0; });
}

bool WorkBoard::is_done() const {
  const std::lock_guard lock(mutex_);
  return halted_ && running_ == 0;
}

std::vector<TopicPartition> WorkBoard::partitions() const {
  const std::lock_guard lock(mutex_);
  std::vector<TopicPartition> all;
  for (const auto& [where, partition] : partitions_) all.push_back(where);
  return all;
}

std::vector<TopicPartition> WorkBoard::full() const {
  const std::lock_guard lock(mutex_);
  return {full_.begin(), full_.end()};
}

std::vector<BlockedRecord> WorkBoard::blocked() const {
  const std::lock_guard lock(mutex_);
  std::vector<BlockedRecord> all;
  for (const auto& [id, job] : jobs_) {
    if (job.failures < options_.max_attempts || job.partition->is_closed) continue;
    const Record& record = job.record;
    all.push_back({.partition = record.topic_partition(),
                   .offset = record.offset(),
                   .key = record.has_key() ? std::optional<std::string>(record.key()) : std::nullopt,
                   .attempts = job.failures,
                   .error = job.error});
  }
  std::ranges::sort(all, {}, [](const BlockedRecord& one) { return std::tie(one.partition, one.offset); });
  return all;
}

WorkBoard::PartitionPtr WorkBoard::make_partition(const TopicPartition& where, const Progress& earlier,
                                                  Lineage lineage) {
  const SlidingWindow::Limits limits{.records = options_.window_records, .bytes = options_.window_bytes};
  return std::make_shared<Partition>(Partition{.where = where,
                                               .window = SlidingWindow(limits, earlier),
                                               .position = earlier.first_to_read(),
                                               .lineage = std::move(lineage),
                                               .generation = ++last_generation_});
}

void WorkBoard::fill_window(const PartitionPtr& partition) {
  std::deque<Record>& backlog = partition->backlog;
  for (; !backlog.empty(); backlog.pop_front()) {
    Record& record = backlog.front();
    // It was stored after every finished record was, so at one of their offsets it has replaced that record.
    if (record.leader_epoch() > partition->lineage.epoch) partition->window.forget_from(record.offset());
    const SlidingWindow::Admission admission = partition->window.admit(record.offset(), size_of(record));
    if (admission == SlidingWindow::Admission::kFull) break;
    if (admission == SlidingWindow::Admission::kFinishedEarlier) continue;
    const JobId id = scheduler_.add(lane_of(record, options_.ordering));
    partition->jobs.insert(id);
    jobs_.emplace(id, Job{partition, std::move(record)});
  }
  if (!backlog.empty()) {
    full_.insert(partition->where);
  } else if (full_.erase(partition->where) > 0) {
    wake_poller_();
  }
}

void WorkBoard::drop_waiting_records(Partition& partition) {
  partition.is_closed = true;
  partition.backlog.clear();
  full_.erase(partition.where);
  for (auto next = partition.jobs.begin(); next != partition.jobs.end();) {
    const JobId id = *next++;
    if (!jobs_.at(id).is_running) remove(id);
  }
}

void WorkBoard::remove(JobId id) {
  scheduler_.remove(id);
  jobs_.at(id).partition->jobs.erase(id);
  jobs_.erase(id);
}

WorkBoard::Job& WorkBoard::end_attempt(JobId id) {
  Job& job = jobs_.at(id);
  job.is_running = false;
  --running_;
  attempt_ended_.notify_all();
  if (halted_ && running_ == 0) wake_poller_();
  return job;
}

}  // namespace baton::client
