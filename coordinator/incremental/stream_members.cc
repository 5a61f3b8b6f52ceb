// The members of an incremental group that keep a stream open, and are pushed each change.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "coordinator/incremental/incremental_group.h"

namespace baton::coordinator {

Result<Outcomes> IncrementalGroup::report(MemberReport report, Step& step) {
  BATON_ASSIGN(Participant* const member, find_or_admit(report, step));
  heard_from(*member, step);
  if (report.requested != RequestedSubscription{})
    revise(*member, with_requested(member->stored, std::move(report.requested)), step);
  Outcomes outcomes = take_releases(*member, report, step);
  if (report.parting != Parting::kNone) {
    part(*member, report.parting, report.reason, step);
  } else if (report.attachment) {
    catch_up(*member, std::move(report.attachment->held), step);
    awaiting_assignment_.insert(member);
    may_have_idle_ = true;
  }
  conclude(step);
  return outcomes;
}

Result<Participant*> IncrementalGroup::find_or_admit(MemberReport& report, Step& step) {
  const std::optional<Attachment>& attachment = report.attachment;
  Participant* member = nullptr;
  const bool is_known = members_.contains(report.member_id) || departures_.remembers(report.member_id);
  if (attachment && !attachment->has_joined && !is_known) {
    const Stored stored{.kind = Kind::kStream,
                        .profile = {attachment->instance_id, attachment->client_id, attachment->client_host,
                                    attachment->session_timeout, attachment->rebalance_timeout}};
    BATON_ASSIGN(member,
                 admit(report.member_id, with_requested(stored, std::exchange(report.requested, {})), step));
  } else {
    BATON_ASSIGN(member, identify(report.member_id, attachment ? attachment->instance_id : ""));
    if (member->stored.kind != Kind::kStream || (member->stored.parked && report.parting == Parting::kNone)) {
      return fail(ErrorCode::kUnknownMemberId, "member {} has stopped, or has no stream", quote(member->id));
    }
  }

  const auto superseded = [&] {
    return fail(ErrorCode::kCoordinatorNotAvailable, "this is no longer the stream of member {}",
                quote(member->id));
  };
  if (!attachment) {
    if (member->link != report.link) return superseded();
    return member;
  }
  if (attachment->number < member->attachment_number) return superseded();
  member->attachment_number = attachment->number;
  if (std::shared_ptr<MemberLink> former = std::exchange(member->link, report.link)) {
    step.replies.emplace_back(
        [former = std::move(former), why = superseded()](const Status&) { former->send(why); });
  }
  reattachments_.set(member->id, kNever);
  return member;
}

// What a parting member holds is left to part(), since a static one keeps it.
Outcomes IncrementalGroup::take_releases(Participant& member, MemberReport& report, Step& step) {
  Outcomes outcomes;
  for (Release& release : report.releases) {
    Status& outcome = outcomes.emplace_back();
    GroupPartition* partition = planner_.find(release.tenure.where);
    if (partition == nullptr || partition->owner != &member || partition->grant.epoch != release.tenure.epoch)
      continue;
    if (release.commit && !partition->grant.superseded) {
      release.commit->where = partition->where;
      outcome = store({std::move(*release.commit)}, step).front();
      member.last_commit_time = step.wall_time;
    }
    if (report.parting == Parting::kNone) vacate(*partition, step);
  }
  return outcomes;
}

// Whatever was pushed on an earlier stream may not have arrived.
void IncrementalGroup::catch_up(Participant& member, std::vector<Tenure> held, const Step& step) {
  std::ranges::sort(held);
  for (GroupPartition* partition : GroupPartitions(member.owned)) {
    const Tenure tenure{partition->where, partition->grant.epoch};
    if (!std::ranges::binary_search(held, tenure)) {
      // It is granted afresh, from where the group is now.
      vacate(*partition, step);
    } else if (partition->grant.revoked) {
      notices_[&member].revocations.push_back(tenure);
    }
  }
  // Only a log that has lost committed records could have forgotten a grant.
  for (const Tenure& tenure : held) {
    const GroupPartition* partition = planner_.find(tenure.where);
    if (partition == nullptr || partition->owner != &member) notices_[&member].revocations.push_back(tenure);
  }
}

void IncrementalGroup::tell_the_idle() {
  std::erase_if(awaiting_assignment_, [this](Participant* member) {
    if (!member->owned.empty()) return true;
    if (!member->targeted.empty() && !stored_.paused) return false;
    notices_[member].is_idle = true;
    return true;
  });
}

void IncrementalGroup::detach(const std::string& member_id, const MemberLink& link, Step& step) {
  const auto found = members_.find(member_id);
  if (found == members_.end() || found->second.link.get() != &link) return;
  Participant& member = found->second;
  member.link.reset();
  if (!member.is_static()) reattachments_.set(member_id, step.now + host_.options.disconnect_grace);
}

}  // namespace baton::coordinator
