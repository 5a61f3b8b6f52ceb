// A slow handler on 64 workers, however few the partitions. Each recipient's mails stay in order. A mail that
// keeps failing holds up only its recipient, and then goes to a dead-letter topic.

#include <baton/parallel_consumer.h>

#include <stdexcept>
#include <thread>

#include "example.h"

using std::chrono_literals::operator""ms;

namespace {

void deliver(const baton::Record& mail) {
  if (mail.value().empty()) throw std::invalid_argument("the mail has no text");
  std::this_thread::sleep_for(5ms);  // The mail server takes its time.
  example::print(example::describe(mail));
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::ParallelConsumer consumer({.consumer = {.brokers = {broker}, .group = "mailer"},
                                    .workers = 64,
                                    .ordering = baton::Ordering::kKey,
                                    .max_attempts = 3,
                                    .dead_letter_topic = "undeliverable"},
                                   {"mails"}, deliver);

  // Each commit holds the lowest unfinished offset, and notes the finished ones beyond it.
  const example::StopOnSignal stopper(consumer);
  consumer.wait();
} catch (const std::exception& error) {
  return example::report(error);
}
