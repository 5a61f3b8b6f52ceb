#include "coordinator/runtime/led_partition.h"

#include <algorithm>
#include <iterator>

#include "base/server/log.h"
#include "coordinator/groups/rebalance_metrics.h"
#include "proto/batch_builder.h"

namespace baton::coordinator {

LedPartition::LedPartition(const Host& host, PartitionIndex index, LeaderEpoch epoch)
    : host_(host), index_(index), epoch_(epoch), shard_(host.options, host.dependencies.topics) {}

bool LedPartition::is_backed_up() const {
  return held_replies_ >= kMaxHeldReplies || uncommitted_bytes_ >= kMaxUncommittedBytes;
}

void LedPartition::close(const Failure& why) {
  host_.dependencies.scheduler.cancel(timer_);
  Step step = begin_step();
  shard_.fail_parked(why, step);
  for (Append& append : std::exchange(appends_, {})) {
    for (Callback<Status>& reply : append.replies) reply(std::unexpected(why));
  }
  for (Callback<Status>& reply : step.replies) reply(std::unexpected(why));
}

Step LedPartition::begin_step() const {
  return {.now = host_.dependencies.scheduler.now(), .wall_time = host_.dependencies.clock()};
}

void LedPartition::carry_out(Step& step) {
  for (const std::string& event : step.events) log::info("{}", event);
  if (!step.records.empty()) append_records(step);
  if (appends_.empty()) {
    for (Callback<Status>& reply : step.replies) reply({});
  } else {
    held_replies_ += step.replies.size();
    std::ranges::move(step.replies, std::back_inserter(appends_.back().replies));
  }
  for (Step::Question& question : step.questions) ask(std::move(question));
  wake_by(shard_.next_deadline());
}

// A group that gets no answer asks again after its interval.
void LedPartition::ask(Step::Question question) {
  auto pass_on = [weak = weak_from_this(), strand = host_.strand,
                  group_id = std::move(question.group_id)](Result<PartitionEnds> ends) {
    if (!ends) return;
    strand->post([weak, group_id, found = std::move(*ends)] {
      if (const auto self = weak.lock())
        self->run([&](Shard& shard, Step& step) { shard.weigh(group_id, found, step); });
    });
  };
  host_.dependencies.topics.find_ends(std::move(question.topics), std::move(pass_on));
}

void LedPartition::append_records(const Step& step) {
  BatchBuilder batch;
  for (const offsets_topic::Record& record : step.records) {
    count_rebalance(record);
    const offsets_topic::EncodedRecord encoded = offsets_topic::encode(record);
    const NewRecord next{.timestamp = step.wall_time, .key = encoded.key, .value = encoded.value};
    if (!batch.empty() && batch.size_with(next) > kMaxOffsetsBatchBytes) {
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

  is_appending_ = true;
  host_.dependencies.log.append(
      index_, epoch_, std::move(batch),
      [weak = weak_from_this(), strand = host_.strand, failed = append_failed_,
       number](Status outcome) mutable {
        if (!outcome) *failed = true;
        if (outcome && strand->is_current()) {
          const auto self = weak.lock();
          if (self && self->is_appending_) return self->mark_committed(number);
        }
        strand->post([weak = std::move(weak), number, outcome = std::move(outcome)] {
          if (const auto self = weak.lock()) self->finish_append(number, outcome);
        });
      });
  is_appending_ = false;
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

// Heartbeats keep moving deadlines later. Waking early now and then is cheaper than moving the timer.
void LedPartition::wake_by(Instant deadline) {
  if (deadline >= timer_deadline_) return;
  Scheduler& scheduler = host_.dependencies.scheduler;
  scheduler.cancel(timer_);
  timer_deadline_ = deadline;
  timer_ = scheduler.post_at(deadline, host_.strand->wrap([weak = weak_from_this(), deadline] {
    const auto self = weak.lock();
    if (!self || self->timer_deadline_ != deadline) return;
    self->timer_deadline_ = kNever;
    self->run([](Shard& shard, Step& step) { shard.expire(step); });
  }));
}

}  // namespace baton::coordinator
