#include "tests/interop/bank.h"

#include <fmt/core.h>

#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test::interop {
namespace {

constexpr int kAccounts = 20;

std::string owner_of(const std::string& account) { return "owner-of-" + account; }

}  // namespace

Bank::Bank(const std::vector<std::string>& brokers, Send elsewhere)
    : elsewhere_(std::move(elsewhere)), producer_({.brokers = brokers}), consumer_({.brokers = brokers}) {
  if (!elsewhere_) {
    Admin admin({.brokers = brokers});
    for (const char* topic : kInput) admin.create_topic({.name = topic, .partitions = kPartitions});
    for (const char* topic : kOutput) admin.create_topic({.name = topic, .partitions = kPartitions});
  }
  std::vector<TopicPartition> output;
  for (const char* topic : kOutput) {
    for (PartitionIndex index = 0; index < kPartitions; ++index) output.push_back({topic, index});
  }
  consumer_.assign(output);
  for (int number = 0; number < kAccounts; ++number)
    send("owners", std::to_string(number), owner_of(std::to_string(number)));
}

void Bank::send(const std::string& topic, const std::string& key, const std::string& value) {
  if (elsewhere_) return elsewhere_(topic, key, value);
  producer_.send({.topic = topic, .key = key, .value = value});
}

void Bank::order(int count) {
  for (; count > 0; --count, ++order_count_) {
    const std::string payer = std::to_string(random_() % kAccounts);
    const std::string payee = std::to_string(random_() % kAccounts);
    const auto cents = static_cast<std::int64_t>(1 + (random_() % 10'000));
    send("transfers", payer, fmt::format("{} {}", payee, cents));
    balances_[payer] -= cents;
    balances_[payee] += cents;
    ++payment_counts_[payer];
  }
}

void Bank::await_progress() {
  const std::int64_t earlier_postings = 2 * order_count_;
  REQUIRE(eventually([&] {
    order(5);
    read();
    return posting_count_ > earlier_postings;
  }));
}

void Bank::read() {
  for (const Record& record : consumer_.poll(Millis(20))) {
    const std::string account(record.key());
    if (record.topic() == "postings") {
      ++posting_count_;
      posted_[account] += std::stoll(std::string(record.value()));
    } else {
      tables_[record.topic()][account] = record.value();
    }
  }
}

void Bank::audit_postings() {
  producer_.flush();
  std::ignore = eventually([&] {
    read();
    return posting_count_ >= 2 * order_count_;
  });
  CHECK(posting_count_ == 2 * order_count_);
  CHECK(posted_ == balances_);
}

void Bank::audit_tables() {
  std::map<std::string, Table> expected;
  for (const auto& [account, cents] : balances_) expected["balances"][account] = std::to_string(cents);
  for (const auto& [account, count] : payment_counts_)
    expected["statements"][account] = fmt::format("{} {}", owner_of(account), count);
  std::ignore = eventually([&] {
    read();
    return tables_ == expected;
  });
  CHECK(tables_ == expected);
  CHECK(posting_count_ == 2 * order_count_);
}

}  // namespace baton::test::interop
