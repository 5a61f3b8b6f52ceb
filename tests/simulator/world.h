#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "coordinator/groups/shard.h"
#include "coordinator/incremental/stored_state.h"
#include "tests/support/coordinator/fakes.h"

// One group on the coordinator's real state machines, with a simulated log, network and clock. A seed decides
// everything.
namespace baton::test::simulator {

using coordinator::Shard;
using coordinator::Step;

inline const std::string kGroup = "billing";

// Carries messages in order. Once it is cut, nothing more reaches the member.
struct Connection {
  int coordinator = 0;  // A failover cuts every connection to the one before.
  bool is_cut = false;
  bool drops_requests = false;  // Otherwise those on their way when it was cut still arrive.
  Millis extra_delay{};
  Instant last_request{};
  Instant last_reply{};
};
using ConnectionPtr = std::shared_ptr<Connection>;

class World {
 public:
  explicit World(unsigned seed);

  // From 0 to `count` - 1.
  std::size_t pick(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return pick(count) == 0; }
  void advance(Millis time);
  // From now on no message is late.
  void calm_down() { is_calm_ = true; }
  // From now on it is a violation if, after any step, the group differs from a replay of its records.
  void compare_with_replay() { compares_with_replay_ = true; }

  ConnectionPtr connect();
  bool is_open(const ConnectionPtr& connection) const;
  using Action = std::function<void(Shard&, Step&)>;
  void send_request(const ConnectionPtr& connection, Action action);
  void send_reply(const ConnectionPtr& connection, std::function<void()> deliver);

  // A request whose reply the shard parks, and one whose reply it returns.
  template <typename T>
  void ask_parked(const ConnectionPtr& connection,
                  std::function<void(Shard&, Callback<Result<T>>, Step&)> request,
                  std::function<void(const Result<T>&)> on_reply) {
    send_request(connection, [=, this](Shard& shard, Step& step) {
      request(shard, [=, this](Result<T> reply) { send_reply(connection, [=] { on_reply(reply); }); }, step);
    });
  }
  template <typename T>
  void ask(const ConnectionPtr& connection, std::function<Result<T>(Shard&, Step&)> request,
           std::function<void(const Result<T>&)> on_reply) {
    const auto answer = [request](Shard& shard, Callback<Result<T>> done, Step& step) {
      step.reply(done, request(shard, step));
    };
    ask_parked<T>(connection, answer, std::move(on_reply));
  }

  // At once, as an administrator.
  void run(const Action& action);
  // Another node loads the group from the log, which keeps some of what was not yet committed.
  void fail_over();

  coordinator::ConsumerGroupSettings& settings() { return topics_.settings; }

  // Creates, grows or deletes it.
  void change_topic(const std::string& name);
  std::map<std::string, std::int32_t, std::less<>> partition_counts() const;
  const std::string& name_of(const TopicId& id) const { return names_.at(id); }

  // A member begins or ends consuming a partition. Its commits must give the returned turn as their offset.
  Offset begin_turn(const std::string& member_id, const TopicPartition& where);
  void end_turn(const std::string& member_id, const TopicPartition& where);
  const std::set<std::string>& violations() const { return violations_; }
  std::size_t turn_count() const { return turn_count_; }
  std::size_t commit_count() const { return commit_count_; }
  // How often a member has been left in its generation while its sync was held.
  std::size_t kept_generation_count() const { return kept_generation_count_; }

 private:
  struct Append {
    std::vector<coordinator::StateRecord> records;
    std::vector<Callback<Status>> replies;
  };

  Instant arrival(Instant& previous, Millis extra_delay);
  void commit_first(int coordinator);
  void store(const std::vector<coordinator::StateRecord>& records);
  void check_commits(const std::vector<coordinator::StateRecord>& records);
  void replay(const coordinator::StateRecord& record);
  void check_replay();
  void tell_ends(const std::string& group_id, const std::vector<std::string>& topics);
  // According to what is committed.
  bool is_member(const std::string& member_id) const;

  std::mt19937 random_;
  ManualScheduler clock_;
  bool is_calm_ = false;
  const coordinator::Options options_;
  MemoryCatalog topics_;
  std::map<TopicId, std::string> names_;

  int coordinator_ = 0;
  std::optional<Shard> shard_;
  Instant wake_at_ = coordinator::kNever;
  std::deque<Append> uncommitted_;
  std::map<std::string, std::string> log_;                    // Compacted.
  std::optional<coordinator::StoredState> replayed_{kGroup};  // Includes what is not yet committed.
  bool compares_with_replay_ = false;

  std::map<TopicPartition, std::set<std::string>> consumers_;
  std::map<TopicPartition, Offset> turns_;
  std::size_t turn_count_ = 0;
  std::size_t commit_count_ = 0;
  std::size_t kept_generation_count_ = 0;
  std::set<std::string> violations_;
};

}  // namespace baton::test::simulator
