#pragma once

#include <baton/baton.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

// A topic with records flowing, a group of real consumers, and a ledger of what they saw.
namespace baton::bench {

using Clock = std::chrono::steady_clock;
using Ms = std::chrono::duration<double, std::milli>;

// Returns when `condition` holds. Throws after a minute.
void wait_for(const std::string& what, const std::function<bool()>& condition);

// `share` is from 0 to 1.
double percentile(std::vector<double> values, double share);

// Thread-safe.
class Ledger {
 public:
  struct Totals {
    std::int64_t records = 0;
    std::int64_t repeated = 0;
    std::int64_t skipped = 0;
    std::int64_t moves = 0;
    // From an owner's revoked callback to the next owner's first record.
    std::vector<double> waits_ms;
  };

  explicit Ledger(int partitions) : lanes_(partitions) {}

  void note_revoked(const std::vector<TopicPartition>& partitions);
  void note_records(const Records& records);

  Totals totals() const;
  bool is_anything_waiting() const;
  // The longest time between two records of a partition that did not move, since the last call.
  Ms take_longest_gap();
  // When the last of these got its first record since forget_records(); nothing if one has had none yet.
  std::optional<Clock::time_point> resumption(const std::vector<PartitionIndex>& partitions) const;
  void forget_records(const std::vector<PartitionIndex>& partitions);

 private:
  struct Lane {
    Offset next = 0;
    std::optional<Clock::time_point> revoked_at;
    std::optional<Clock::time_point> first_record;
    std::optional<Clock::time_point> last_record;
  };

  mutable std::mutex mutex_;
  std::vector<Lane> lanes_;
  Totals totals_;
  Ms longest_gap_{};
};

// One consumer on a thread of its own. Destroying it closes the consumer.
class Member {
 public:
  // The handler sleeps for `cost` a record.
  Member(const ConsumerOptions& options, const std::string& topic, Ledger& ledger, Ms cost);
  ~Member();

  // Lets it begin to close, so that many can do that at once.
  void request_stop();
  std::vector<TopicPartition> partitions() const;
  int partition_count() const { return partition_count_; }
  Clock::time_point subscribed_at() const { return subscribed_at_; }
  Clock::time_point last_assigned_at() const { return last_assigned_at_; }

 private:
  void run(Ledger& ledger, Ms cost);

  mutable std::mutex mutex_;
  std::vector<TopicPartition> partitions_;
  std::atomic<int> partition_count_ = 0;
  const Clock::time_point subscribed_at_ = Clock::now();
  std::atomic<Clock::time_point> last_assigned_at_{};
  Consumer consumer_;
  std::thread thread_;
};

class Stage {
 public:
  // The topic and the group are both called `name`.
  Stage(std::string broker, std::string name, int partitions);
  ~Stage();

  // Records a second, by partition, until stop_feeding().
  void feed(std::vector<double> rates);
  void feed_evenly(double total_rate) { feed(std::vector(partitions_, total_rate / partitions_)); }
  // Returns how many records were stored.
  std::int64_t stop_feeding();

  Member& add_member(Ms cost = {});
  void remove_oldest() { members.pop_front(); }
  // Waits until the partitions are shared evenly among the members and `outsiders` others.
  void await_balance(int outsiders = 0) const;
  // The records that the group has yet to commit.
  std::int64_t lag();

  Admin admin;
  ConsumerOptions options;
  Ledger ledger;
  std::deque<std::unique_ptr<Member>> members;

 private:
  const std::string name_;
  const int partitions_;
  std::int64_t sent_ = 0;
  std::jthread feeder_;
};

}  // namespace baton::bench
