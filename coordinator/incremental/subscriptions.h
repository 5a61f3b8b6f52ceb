#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "coordinator/groups/group_members.h"
#include "coordinator/ports.h"
#include "proto/offsets_topic.h"

namespace re2 {
class RE2;
}

namespace baton::coordinator {

// Which topics each member of a group consumes. Members that asked for the same share one subscription.
class Subscriptions {
 public:
  static constexpr std::size_t kMaxPatternBytes = 32'000;

  // Fails with kInvalidRegularExpression.
  static Status check_pattern(const std::string& pattern);

  // `catalog` must outlive it.
  explicit Subscriptions(const TopicCatalog& catalog) : catalog_(catalog) {}

  // The member must not have a subscription.
  void subscribe(const std::string& member_id, const offsets_topic::StoredParticipant& member);
  void unsubscribe(const std::string& member_id);
  // Those that it names, whether or not they exist, and those that its pattern matches. Members that share a
  // subscription get the same object.
  const TopicNames& topics_of(const std::string& member_id) const {
    return by_member_.at(member_id).subscription->second.topics;
  }

  bool is_concerned_with(const std::string& topic) const;
  // The topic was created, grown or deleted. Returns whether a subscription has gained or lost it.
  bool topic_changed(const std::string& topic);
  // Whether a pattern is bound by the access rules.
  bool depends_on_rules() const;
  // Returns whether that has changed a subscription.
  bool rules_changed();

  std::size_t size() const { return all_.size(); }
  bool has(const std::string& topic) const { return audiences_.contains(topic); }
  TopicNames topics() const;
  // The topics that have changed, or gained their first subscriber or lost their last, since the last call.
  TopicNames take_changed_topics() { return std::exchange(changed_, {}); }

 private:
  struct Request {
    friend auto operator<=>(const Request&, const Request&) = default;

    std::vector<std::string> names;  // Sorted.
    std::string pattern;
    // Empty unless the pattern is bound by the rules.
    std::string user;
    std::string host;  // Also empty unless the user's rules name hosts, so that its members share.
  };
  struct Subscription {
    TopicNames topics;
    std::shared_ptr<const re2::RE2> pattern;
    std::size_t member_count = 0;
  };
  using ByRequest = std::map<Request, Subscription>;

  struct Subscriber {
    ByRequest::iterator subscription;
    std::string host;
  };

  void add(const std::string& member_id, Request request, const std::string& host);
  bool matches(const ByRequest::value_type& entry, const std::string& topic) const;
  // Adds or drops a topic as the pattern says. Returns whether it did either.
  bool match_again(ByRequest::value_type& entry, const std::string& topic, bool exists);
  bool add_topic(Subscription& subscription, const std::string& topic);
  void drop_audience(const std::string& topic);

  const TopicCatalog& catalog_;
  ByRequest all_;
  std::unordered_map<std::string, Subscriber> by_member_;
  std::map<std::string, std::size_t> audiences_;  // How many subscriptions have each topic.
  TopicNames changed_;
};

}  // namespace baton::coordinator
