#include "coordinator/classic/classic_member.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "proto/consumer_protocol.h"

namespace baton::coordinator {

const std::string& ClassicMember::metadata_for(std::string_view protocol) const {
  const auto offer = std::ranges::find(stored.protocols, protocol, &GroupProtocol::name);
  return (offer != stored.protocols.end() ? *offer : stored.protocols.front()).metadata;
}

std::optional<TopicNames> ClassicMember::topics_for(std::string_view protocol) const {
  const Result<ConsumerSubscription> subscription = decode_subscription(metadata_for(protocol));
  if (!subscription) return std::nullopt;
  return TopicNames(subscription->topics.begin(), subscription->topics.end());
}

void ClassicMember::revise(offsets_topic::StoredMember asked) {
  changed = changed || stored.protocols != asked.protocols ||
            stored.session_timeout != asked.session_timeout ||
            stored.rebalance_timeout != asked.rebalance_timeout;
  stored.session_timeout = asked.session_timeout;
  stored.rebalance_timeout = asked.rebalance_timeout;
  stored.protocols = std::move(asked.protocols);
}

// An unknown client might give away at once the partitions of members that report an earlier generation.
std::string choose_leader(const ClassicMembersById& members, const std::string& leader_id) {
  const auto all = std::views::values(members);
  const auto is_behind = [](const ClassicMember& member) {
    return member.stored.kept_generation.has_value();
  };
  const bool generations_differ = std::ranges::any_of(all, is_behind);
  const auto fitness = [&](const ClassicMember& member) {
    if (!member.parked_join) return std::tuple(false, false, false);
    return std::tuple(true, generations_differ && (member.may_hold_sync || is_behind(member)),
                      member.id == leader_id);
  };
  return (*std::ranges::max_element(all, {}, fitness)).id;
}

std::string choose_protocol(const ClassicMembersById& members, const std::string& leader_id,
                            const MemberTable& offers) {
  const auto all_offer = [&](const GroupProtocol& offer) { return offers.all_offer(offer.name); };
  std::map<std::string_view, std::size_t> votes;
  for (const ClassicMember& member : std::views::values(members)) {
    const auto favourite = std::ranges::find_if(member.stored.protocols, all_offer);
    if (favourite != member.stored.protocols.end()) ++votes[favourite->name];
  }
  const auto votes_for = [&](const GroupProtocol& offer) { return votes[offer.name]; };
  return std::ranges::max_element(members.at(leader_id).stored.protocols, {}, votes_for)->name;
}

}  // namespace baton::coordinator
