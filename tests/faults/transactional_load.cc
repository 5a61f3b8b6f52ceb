#include "tests/faults/transactional_load.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/faults/client_thread.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

const std::vector<TopicPartition> kLedger = {{"ledger", 0}, {"ledger", 1}, {"ledger", 2}};
constexpr std::array kTellers{"teller-1", "teller-2"};
// Shorter than many faults.
constexpr Millis kTellerTimeout{4000};

std::string entry_of(std::string_view id, Offset number, PartitionIndex partition) {
  return fmt::format("{}:{}:{}", id, number, partition);
}

}  // namespace

TransactionalLoad::TransactionalLoad(std::vector<std::string> brokers, IsolationLevel isolation)
    : brokers_(std::move(brokers)), admin_({.brokers = brokers_}) {
  admin_.create_topic({.name = "ledger", .partitions = 3, .configs = {{"segment.bytes", "4096"}}});
  for (const char* id : kTellers)
    threads_.push_back(
        client_thread([this, id](const std::stop_token& stop) { produce(stop, id); }, mutex_, errors_));
  threads_.push_back(client_thread(
      [this, isolation](const std::stop_token& stop) { consume(stop, isolation); }, mutex_, errors_));
}

void TransactionalLoad::produce(const std::stop_token& stop, const std::string& id) {
  std::optional<Producer> producer;
  bool is_usable = false;
  for (Offset number = 1; !stop.stop_requested(); ++number) {
    try {
      if (!is_usable) {
        Producer successor({.brokers = brokers_,
                            .max_block = kPatience,
                            .log = say_nothing,
                            .transactional_id = id,
                            .transaction_timeout = kTellerTimeout});
        successor.init_transactions();
        producer = std::move(successor);
      }
      is_usable = transact(*producer, id, number);
    } catch (const Error& error) {
      // A first try of init_transactions() can reach a paused node, and take effect when that wakes.
      if (error.code() != ErrorCode::kProducerFenced) throw;
      is_usable = false;
    }
    std::this_thread::sleep_for(Millis(30));
  }
}

bool TransactionalLoad::transact(Producer& producer, const std::string& id, Offset number) {
  using enum AttemptedTransaction::Outcome;
  AttemptedTransaction attempt;
  for (const TopicPartition& where : kLedger)
    attempt.records.push_back(entry_of(id, number, where.partition));
  std::unique_lock lock(mutex_);
  const std::size_t index = history_.attempts.size();
  history_.attempts.push_back(attempt);
  lock.unlock();
  const auto note = [&](AttemptedTransaction::Outcome outcome) {
    const std::scoped_lock relock(mutex_);
    history_.attempts[index].outcome = outcome;
  };

  producer.begin_transaction();
  try {
    for (const auto& [topic, partition] : kLedger)
      producer.send({.topic = topic, .value = attempt.records[partition], .partition = partition});
    producer.send_offsets_to_transaction({{kLedger.front(), {number}}}, {.group = id});
    if (number % 5 == 0) producer.flush();
    if (number % 25 == 0) return false;
    if (number % 5 != 0 && number % 7 != 0) {
      note(kUnknown);
      producer.commit_transaction();
      note(kCommitted);
      return true;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTransactionAbortable) throw;
    note(kAborted);
  }
  producer.abort_transaction();
  return true;
}

void TransactionalLoad::consume(const std::stop_token& stop, IsolationLevel isolation) {
  Consumer consumer({.brokers = brokers_, .log = say_nothing, .isolation_level = isolation});
  consumer.assign(kLedger);
  while (!stop.stop_requested()) {
    for (const Record& record : consumer.poll(Millis(100))) {
      const std::scoped_lock lock(mutex_);
      history_.delivered.emplace(record.value());
    }
  }
}

std::size_t TransactionalLoad::count(AttemptedTransaction::Outcome outcome) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<std::size_t>(
      std::ranges::count(history_.attempts, outcome, &AttemptedTransaction::outcome));
}

std::vector<std::string> TransactionalLoad::conclude() {
  threads_.clear();
  REQUIRE(eventually([&] {
    return std::ranges::none_of(admin_.list_transactions(), is_unfinished, &TransactionDescription::state);
  }));
  read_stored();
  std::vector<std::string> violations = find_violations(history_);
  std::ranges::copy(errors_, std::back_inserter(violations));
  for (const char* id : kTellers) {
    auto last = static_cast<Offset>(history_.attempts.size() + history_.stored.size());
    while (last > 0 && !history_.stored.contains(entry_of(id, last, 0))) --last;
    const auto commits = admin_.list_consumer_group_offsets(id);
    const Offset committed = commits.empty() ? 0 : commits.at(kLedger.front()).offset;
    if (committed != last)
      violations.push_back(fmt::format("torn offset: {} has {}, not {}", id, committed, last));
  }
  return violations;
}

// No partition may be left with a transaction that no coordinator knows of.
void TransactionalLoad::read_stored() {
  Consumer consumer({.brokers = brokers_});
  consumer.assign(kLedger);
  const auto ends = Consumer({.brokers = brokers_, .isolation_level = IsolationLevel::kReadUncommitted})
                        .end_offsets(kLedger);
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(Millis(100))) history_.stored.emplace(record.value());
    return std::ranges::all_of(ends,
                               [&](const auto& end) { return consumer.position(end.first) >= end.second; });
  }));
}

}  // namespace baton::test
