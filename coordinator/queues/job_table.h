#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <map>
#include <memory>
#include <set>

#include "coordinator/queues/jobs.h"

namespace baton::coordinator {

// The unfinished jobs of one partition of a queue, and the pages that store them.
class JobTable {
 public:
  struct Job {
    std::uint64_t key_hash = 0;
    TimestampMs timestamp = kNoTimestamp;
    TimestampMs deadline = 0;  // Of its lock or its pause.
    // The holder's member id while it is held, and otherwise the reason for its last failure, if it has had
    // one. The jobs of one request share it.
    std::shared_ptr<const std::string> text{};
    std::uint32_t size_bytes = 0;
    std::int16_t deliveries = 0;
    JobState state = JobState::kWaiting;
    bool is_suspect = false;
    bool holder_follows = false;
  };

  // Adding or erasing a job invalidates every iterator and reference.
  using Jobs = absl::btree_map<std::int64_t, Job>;
  using Iterator = Jobs::iterator;

  // A held job has no deadline yet, and only a redriven one has its summary.
  Status restore(const queue_topic::Pages& pages);
  // The pages that have changed since the last call.
  queue_topic::Pages take_changes();
  bool has_changes() const { return !changed_pages_.empty(); }

  Iterator add(Offset offset, const JobSummary& summary, const std::optional<DeadLetterSpan>& letter = {});
  Iterator erase(Iterator job);
  // Call it after any change to a job, even if its state stays.
  void set_state(Iterator job, JobState state);
  static void set_summary(Job& job, const JobSummary& summary);

  Iterator begin() { return jobs_.begin(); }
  Iterator end() { return jobs_.end(); }
  Iterator find(Offset offset) { return jobs_.find(offset); }
  Iterator first_from(Offset offset) { return jobs_.lower_bound(offset); }
  const Jobs& all() const { return jobs_; }
  std::size_t count(JobState state) const { return counts_.at(std::to_underlying(state)); }

  // Only a redriven job has one.
  std::optional<DeadLetterSpan> letter_of(Offset offset) const;
  bool is_redriven(Offset offset) const { return letters_.contains(offset); }
  std::size_t redriven_count() const { return letters_.size(); }
  // The first job at or after `offset` that is read from the partition itself.
  std::optional<Offset> first_record_from(Offset offset) const;

 private:
  void note_change(Offset offset);
  std::vector<queue_topic::Run> runs_of(Offset page) const;

  Jobs jobs_;
  std::map<Offset, DeadLetterSpan> letters_;
  std::array<std::size_t, 4> counts_{};
  std::set<Offset> changed_pages_;
  Offset last_changed_page_ = kNoOffset;
};

}  // namespace baton::coordinator
