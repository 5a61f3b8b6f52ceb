#pragma once

#include <baton/baton.h>

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace baton::test::interop {

// The topics of drivers/applications/Bank.java and of the SDK's example `transfers`. It writes their input,
// and audits their output as a reader of committed records sees it.
class Bank {
 public:
  explicit Bank(const std::vector<std::string>& brokers);

  // Orders `count` more transfers between random accounts.
  void order(int count);
  // Goes on ordering until some that were ordered after this call have been posted.
  void await_progress();

  // Both wait until all has been processed, and fail the test unless the output is exact.
  void audit_postings();
  void audit_tables();

 private:
  using Table = std::map<std::string, std::string>;

  void read();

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
