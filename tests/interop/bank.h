#pragma once

#include <baton/baton.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace baton::test::interop {

// The topics of drivers/applications/Bank.java and of the SDK's example `transfers`. It writes their input,
// and audits their output as a reader of committed records sees it.
class Bank {
 public:
  using Send =
      std::function<void(const std::string& topic, const std::string& key, const std::string& value)>;

  static constexpr std::array kInput{"transfers", "owners"};
  static constexpr std::array kOutput{"postings", "balances", "statements"};
  static constexpr PartitionIndex kPartitions = 3;

  // With `elsewhere`, the topics are a mirror's copies, and that writes the input to their source.
  explicit Bank(const std::vector<std::string>& brokers, Send elsewhere = {});
  // The copies have been promoted.
  void move_in() { elsewhere_ = {}; }

  // Orders `count` more transfers between random accounts.
  void order(int count);
  // Goes on ordering until some that were ordered after this call have been posted.
  void await_progress();

  // Both wait until all has been processed, and fail the test unless the output is exact.
  void audit_postings();
  void audit_tables();

 private:
  using Table = std::map<std::string, std::string>;

  void send(const std::string& topic, const std::string& key, const std::string& value);
  void read();

  Send elsewhere_;
  Producer producer_;
  Consumer consumer_;
  std::minstd_rand random_;

  // What the orders add up to.
  std::int64_t order_count_ = 0;
  std::map<std::string, std::int64_t> balances_;
  std::map<std::string, std::int64_t> payment_counts_;

  std::int64_t posting_count_ = 0;
  std::map<std::string, std::int64_t> posted_;
  // By topic: each key's last value.
  std::map<std::string, Table> tables_;
};

}  // namespace baton::test::interop
