// The sending half of a work queue: a web server notes each click and moves on, and click_worker does the
// slow part. Reads lines such as "ann /pricing" from standard input.

#include <baton/producer.h>

#include <iostream>
#include <string>

#include "example.h"

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::Producer producer({.brokers = {broker}, .compression = baton::Compression::kLz4});

  std::string visitor;
  std::string page;
  while (std::cin >> visitor >> page) {
    // Only queues the click. The key keeps each visitor's clicks in one partition, and so in order.
    producer.send({.topic = "clicks", .key = visitor, .value = page});
  }
  // Waits for the broker, and throws if any click was not stored.
  producer.close();
} catch (const std::exception& error) {
  return example::report(error);
}
