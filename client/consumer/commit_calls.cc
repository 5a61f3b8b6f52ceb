#include "client/consumer/commit_calls.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "client/consumer/group_offsets.h"
#include "client/errors.h"

namespace baton::client {
namespace {

// At a commit's deadline the committer fails it and says why, unless it is still busy with an earlier one.
constexpr Millis kGraceForCause{20};

// The topic that an offset from the application belongs to. If the topic has been made again, that is still
// the deleted one, until the application has seen records or the position of the new one.
TopicId origin_of(Offset offset, const Partition& partition) {
  const bool is_position = partition.has_position() && partition.position.offset == offset;
  return is_position || partition.delivered_from.is_nil() ? partition.topic_id : partition.delivered_from;
}

}  // namespace

Offsets CommitCalls::positions() const {
  Offsets offsets;
  for (const auto& [where, partition] : state_.assignment.all()) {
    if (!partition->has_position()) continue;
    offsets[where] = {.offset = partition->position.offset, .leader_epoch = partition->position.epoch};
  }
  return offsets;
}

void CommitCalls::commit_sync(Lock& lock, const Offsets& offsets, bool only_assigned) {
  const CommitPtr commit = queue(lock, offsets, only_assigned);
  const Status outcome = wait_for(lock, *commit);
  run_due_callbacks(lock);
  value_or_raise(outcome);
}

Status CommitCalls::wait_for(Lock& lock, const Commit& commit) {
  if (link_.wait_until(lock, commit.deadline + kGraceForCause, [&] { return commit.outcome.has_value(); })) {
    return *commit.outcome;
  }
  return fail(ErrorCode::kTimedOut, "cannot commit: the coordinator of group {} did not answer in time",
              quote(state_.options.group));
}

void CommitCalls::commit_async(Lock& lock, const Offsets& offsets, bool only_assigned,
                               CommitCallback callback) {
  run_due_callbacks(lock);
  calls_.push_back({queue(lock, offsets, only_assigned), std::move(callback)});
}

CommitPtr CommitCalls::queue(Lock& lock, const Offsets& offsets, bool only_assigned) {
  if (state_.options.group.empty()) raise(ErrorCode::kInvalidGroupId, "committing needs a group.id");
  check_offsets(offsets);
  Commit commit{.deadline = link_.call_deadline()};
  if (!link_.wait_until(lock, commit.deadline, [this] { return !state_.commits.is_full(); })) {
    raise(ErrorCode::kTimedOut, "cannot commit: {} earlier commits are unanswered", CommitQueue::kCapacity);
  }
  for (const auto& [where, value] : offsets) {
    PartitionPtr partition = state_.assignment.find(where);
    if (!partition && only_assigned && !commit.outcome) {
      commit.outcome = state_.group_failure
                           ? std::unexpected(*state_.group_failure)
                           : fail(ErrorCode::kCommitFailed,
                                  "cannot commit {}: it is not assigned to this consumer", to_string(where));
    }
    const TopicId topic_id = partition ? origin_of(value.offset, *partition) : TopicId{};
    commit.entries.push_back({where, value, topic_id, std::move(partition)});
  }
  if (commit.outcome) {
    ++state_.totals.commit_failures_total;
    return std::make_shared<Commit>(std::move(commit));
  }

  for (const auto& [where, value] : offsets) state_.open_polls.note_commit(where, value.offset);
  link_.nudge();
  return state_.commits.push(std::move(commit));
}

void CommitCalls::run_due_callbacks(Lock& lock) {
  if (in_callback_) return;
  const ScopedValue running(in_callback_, true);
  // Commits that the callbacks make wait for a later call, or a callback that retries could never end.
  for (std::size_t left = calls_.size(); left > 0 && has_due_callbacks(); --left) {
    const AsyncCall call = std::move(calls_.front());
    calls_.pop_front();
    const Status& outcome = *call.commit->outcome;
    if (!call.callback) {
      if (!outcome) log_.warn("an asynchronous commit failed: {}", outcome.error().describe());
      continue;
    }
    Offsets offsets;
    for (const Commit::Entry& entry : call.commit->entries) offsets.emplace(entry.where, entry.value);
    const std::optional<Error> error = outcome ? std::nullopt : std::optional(to_error(outcome.error()));
    const Unlocked unlocked(lock);
    call.callback(offsets, error ? &*error : nullptr);
  }
}

}  // namespace baton::client
