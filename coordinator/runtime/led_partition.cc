#include "coordinator/runtime/led_partition.h"

#include <algorithm>
#include <iterator>

#include "base/server/log.h"
#include "proto/batch_builder.h"

namespace baton::coordinator {
namespace {

// Identifies the partition whose call of append() this thread is in. A log that commits before that call
// returns is answered without another turn of the strand.
thread_local const void* appending = nullptr;

}  // namespace

bool LedPartition::is_backed_up() const {
  return held_replies_ >= kMaxHeldReplies || uncommitted_bytes_ >= kMaxUncommittedBytes;
}

void LedPartition::close(const Failure& why) {
  host_.strand.cancel(timer_);
  Step step = begin_step();
  machine_->fail_parked(why, step);
  for (Append& append : std::exchange(appends_, {})) {
    for (Callback<Status>& reply : append.replies) reply(std::unexpected(why));
  }
  for (Callback<Status>& reply : step.replies) reply(std::unexpected(why));
}

Step LedPartition::begin_step() const { return {.now = host_.strand.now(), .wall_time = host_.clock()}; }

void LedPartition::carry_out(Step& step) {
  for (const std::string& event : step.events) log::info("{}", event);
  if (!step.records.empty()) append_records(step);
  if (appends_.empty()) {
    for (Callback<Status>& reply : step.replies) reply({});
  } else {
    held_replies_ += step.replies.size();
    std::ranges::move(step.replies, std::back_inserter(appends_.back().replies));
  }
  wake_by(machine_->next_deadline());
}

void LedPartition::append_records(const Step& step) {
  BatchBuilder batch;
  for (const StateRecord& record : step.records) {
    const NewRecord next{.timestamp = step.wall_time, .key = record.key, .value = record.value};
    if (!batch.empty() && batch.size_with(next) > kMaxStateBatchBytes) {
      append_batch(std::exchange(batch, BatchBuilder()).finish());
    }
    batch.append(next);
  }
  append_batch(std::move(batch).finish());
  if (appends_.front().committed) release_committed();
}

void LedPartition::append_batch(std::string batch) {
  const std::uint64_t number = first_append_ + appends_.size();
  appends_.push_back({.bytes = batch.size()});
  uncommitted_bytes_ += batch.size();
  if (*append_failed_) return;

  appending = append_failed_.get();
  host_.log.append(index_, epoch_, std::move(batch),
                   [weak = weak_from_this(), go_back = host_.strand.way_back(), failed = append_failed_,
                    number](Status outcome) mutable {
                     if (!outcome) *failed = true;
                     if (outcome && appending == failed.get()) return weak.lock()->mark_committed(number);
                     go_back([weak = std::move(weak), number, outcome = std::move(outcome)] {
                       if (const auto self = weak.lock()) self->finish_append(number, outcome);
                     });
                   });
  appending = nullptr;
}

void LedPartition::finish_append(std::uint64_t number, const Status& outcome) {
  if (!outcome) return host_.on_append_failure(index_, outcome.error());
  mark_committed(number);
  release_committed();
}

void LedPartition::mark_committed(std::uint64_t number) { appends_[number - first_append_].committed = true; }

void LedPartition::release_committed() {
  while (!appends_.empty() && appends_.front().committed) {
    Append& append = appends_.front();
    held_replies_ -= append.replies.size();
    uncommitted_bytes_ -= append.bytes;
    for (Callback<Status>& reply : append.replies) reply({});
    appends_.pop_front();
    ++first_append_;
  }
  host_.on_commit(index_);
}

// Requests such as heartbeats keep moving deadlines later. Waking early now and then is cheaper than moving
// the timer.
void LedPartition::wake_by(Instant deadline) {
  if (deadline >= timer_deadline_) return;
  host_.strand.cancel(timer_);
  timer_deadline_ = deadline;
  timer_ = host_.strand.post_at(deadline, [this] {
    timer_deadline_ = kNever;
    run(std::mem_fn(&StateMachine::expire));
  });
}

}  // namespace baton::coordinator
