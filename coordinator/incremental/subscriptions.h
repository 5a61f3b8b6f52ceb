#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/groups/group_members.h"
#include "coordinator/ports.h"

namespace re2 {
class RE2;
}

namespace baton::coordinator {

// What some members consume. Those that asked for the same share one.
struct Subscription {
  TopicNames topics;  // Those that it names, whether or not they exist, and those that its pattern matches.

  // For Subscriptions alone.
  std::shared_ptr<const re2::RE2> pattern;
  std::size_t member_count = 0;
};

// A group's distinct subscriptions, and which topics any of them has.
class Subscriptions {
 public:
  static constexpr std::size_t kMaxPatternBytes = 32'000;

  // Fails with kInvalidRegularExpression.
  static Status check_pattern(const std::string& pattern);

  // `catalog` must outlive it.
  explicit Subscriptions(const TopicCatalog& catalog) : catalog_(catalog) {}

  // `names` is sorted. The result lasts until each acquire() has had its release().
  const Subscription* acquire(const std::vector<std::string>& names, const std::string& pattern);
  void release(const std::vector<std::string>& names, const std::string& pattern);

  bool is_concerned_with(const std::string& topic) const;
  // The topic was created, grown or deleted.
  void topic_changed(const std::string& topic);

  std::size_t size() const { return all_.size(); }
  bool has(const std::string& topic) const { return audiences_.contains(topic); }
  TopicNames topics() const;
  // The topics that have changed, or gained their first subscriber or lost their last, since the last call.
  TopicNames take_changed_topics() { return std::exchange(changed_, {}); }

 private:
  using Key = std::pair<std::vector<std::string>, std::string>;

  void add_topic(Subscription& subscription, const std::string& topic);
  void drop_audience(const std::string& topic);

  const TopicCatalog& catalog_;
  std::map<Key, Subscription> all_;
  std::map<std::string, std::size_t> audiences_;  // How many subscriptions have each topic.
  TopicNames changed_;
};

}  // namespace baton::coordinator
