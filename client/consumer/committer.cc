#include "client/consumer/committer.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "client/consumer/group_offsets.h"
#include "client/net/cluster.h"
#include "client/net/metadata_lag.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

bool is_automatic(const Commit& commit) { return commit.kind != Commit::Kind::kExplicit; }

}  // namespace

// One request, made of the commits that were waiting.
struct Committer::Round {
  struct Slot {
    const Commit::Entry* entry;
    Status outcome{};
  };

  explicit Round(std::vector<CommitPtr> waiting) : commits(std::move(waiting)) {
    for (const CommitPtr& commit : commits) {
      for (const Commit::Entry& entry : commit->entries) {
        if (!is_automatic(*commit) || is_news(entry)) slots.insert_or_assign(entry.where, Slot{&entry});
      }
    }
    for (const auto& [where, slot] : slots) write_commit(*slot.entry, *request.add_offsets());
  }

  // Repeating an offset would only erase the metadata that the application stored with it.
  bool is_news(const Commit::Entry& entry) const {
    const auto earlier = slots.find(entry.where);
    return entry.value.offset !=
           (earlier == slots.end() ? entry.partition->committed : earlier->second.entry->value.offset);
  }

  // Fails if the request as a whole did.
  Status read(const Result<v1::CommitOffsetsResponse>& response) {
    Status status = outcome_of(response);
    if (status) status = check_answer_count(response->offsets_size(), slots.size());
    int index = 0;
    for (auto& [where, slot] : slots) {
      slot.outcome = status ? status_of(response->offsets(index++)) : status;
      const PartitionPtr& partition = slot.entry->partition;
      // A commit that went unanswered may have been stored all the same.
      if (partition && partition->topic_id == slot.entry->topic_id) {
        partition->committed = slot.outcome ? slot.entry->value.offset : kNoOffset;
      }
    }
    return status;
  }

  Status outcome_for(const Commit& commit) const {
    for (const Commit::Entry& entry : commit.entries) {
      const auto slot = slots.find(entry.where);
      if (slot == slots.end() || slot->second.outcome) continue;
      const Failure& failure = slot->second.outcome.error();
      if (is_automatic(commit) && is_missing_topic(failure)) continue;
      return fail(failure.code, "cannot commit {}: {}", to_string(entry.where), failure.message);
    }
    return {};
  }

  // Whether the queue has failed these commits in the meantime.
  bool is_void() const { return commits.front()->outcome.has_value(); }

  std::vector<CommitPtr> commits;
  // In the order of the request. Of several entries for a partition, the last counts.
  std::map<TopicPartition, Slot> slots;
  v1::CommitOffsetsRequest request;
};

Committer::Committer(Context& context, const std::unique_ptr<Membership>& membership)
    : context_(context), membership_(membership) {
  if (*context_.options.enable_auto_commit) schedule_periodic_commit();
}

void Committer::advance() {
  if (release_ && release_->outcome) {
    release_.reset();
    call_.cancel();
  }
  const CommitQueue& queue = context_.state.commits;
  while (!call_.is_active() && !queue.empty())
    is_for_membership(*queue.waiting().front()) ? hand_over() : send();
}

bool Committer::is_for_membership(const Commit& commit) const {
  return !commit.released.empty() && membership_ && membership_->carries_releases();
}

// The release takes place whatever becomes of its commit, so only new offsets are worth waiting for.
void Committer::hand_over() {
  const CommitPtr commit = context_.state.commits.waiting().front();
  std::erase_if(commit->entries,
                [](const Commit::Entry& entry) { return entry.value.offset == entry.partition->committed; });
  if (commit->entries.empty()) {
    membership_->release(*commit, nullptr);
    return settle_first({});
  }
  release_ = commit;
  const auto settle = [this, commit](Status outcome) {
    if (!commit->outcome) settle_first(std::move(outcome));
  };
  call_ = context_.loop().at(commit->deadline, context_.step([this, settle] {
    settle(fail(ErrorCode::kTimedOut, "cannot commit: timed out: {}", context_.cluster.last_retried_cause()));
  }));
  membership_->release(*commit, settle);
}

void Committer::schedule_periodic_commit() {
  timer_ = context_.loop().after(context_.options.auto_commit_interval, context_.step([this] {
    queue_periodic_commit();
    schedule_periodic_commit();
  }));
}

void Committer::queue_periodic_commit() {
  SharedState& state = context_.state;
  // During a move the listener has the say.
  if (!state.commits.empty() || state.moving) return;
  Commit commit{.kind = Commit::Kind::kPeriodic,
                .deadline = deadline_after(context_.options.default_api_timeout)};
  for (const auto& [where, partition] : state.assignment.all()) {
    if (partition->finished && partition->finished->offset != partition->committed)
      commit.add_finished(partition);
  }
  if (!commit.entries.empty()) state.commits.push(std::move(commit));
}

void Committer::send() {
  const std::deque<CommitPtr>& waiting = context_.state.commits.waiting();
  const auto end =
      std::ranges::find_if(waiting, [this](const CommitPtr& commit) { return is_for_membership(*commit); });
  const auto round = std::make_shared<Round>(std::vector(waiting.begin(), end));
  const auto settle_each = [this, round] {
    for (const CommitPtr& commit : round->commits) settle_first(round->outcome_for(*commit));
  };
  if (round->slots.empty()) return settle_each();

  round->request.set_group(context_.options.group);
  if (membership_) membership_->sign(round->request);
  auto on_answer = [this, round, settle_each](Result<v1::CommitOffsetsResponse> response) {
    if (round->is_void()) return;
    if (const Status status = round->read(response); !status) return on_refused(*round, status.error());
    backoff_.reset();
    settle_each();
  };
  call_ = commit_offsets(context_.cluster, round->request, round->commits.front()->deadline,
                         context_.step(std::move(on_answer)));
}

void Committer::on_refused(const Round& round, Failure failure) {
  const bool worth_retrying = failure.code == ErrorCode::kTimedOut ||
                              (membership_ && membership_->on_commit_refused(round.request, failure));
  if (round.is_void()) return;
  if (failure.code == ErrorCode::kUnknownMemberId) {
    failure = {ErrorCode::kCommitFailed, "only its members may commit while a group has any"};
  }
  const Instant now = steady_now();
  for (const CommitPtr& commit : round.commits) {
    if (worth_retrying && commit->deadline > now) break;
    settle_first(
        fail(worth_retrying ? ErrorCode::kTimedOut : failure.code, "cannot commit: {}", failure.message));
  }
  if (worth_retrying) call_ = context_.loop().after(backoff_.next(), context_.step([] {}));
}

void Committer::settle_first(Status outcome) {
  CommitQueue& queue = context_.state.commits;
  if (!outcome && is_automatic(*queue.waiting().front())) {
    context_.log().warn("an automatic commit failed: {}", outcome.error().describe());
  }
  queue.settle_first(std::move(outcome));
}

}  // namespace baton::client
