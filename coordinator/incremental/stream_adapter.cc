#include <algorithm>
#include <utility>

#include "base/text.h"
#include "coordinator/incremental/adapters.h"

namespace baton::coordinator {
namespace {

void send_once_committed(std::shared_ptr<MemberLink> link, Result<Notice> notice, Step& step) {
  step.replies.emplace_back(
      [link = std::move(link), notice = std::move(notice)](const Status& committed) mutable {
        if (!committed) notice = std::unexpected(committed.error());
        link->send(std::move(notice));
      });
}

// Ends the stream with `why`, whether or not the step is committed.
void close_stream(std::shared_ptr<MemberLink>& link, const Failure& why, Step& step) {
  if (!link) return;
  step.replies.emplace_back([link, why](const Status&) { link->send(std::unexpected(why)); });
  link.reset();
}

}  // namespace

Result<Outcomes> StreamAdapter::report(MemberReport report, Step& step) {
  BATON_TRY(identify_or_admit(report, step));
  BATON_TRY(accept_stream(report, step));
  const std::string& id = report.member_id;
  core_.member_table.note_heartbeat(id, step);
  if (report.requested != RequestedSubscription{})
    core_.revise(id, with_requested(core_.state.member(id), std::move(report.requested)), step);
  Outcomes outcomes = take_releases(report, step);
  if (report.parting != Parting::kNone) {
    streams_[id].link.reset();
    core_.part(id, report.parting, report.reason, step);
  } else if (report.attachment) {
    catch_up(id, std::move(report.attachment->held), step);
    core_.report_if_idle(id);
  }
  core_.conclude(step);
  return outcomes;
}

Status StreamAdapter::identify_or_admit(MemberReport& report, Step& step) {
  const std::string& id = report.member_id;
  const std::optional<Attachment>& attachment = report.attachment;
  const bool is_known = core_.state.members().contains(id) || core_.member_table.was_removed(id);
  if (attachment && !attachment->has_joined && !is_known) {
    const StoredParticipant member{
        .kind = MemberKind::kStream,
        .profile = {attachment->instance_id, attachment->client_id, attachment->client_host,
                    attachment->session_timeout, attachment->rebalance_timeout}};
    return core_.admit(id, with_requested(member, std::exchange(report.requested, {})), step);
  }
  BATON_TRY(core_.member_table.identify(id, attachment ? attachment->instance_id : ""));
  const StoredParticipant& member = core_.state.member(id);
  if (member.kind == MemberKind::kStream && (!member.parked || report.parting != Parting::kNone)) return {};
  return fail(ErrorCode::kUnknownMemberId, "member {} has stopped, or has no stream", quote(id));
}

// A report must come on the member's latest stream, or begin a newer one.
Status StreamAdapter::accept_stream(const MemberReport& report, Step& step) {
  const auto outdated = [&] {
    return fail(ErrorCode::kCoordinatorNotAvailable, "this is no longer the stream of member {}",
                quote(report.member_id));
  };
  Stream& stream = streams_[report.member_id];
  if (!report.attachment) return stream.link == report.link ? Status() : outdated();
  if (report.attachment->number < stream.number) return outdated();
  close_stream(stream.link, outdated().error(), step);
  stream = {report.link, report.attachment->number};
  reconnect_deadlines_.set(report.member_id, kNever);
  return {};
}

Outcomes StreamAdapter::take_releases(MemberReport& report, Step& step) {
  Outcomes outcomes;
  for (Release& release : report.releases) {
    Status& outcome = outcomes.emplace_back();
    const TopicPartition& where = release.tenure.where;
    const std::optional<StoredGrant> grant = core_.state.find_grant(where, report.member_id);
    if (!grant || grant->epoch != release.tenure.epoch) continue;
    if (release.commit && !grant->superseded) {
      release.commit->where = where;
      outcome = core_.host.offsets.commit({std::move(*release.commit)}, step).front();
      core_.member_table.note_commit(report.member_id, step);
    }
    // A static member that parts keeps its grants, so GroupCore::part() decides about them.
    if (report.parting == Parting::kNone) core_.hand_offs.release(where, step);
  }
  return outcomes;
}

// Whatever was pushed on an earlier stream may not have arrived.
void StreamAdapter::catch_up(const std::string& member_id, std::vector<Tenure> held, const Step& step) {
  std::ranges::sort(held);
  for (const auto& [where, grant] : StoredState::Grants(core_.state.grants_of(member_id))) {
    const Tenure tenure{where, grant.epoch};
    if (!std::ranges::binary_search(held, tenure)) {
      core_.hand_offs.release(where, step);  // It is granted again, with the current offset.
    } else if (grant.revoked) {
      core_.hand_offs.news_for(member_id).revocations.push_back(tenure);
    }
  }
  // Only a log that has lost committed records could have forgotten a grant.
  for (const Tenure& tenure : held) {
    if (!core_.state.find_grant(tenure.where, member_id))
      core_.hand_offs.news_for(member_id).revocations.push_back(tenure);
  }
}

void StreamAdapter::notify(const std::string& member_id, News news, Step& step) {
  std::shared_ptr<MemberLink> link = link_of(member_id);
  if (!link) return;
  core_.host.offsets.begin_consuming(news.grants, step);
  Notice notice{.revocations = std::move(news.revocations), .is_idle = news.is_idle};
  for (FetchedOffset& start : core_.host.offsets.fetch(std::move(news.grants))) {
    const StoredGrant& grant = core_.state.grants().at(start.where);
    notice.grants.push_back({std::move(start), grant.topic_id, grant.epoch});
  }
  send_once_committed(std::move(link), std::move(notice), step);
}

void StreamAdapter::dismiss(const std::string& member_id, const Failure& why, Step& step) {
  if (const auto link = link_of(member_id)) send_once_committed(link, std::unexpected(why), step);
  streams_.erase(member_id);
  reconnect_deadlines_.set(member_id, kNever);
}

void StreamAdapter::detach(const std::string& member_id, const MemberLink& link, const Step& step) {
  if (link_of(member_id).get() != &link) return;
  streams_.at(member_id).link.reset();
  if (core_.state.member(member_id).profile.instance_id.empty())
    reconnect_deadlines_.set(member_id, step.now + core_.host.options.disconnect_grace);
}

void StreamAdapter::expire(Step& step) {
  const std::int64_t grace_ms = core_.host.options.disconnect_grace.count();
  while (const std::optional<std::string> id = reconnect_deadlines_.take_due(step.now)) {
    const std::string why =
        fmt::format("lost its connection, and was not back within group.disconnect.grace.ms ({})", grace_ms);
    core_.remove(*id, why, step, step.wall_time - grace_ms);
  }
}

void StreamAdapter::close_all(const Failure& why, Step& step) {
  for (auto& [id, stream] : streams_) close_stream(stream.link, why, step);
}

std::shared_ptr<MemberLink> StreamAdapter::link_of(const std::string& member_id) const {
  const auto found = streams_.find(member_id);
  return found == streams_.end() ? nullptr : found->second.link;
}

}  // namespace baton::coordinator
