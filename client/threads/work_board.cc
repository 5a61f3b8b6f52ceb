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

void WorkBoard::open(const TopicPartition& where, const Progress& earlier) {
  const std::lock_guard lock(mutex_);
  partitions_.emplace(where, make_partition(where, earlier));
}

void WorkBoard::add(const Records& records) {
  for (const TopicPartition& where : records.partitions()) {
    const std::lock_guard lock(mutex_);
    PartitionPtr partition;
    for (const Record& record : records.records(where)) {
      partition = find_for_reading(where, record.offset());
      if (!partition) break;
      partition->backlog.push_back(record);
      partition->position = record.offset() + 1;
    }
    if (partition) fill_window(partition);
  }
  work_arrived_.notify_one();
}

void WorkBoard::reach(const TopicPartition& where, Offset position) {
  const std::lock_guard lock(mutex_);
  const PartitionPtr partition = find_for_reading(where, position);
  if (!partition || !partition->backlog.empty()) return;
  partition->position = position;
  partition->window.skip_to(position);
}

std::map<TopicPartition, Progress> WorkBoard::progress() const {
  const std::lock_guard lock(mutex_);
  std::map<TopicPartition, Progress> all;
  for (const auto& [where, partition] : partitions_) all.emplace(where, partition->window.progress());
  return all;
}

std::map<TopicPartition, Progress> WorkBoard::close(const std::vector<TopicPartition>& partitions,
                                                    Instant deadline) {
  std::unique_lock lock(mutex_);
  std::vector<PartitionPtr> closing;
  for (const TopicPartition& where : partitions) {
    if (const auto entry = partitions_.extract(where)) closing.push_back(entry.mapped());
  }
  for (const PartitionPtr& partition : closing) drop_waiting_records(*partition);

  std::map<TopicPartition, Progress> last;
  for (const PartitionPtr& partition : closing) {
    attempt_ended_.wait_until(lock, deadline, [&] { return partition->jobs.empty(); });
    last.emplace(partition->where, partition->window.progress());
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

WorkBoard::PartitionPtr WorkBoard::make_partition(const TopicPartition& where,
                                                  const Progress& earlier) const {
  const SlidingWindow::Limits limits{.records = options_.window_records, .bytes = options_.window_bytes};
  return std::make_shared<Partition>(
      Partition{where, SlidingWindow(limits, earlier), earlier.first_to_read()});
}

WorkBoard::PartitionPtr WorkBoard::find_for_reading(const TopicPartition& where, Offset offset) {
  const auto found = partitions_.find(where);
  if (found == partitions_.end()) return nullptr;
  PartitionPtr& partition = found->second;
  // The consumer goes back only if the log was cut or replaced. The same offsets are then other records.
  if (offset < partition->position) {
    drop_waiting_records(*partition);
    partition = make_partition(where, {.end = offset});
  }
  return partition;
}

void WorkBoard::fill_window(const PartitionPtr& partition) {
  std::deque<Record>& backlog = partition->backlog;
  for (; !backlog.empty(); backlog.pop_front()) {
    Record& record = backlog.front();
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
