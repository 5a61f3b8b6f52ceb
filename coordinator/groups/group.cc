#include "coordinator/groups/group.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "coordinator/assignors/assignor.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

void Group::restore(offsets_topic::Record record) {
  const auto take = [this]<typename Kind>(Kind& kind) {
    if constexpr (std::is_same_v<Kind, offsets_topic::GroupRecord>) {
      classic_.restore(std::move(*kind.value));
    } else if constexpr (std::is_same_v<Kind, offsets_topic::MemberRecord>) {
      classic_.restore(std::move(kind.member_id), std::move(*kind.value));
    } else if constexpr (std::is_same_v<Kind, offsets_topic::RebalanceRecord>) {
      history.restore(std::move(*kind.value));
    } else if constexpr (std::is_same_v<Kind, offsets_topic::PendingOffsetRecord>) {
      offsets.pending.apply(kind);
    } else if constexpr (requires { offsets.apply(kind); }) {
      offsets.apply(kind);
    } else if constexpr (requires { kind.group_id; }) {
      make_incremental().core.state.apply(std::move(kind));
    }
  };
  std::visit(take, record);
}

// A change of protocol that took several batches may have been cut short. The incremental group's own record,
// which is written after its members' and deleted before them, says which side counts.
void Group::resume(Step& step) {
  if (incremental_ && !incremental_->core.state.has_group_record()) {
    incremental_->erase(step);
    incremental_.reset();
  }
  if (incremental_ && classic_.was_joined()) classic_.erase(step);
  members().resume(step);
}

GroupMembers& Group::members() { return incremental_ ? static_cast<GroupMembers&>(*incremental_) : classic_; }

const GroupMembers& Group::members() const {
  return incremental_ ? static_cast<const GroupMembers&>(*incremental_) : classic_;
}

GroupDescription Group::describe() const {
  GroupDescription description = members().describe();
  description.assigns_itself = assigns_itself();
  return description;
}

Instant Group::next_deadline() const {
  return std::min(members().next_deadline(), connections_ ? connections_->next_deadline() : kNever);
}

void Group::expire(Step& step) {
  members().expire(step);
  // Without a grace, no door says that a member is back.
  if (connections_ && settings().disconnect_grace == Millis::zero()) connections_.reset();
  if (!connections_) return;
  while (const std::optional<std::string> id = connections_->take_overdue(step.now))
    members().leave({.group_id = id_, .members = {{*id}}, .disconnection = true}, step);
}

bool Group::assigns_itself() const {
  const bool is_of_consumers = classic_.status().protocol_type == kConsumerProtocolType;
  return classic_.any_member([&](const offsets_topic::StoredMember& member) {
    return !is_of_consumers || ClassicAdapter::assigns_itself(member.protocols, member.assignment);
  });
}

void Group::follow_settings(Step& step) {
  const std::string_view assignor = settings().assignor;
  // Not during a rebalance, since clients report the failure of a parked join to their applications.
  if (!assignor.empty() && classic_.member_count() > 0 && classic_.status().state == GroupState::kStable &&
      !assigns_itself())
    std::ignore = become_incremental(step);
  if (incremental_) incremental_->core.impose_assignor(assignor, step);
}

void Group::note_connection(const ConnectionNews& news, const Step& step) {
  if (!connections_) connections_ = std::make_unique<Connections>();
  connections_->note(news, settings().disconnect_grace, step.now);
}

Result<IncrementalGroup*> Group::incremental_for(const std::string& member_id, bool joins, Step& step) {
  follow_settings(step);
  if (!incremental_ && !joins)
    return fail(ErrorCode::kUnknownMemberId, "{}", about_member(member_id, kNotInGroup));
  BATON_TRY(become_incremental(step));
  return incremental_.get();
}

Status Group::prepare_for(const JoinRequest& request, Step& step) {
  follow_settings(step);
  if (request.protocol_type == kConsumerProtocolType) {
    const bool follows_setting = !settings().assignor.empty() && classic_.member_count() == 0 &&
                                 !ClassicAdapter::assigns_itself(request.protocols);
    if (follows_setting || request.protocols.front().name == assignors::kLoadAssignor)
      return become_incremental(step);
  }
  if (incremental_ && incremental_->member_count() == 0 && !incremental_->core.state.group().paused)
    become_classic(step);
  return {};
}

void Group::conclude(Step& step) {
  const std::vector<TopicPartition> settled = offsets.pending.take_settled();
  if (incremental_ && !settled.empty()) incremental_->offsets_settled(settled, step);
  if (incremental_ && incremental_->could_be_classic()) become_classic(step);
}

Result<Outcomes> Group::commit(CommitRequest request, Step& step) {
  if (request.is_seek) follow_settings(step);
  const bool has_members = members().member_count() > 0;
  const bool is_from_member =
      request.caller.generation >= 0 || (has_members && !request.caller.member_id.empty());
  const ProducerId producer = request.transaction.producer_id;
  if (is_from_member) {
    if (incremental_) return incremental_->commit(std::move(request), step);
    BATON_TRY(classic_.admit_commit(request, step));
  } else if (has_members && producer == kNoProducer) {
    if (incremental_ && request.is_seek) return incremental_->seek(request.offsets, step);
    return fail(ErrorCode::kUnknownMemberId, "group {} has members, and only they may commit its offsets",
                quote(id_));
  }
  return offsets.commit(std::move(request.offsets), step, producer);
}

Status Group::pause(bool paused, Step& step) {
  follow_settings(step);
  if (!incremental_ && !paused) return {};
  if (!incremental_ && classic_.member_count() > 0) {
    return fail(ErrorCode::kInconsistentGroupProtocol,
                "group {} uses the classic protocol, whose members decide for themselves; only an "
                "incremental group can be paused, and consumer.assignor makes it one",
                quote(id_));
  }
  BATON_TRY(become_incremental(step));
  incremental_->core.set_paused(paused, step);
  return {};
}

void Group::erase(Step& step) {
  members().erase(step);
  incremental_.reset();
  history.erase(step);
}

IncrementalGroup& Group::make_incremental() {
  if (!incremental_) incremental_ = std::make_unique<IncrementalGroup>(id_, host_);
  return *incremental_;
}

Status Group::become_incremental(Step& step) {
  if (incremental_) return {};
  if (classic_.member_count() > 0 && classic_.status().protocol_type != kConsumerProtocolType) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} is of type {}, not one of consumers",
                quote(id_), quote(classic_.status().protocol_type));
  }
  ClassicMembers members = classic_.members();
  const bool is_imposed = !settings().assignor.empty();
  for (const auto& [id, member] : members.members)
    BATON_TRY(ClassicAdapter::check_assignable(member.protocols, is_imposed));
  make_incremental().classic.adopt(std::move(members), step);
  classic_.erase(step);
  return {};
}

void Group::become_classic(Step& step) {
  classic_.adopt(incremental_->classic.members(), step);
  incremental_->erase(step);
  incremental_.reset();
}

}  // namespace baton::coordinator
