#include "coordinator/incremental/subscriptions.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace baton::coordinator {
namespace {

std::shared_ptr<const re2::RE2> compile(const std::string& pattern) {
  return std::make_shared<const re2::RE2>(pattern, re2::RE2::Quiet);
}

bool matches(const std::shared_ptr<const re2::RE2>& pattern, const std::string& topic) {
  return pattern && !is_internal_topic(topic) && re2::RE2::FullMatch(topic, *pattern);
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

void Subscriptions::subscribe(const std::string& member_id, const std::vector<std::string>& names,
                              const std::string& pattern) {
  const auto entry = all_.try_emplace({names, pattern}).first;
  by_member_[member_id] = entry;
  Subscription& subscription = entry->second;
  if (subscription.member_count++ > 0) return;
  for (const std::string& name : names) add_topic(subscription, name);
  if (pattern.empty()) return;
  subscription.pattern = compile(pattern);
  for (const std::string& name : catalog_.names()) {
    if (matches(subscription.pattern, name)) add_topic(subscription, name);
  }
}

void Subscriptions::unsubscribe(const std::string& member_id) {
  const auto found = by_member_.at(member_id);
  by_member_.erase(member_id);
  if (--found->second.member_count > 0) return;
  for (const std::string& topic : found->second.topics) drop_audience(topic);
  all_.erase(found);
}

bool Subscriptions::is_concerned_with(const std::string& topic) const {
  return has(topic) ||
         std::ranges::any_of(all_, [&](const auto& entry) { return matches(entry.second.pattern, topic); });
}

void Subscriptions::topic_changed(const std::string& topic) {
  changed_.insert(topic);
  const std::optional<CatalogTopic> found = catalog_.find(topic);
  const bool exists = found && !found->is_view;
  for (auto& [key, subscription] : all_) {
    if (!matches(subscription.pattern, topic) || std::ranges::binary_search(key.first, topic)) continue;
    if (exists) add_topic(subscription, topic);
    if (!exists && subscription.topics.erase(topic) > 0) drop_audience(topic);
  }
}

TopicNames Subscriptions::topics() const {
  const auto names = std::views::keys(audiences_);
  return {names.begin(), names.end()};
}

void Subscriptions::add_topic(Subscription& subscription, const std::string& topic) {
  if (subscription.topics.insert(topic).second && audiences_[topic]++ == 0) changed_.insert(topic);
}

void Subscriptions::drop_audience(const std::string& topic) {
  const auto audience = audiences_.find(topic);
  if (--audience->second > 0) return;
  changed_.insert(topic);
  audiences_.erase(audience);
}

}  // namespace baton::coordinator
