// Commits without waiting while all is well, since the next commit makes up for one that fails. When
// partitions are about to go there is no next one, so that commit waits.

#include <baton/consumer.h>

#include "example.h"

using std::chrono_literals::operator""ms;

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::Consumer consumer({.brokers = {broker}, .group = "invoicing", .enable_auto_commit = false});
  consumer.subscribe({"orders"}, {.on_partitions_revoked = [&](const auto& partitions) {
                       consumer.commit_sync();
                       example::print("handed over " + std::to_string(partitions.size()) + " partitions");
                     }});

  while (example::running()) {
    const baton::Records orders = consumer.poll(100ms);
    if (orders.empty()) continue;
    for (const baton::Record& order : orders) example::print(example::describe(order));
    consumer.commit_async([](const baton::Offsets&, const baton::Error* error) {
      if (error != nullptr) example::report(*error);
    });
  }
  // Revokes every partition, so the listener makes the last commit too.
  consumer.close();
} catch (const std::exception& error) {
  return example::report(error);
}
