#include "broker/kafka/share_sessions.h"

#include <limits>

#include "broker/metadata/access_table.h"

namespace baton::broker::kafka_door {
namespace {

std::unexpected<Failure> no_share_session() {
  return fail(ErrorCode::kShareSessionNotFound, "the member has no share session with this node");
}

}  // namespace

Status ShareSession::take_epoch(std::int32_t epoch) {
  const std::scoped_lock lock(mutex_);
  if (next_epoch_ == kClosingEpoch) return no_share_session();
  if (epoch != kClosingEpoch && epoch != next_epoch_)
    return fail(ErrorCode::kInvalidShareSessionEpoch, "the session's next epoch is {}, not {}", next_epoch_,
                epoch);
  next_epoch_ =
      epoch == kClosingEpoch ? kClosingEpoch : (epoch % std::numeric_limits<std::int32_t>::max()) + 1;
  return {};
}

Result<ShareSession::Partitions> ShareSession::change(const Partitions& added, const Partitions& forgotten) {
  constexpr ErrorCode kShareSessionLimitReached{133};
  const std::scoped_lock lock(mutex_);
  for (const auto& [topic, partitions] : added)
    partitions_[topic].insert(partitions.begin(), partitions.end());
  for (const auto& [topic, partitions] : forgotten) {
    for (const PartitionIndex index : partitions) partitions_[topic].erase(index);
  }
  std::erase_if(partitions_, [](const auto& topic) { return topic.second.empty(); });
  std::size_t count = 0;
  for (const auto& [topic, partitions] : partitions_) count += partitions.size();
  if (room_.try_resize(count)) return partitions_;
  partitions_.clear();
  room_.resize(0);
  next_epoch_ = kClosingEpoch;
  return fail(kShareSessionLimitReached, "this node's share sessions have too many partitions");
}

Result<std::shared_ptr<ShareSession>> ShareSessions::open(const std::string& queue, const std::string& member,
                                                          Call& call) {
  BATON_ASSIGN(std::unique_ptr<QueueSession> core,
               call.api().queues().open_session(queue, member, /*follows_leader=*/false));
  const Key key = key_of(queue, member, call);
  const auto forget = [table = shared_from_this(), key](ShareSession* ended) {
    const std::unique_ptr<ShareSession> owned(ended);
    const std::scoped_lock lock(table->mutex_);
    const auto listed = table->sessions_.find(key);
    if (listed != table->sessions_.end() && listed->second.expired()) table->sessions_.erase(listed);
  };
  std::shared_ptr<ShareSession> session(new ShareSession(std::move(core), room_), forget);
  // The core must know the new session before the old one ends, or it would take the member's jobs back.
  session->core().exchange({.on_acknowledged = [](const Each<void>& /*none*/) {}});
  call.sessions().share = session;
  const std::scoped_lock lock(mutex_);
  sessions_[key] = session;
  return session;
}

Result<std::shared_ptr<ShareSession>> ShareSessions::resume(const std::string& queue,
                                                            const std::string& member, std::int32_t epoch,
                                                            const Call& call) {
  BATON_TRY(call.api().rights().on_group(AclOperation::kRead, queue));
  if (epoch == ShareSession::kOpeningEpoch)
    return fail(ErrorCode::kInvalidShareSessionEpoch, "only a ShareFetch can open a session");
  std::unique_lock lock(mutex_);
  const auto found = sessions_.find(key_of(queue, member, call));
  std::shared_ptr<ShareSession> session = found == sessions_.end() ? nullptr : found->second.lock();
  lock.unlock();
  if (!session) return no_share_session();
  BATON_TRY(session->take_epoch(epoch));
  return session;
}

ShareSessions::Key ShareSessions::key_of(const std::string& queue, const std::string& member,
                                         const Call& call) {
  const Principal* who = call.api().rights().principal();
  return {queue, member, who == nullptr ? "" : who->user};
}

}  // namespace baton::broker::kafka_door
