#include "client/consumer/commit_queue.h"

#include <utility>

namespace baton::client {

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
  waiting_.push_back(queued);
  if (refusal_) settle_first(std::unexpected(*refusal_));
  return queued;
}

void CommitQueue::settle_first(Status outcome) {
  Commit& commit = *waiting_.front();
  if (commit.kind == Commit::Kind::kRelease) --releases_;
  commit.outcome = std::move(outcome);
  waiting_.pop_front();
}

void CommitQueue::refuse(const Failure& why) {
  refusal_ = why;
  while (!empty()) settle_first(std::unexpected(why));
}

}  // namespace baton::client
