// The working half of a work queue. Start several: they are one group, so each click from click_tracker
// goes to one of them. Stop one, and the others carry on where it left off.

#include <baton/consumer.h>

#include "example.h"

using std::chrono_literals::operator""ms;

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::Consumer consumer({.brokers = {broker}, .group = "click-workers"});
  consumer.subscribe({"clicks"});

  while (example::running()) {
    // Polling again declares the last clicks finished, and only finished ones are committed.
    for (const baton::Record& click : consumer.poll(100ms)) example::print(example::describe(click));
  }
  // Commits, and hands the partitions over.
  consumer.close();
} catch (const std::exception& error) {
  return example::report(error);
}
