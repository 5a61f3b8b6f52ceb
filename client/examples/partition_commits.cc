// Commits each partition as soon as its share of a poll is done, so a crash repeats one partition's share
// instead of the whole poll.

#include <baton/consumer.h>

#include "example.h"

using std::chrono_literals::operator""ms;

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::Consumer consumer({.brokers = {broker}, .group = "shipping", .enable_auto_commit = false});
  consumer.subscribe({"orders"});

  while (example::running()) {
    const baton::Records records = consumer.poll(100ms);
    for (const baton::TopicPartition& partition : records.partitions()) {
      const auto orders = records.records(partition);
      for (const baton::Record& order : orders) example::print(example::describe(order));
      // A commit is the next offset to read, and can carry a note.
      consumer.commit_sync({{partition, {.offset = orders.back().offset() + 1, .metadata = "shipped"}}});
    }
  }
  consumer.close();
} catch (const std::exception& error) {
  return example::report(error);
}
