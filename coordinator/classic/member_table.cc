#include "coordinator/classic/member_table.h"

#include <algorithm>

#include "base/text.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {
namespace {

const GroupProtocol* find_offer(const Member& member, std::string_view name) {
  const auto found = std::ranges::find(member.stored.protocols, name, &GroupProtocol::name);
  return found == member.stored.protocols.end() ? nullptr : &*found;
}

}  // namespace

const std::string& Member::metadata_for(std::string_view protocol) const {
  const GroupProtocol* offer = find_offer(*this, protocol);
  return offer != nullptr ? offer->metadata : stored.protocols.front().metadata;
}

std::optional<TopicNames> Member::topics_for(std::string_view protocol) const {
  const Result<ConsumerSubscription> subscription = decode_subscription(metadata_for(protocol));
  if (!subscription) return std::nullopt;
  return TopicNames(subscription->topics.begin(), subscription->topics.end());
}

Member* MemberTable::find(std::string_view member_id) {
  const auto found = members_.find(member_id);
  return found == members_.end() ? nullptr : &found->second;
}

Member* MemberTable::find_static(const std::string& instance_id) {
  const auto found = by_instance_id_.find(instance_id);
  return found == by_instance_id_.end() ? nullptr : found->second;
}

Result<Member*> MemberTable::identify(const std::string& member_id, const std::string& instance_id) {
  if (Member* holder = find_static(instance_id)) {
    if (holder->id == member_id) return holder;
    return fail(ErrorCode::kFencedInstanceId, "instance id {} now belongs to member {} on {}",
                quote(instance_id), quote(holder->id), quote(holder->stored.client_host));
  }
  if (Member* member = find(member_id)) {
    if (instance_id.empty()) return member;
    return fail(ErrorCode::kUnknownMemberId, "member {} does not have instance id {}", quote(member_id),
                quote(instance_id));
  }
  return departures_.unknown_member(member_id);
}

Member& MemberTable::add(std::string member_id, offsets_topic::StoredMember stored) {
  Member& member = members_[member_id];
  member.id = std::move(member_id);
  member.stored = std::move(stored);
  if (!member.stored.instance_id.empty()) by_instance_id_[member.stored.instance_id] = &member;
  count_offers(member, +1);
  return member;
}

Member MemberTable::remove(const Member& member, std::string why) {
  departures_.add(member.id, std::move(why));
  count_offers(member, -1);
  by_instance_id_.erase(member.stored.instance_id);
  return std::move(members_.extract(member.id).mapped());
}

void MemberTable::set_protocols(Member& member, std::vector<GroupProtocol> protocols) {
  count_offers(member, -1);
  member.stored.protocols = std::move(protocols);
  count_offers(member, +1);
}

bool MemberTable::shares_any(const std::vector<GroupProtocol>& protocols, const Member* except) const {
  return std::ranges::any_of(protocols, [&](const GroupProtocol& protocol) {
    const bool only_except_lacks_it = except != nullptr && find_offer(*except, protocol.name) == nullptr;
    return offers_of(protocol.name) + (only_except_lacks_it ? 1 : 0) == size();
  });
}

std::string MemberTable::vote(const Member& leader) const {
  const auto offered_by_all = [&](const GroupProtocol& offer) { return offers_of(offer.name) == size(); };
  std::map<std::string_view, std::size_t> votes;
  for (const Member& member : all()) {
    const auto favourite = std::ranges::find_if(member.stored.protocols, offered_by_all);
    if (favourite != member.stored.protocols.end()) ++votes[favourite->name];
  }
  const auto votes_for = [&](const GroupProtocol& offer) { return votes[offer.name]; };
  return std::ranges::max_element(leader.stored.protocols, {}, votes_for)->name;
}

void MemberTable::count_offers(const Member& member, int change) {
  for (const GroupProtocol& offer : member.stored.protocols) {
    const bool is_repeat = find_offer(member, offer.name) != &offer;
    if (is_repeat) continue;
    if ((offers_[offer.name] += static_cast<std::size_t>(change)) == 0) offers_.erase(offer.name);
  }
}

std::size_t MemberTable::offers_of(const std::string& protocol) const {
  const auto found = offers_.find(protocol);
  return found == offers_.end() ? 0 : found->second;
}

}  // namespace baton::coordinator
