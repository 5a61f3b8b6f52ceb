// Enters each payment in a SQLite ledger exactly once, wherever the program is killed. One transaction
// stores both the entries and the offset after them, and reading resumes from that offset.

#include <baton/consumer.h>

#include <vector>

#include "database.h"
#include "example.h"

using std::chrono_literals::operator""ms;

namespace {

baton::Offset next_offset(example::Database& database, baton::PartitionIndex partition) {
  const auto stored = database.run("SELECT next_offset FROM progress WHERE part = ?", partition);
  return stored.empty() ? 0 : stored.front();
}

void enter(example::Database& database, const baton::Records& payments) {
  database.run("BEGIN IMMEDIATE");
  for (const baton::Record& payment : payments) {
    // A process that stalled and lost the partition may have entered more since the seek below.
    if (payment.offset() < next_offset(database, payment.partition())) continue;
    database.run("INSERT INTO ledger VALUES (?, ?)", payment.key(), payment.value());
    database.run("REPLACE INTO progress VALUES (?, ?)", payment.partition(), payment.offset() + 1);
    // Output is no part of the transaction, so a crash can repeat it.
    example::print(example::describe(payment));
  }
  database.run("COMMIT");
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker, path] = example::arguments(argc, argv, "BROKER", "DATABASE");
  example::Database database(path);
  database.run("CREATE TABLE IF NOT EXISTS ledger (account TEXT, cents INTEGER)");
  database.run("CREATE TABLE IF NOT EXISTS progress (part INTEGER PRIMARY KEY, next_offset INTEGER)");

  // The group's own commits only show its lag to `baton group describe`: the seek overrides them.
  baton::Consumer consumer({.brokers = {broker}, .group = "ledger", .max_poll_records = 100});
  const auto resume = [&](const std::vector<baton::TopicPartition>& assigned) {
    for (const auto& where : assigned) consumer.seek(where, next_offset(database, where.partition));
  };
  consumer.subscribe({"payments"}, {.on_partitions_assigned = resume});

  while (example::running()) {
    const baton::Records payments = consumer.poll(100ms);
    if (!payments.empty()) enter(database, payments);
  }
  consumer.close();
} catch (const std::exception& error) {
  return example::report(error);
}
