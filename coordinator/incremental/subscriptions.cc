#include "coordinator/incremental/subscriptions.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace baton::coordinator {
namespace {

std::shared_ptr<const re2::RE2> compile(const std::string& pattern) {
  return std::make_shared<const re2::RE2>(in_re2_syntax(pattern), re2::RE2::Quiet);
}

}  // namespace

Status Subscriptions::check_pattern(const std::string& pattern) {
  constexpr ErrorCode kCode = ErrorCode::kInvalidRegularExpression;
  if (pattern.size() > kMaxPatternBytes)
    return fail(kCode, "the pattern has {} bytes; the limit is {}", pattern.size(), kMaxPatternBytes);
  const auto compiled = compile(pattern);
  if (compiled->ok()) return {};
  return fail(kCode, "the pattern {} is not valid: {}", quote(pattern), printable(compiled->error()));
}

void Subscriptions::subscribe(const std::string& member_id, const offsets_topic::StoredParticipant& member) {
  add(member_id, {member.topics, member.pattern, member.pattern_user, ""}, member.profile.client_host);
}

void Subscriptions::add(const std::string& member_id, Request request, const std::string& host) {
  request.host = !request.user.empty() && catalog_.has_rules_by_host(request.user) ? host : "";
  const auto entry = all_.try_emplace(std::move(request)).first;
  by_member_[member_id] = {entry, host};
  auto& [asked, subscription] = *entry;
  if (subscription.member_count++ > 0) return;
  for (const std::string& name : asked.names) add_topic(subscription, name);
  if (asked.pattern.empty()) return;
  subscription.pattern = compile(asked.pattern);
  for (const std::string& name : catalog_.names()) match_again(*entry, name, /*exists=*/true);
}

void Subscriptions::unsubscribe(const std::string& member_id) {
  const auto found = by_member_.at(member_id).subscription;
  by_member_.erase(member_id);
  if (--found->second.member_count > 0) return;
  for (const std::string& topic : found->second.topics) drop_audience(topic);
  all_.erase(found);
}

bool Subscriptions::is_concerned_with(const std::string& topic) const {
  return has(topic) || std::ranges::any_of(all_, [&](const auto& entry) { return matches(entry, topic); });
}

bool Subscriptions::topic_changed(const std::string& topic) {
  changed_.insert(topic);
  const std::optional<CatalogTopic> found = catalog_.find(topic);
  const bool exists = found && !found->is_view;
  bool has_changed = false;
  for (auto& entry : all_) has_changed |= match_again(entry, topic, exists);
  return has_changed;
}

bool Subscriptions::depends_on_rules() const {
  return std::ranges::any_of(std::views::keys(all_), [](const Request& each) { return !each.user.empty(); });
}

bool Subscriptions::rules_changed() {
  std::vector<std::pair<std::string, Subscriber>> misplaced;
  for (const auto& [id, subscriber] : by_member_) {
    const Request& asked = subscriber.subscription->first;
    if (!asked.user.empty() && asked.host != (catalog_.has_rules_by_host(asked.user) ? subscriber.host : ""))
      misplaced.emplace_back(id, subscriber);
  }
  for (const auto& [id, subscriber] : misplaced) {
    Request asked = subscriber.subscription->first;
    unsubscribe(id);
    add(id, std::move(asked), subscriber.host);
  }
  bool has_changed = !misplaced.empty();
  for (const std::string& name : catalog_.names()) {
    for (auto& entry : all_)
      has_changed |= !entry.first.user.empty() && match_again(entry, name, /*exists=*/true);
  }
  return has_changed;
}

bool Subscriptions::matches(const ByRequest::value_type& entry, const std::string& topic) const {
  const auto& [request, subscription] = entry;
  return subscription.pattern && !is_internal_topic(topic) &&
         re2::RE2::FullMatch(topic, *subscription.pattern) &&
         (request.user.empty() || catalog_.may_describe(request.user, request.host, topic));
}

bool Subscriptions::match_again(ByRequest::value_type& entry, const std::string& topic, bool exists) {
  if (std::ranges::binary_search(entry.first.names, topic)) return false;
  if (exists && matches(entry, topic)) return add_topic(entry.second, topic);
  if (entry.second.topics.erase(topic) == 0) return false;
  drop_audience(topic);
  return true;
}

TopicNames Subscriptions::topics() const {
  const auto names = std::views::keys(audiences_);
  return {names.begin(), names.end()};
}

bool Subscriptions::add_topic(Subscription& subscription, const std::string& topic) {
  if (!subscription.topics.insert(topic).second) return false;
  if (audiences_[topic]++ == 0) changed_.insert(topic);
  return true;
}

void Subscriptions::drop_audience(const std::string& topic) {
  const auto audience = audiences_.find(topic);
  if (--audience->second > 0) return;
  changed_.insert(topic);
  audiences_.erase(audience);
}

}  // namespace baton::coordinator
