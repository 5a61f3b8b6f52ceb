#include "client/consumer/commit_queue.h"

#include <utility>

namespace baton::client {
namespace {

// What was finished before an explicit commit must not be stored after it.
void overrule_finished(const Commit& commit) {
  for (const Commit::Entry& entry : commit.entries) {
    if (!entry.partition) continue;
    entry.partition->finished.reset();
    ++entry.partition->explicit_commits;
  }
}

// If a partition's last explicit commit fails, automatic commits take over again. A position that has moved
// is left to the next poll to finish.
void end_overruling(const Commit& commit) {
  for (const Commit::Entry& entry : commit.entries) {
    if (!entry.partition) continue;
    Partition& partition = *entry.partition;
    if (--partition.explicit_commits > 0 || commit.outcome->has_value()) continue;
    if (partition.has_position() && !partition.in_moved) partition.finished = partition.finishable();
  }
}

}  // namespace

void Commit::add_finished(const PartitionPtr& partition) {
  if (!partition->finished) return;
  entries.push_back(
      {.where = partition->where,
       .value = {.offset = partition->finished->offset, .leader_epoch = partition->finished->epoch},
       .topic_id = partition->topic_id,
       .partition = partition});
}

CommitPtr CommitQueue::push(Commit commit) {
  auto queued = std::make_shared<Commit>(std::move(commit));
  if (queued->kind == Commit::Kind::kRelease) ++releases_;
  if (queued->kind == Commit::Kind::kExplicit) overrule_finished(*queued);
  waiting_.push_back(queued);
  if (refusal_) settle_first(std::unexpected(*refusal_));
  return queued;
}

void CommitQueue::settle_first(Status outcome) {
  Commit& commit = *waiting_.front();
  if (commit.kind == Commit::Kind::kRelease) --releases_;
  if (!commit.entries.empty()) ++(outcome ? totals_.commits_total : totals_.commit_failures_total);
  commit.outcome = std::move(outcome);
  if (commit.kind == Commit::Kind::kExplicit) end_overruling(commit);
  waiting_.pop_front();
}

void CommitQueue::refuse(const Failure& why) {
  refusal_ = why;
  while (!empty()) settle_first(std::unexpected(why));
}

}  // namespace baton::client
