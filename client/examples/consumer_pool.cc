// Several consumers in one process, each on a thread of its own. The group sees only members, so one process
// of four and two processes of two share the partitions in the same way.

#include <baton/consumer_pool.h>

#include <string>

#include "example.h"

int main(int argc, char** argv) try {
  const auto [broker, threads] = example::arguments(argc, argv, "BROKER", "THREADS");
  baton::ConsumerPool pool({.brokers = {broker}, .group = "packing"}, {{"orders", std::stoi(threads)}},
                           [](const baton::Record& order) { example::print(example::describe(order)); });

  // Once stopped, each consumer finishes its record, commits and leaves.
  const example::StopOnSignal stopper(pool);
  pool.wait();
} catch (const std::exception& error) {
  return example::report(error);
}
