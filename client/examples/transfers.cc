// Turns each transfer into a debit and a credit, exactly once, wherever the program is killed. A transfer has
// its payer as the key, and a value such as "bob 500": the payee and the cents.

#include <baton/processor.h>

#include <string>
#include <string_view>

#include "example.h"

namespace {

// Both postings are committed or neither, although they go to different partitions.
void post(const baton::Record& transfer, baton::Output& out) {
  const std::string_view order = transfer.value();
  const std::string_view payee = order.substr(0, order.find(' '));
  const std::string cents(order.substr(payee.size() + 1));
  out.send({.topic = "postings", .key = transfer.key(), .value = "-" + cents});
  out.send({.topic = "postings", .key = payee, .value = cents});
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  baton::Processor processor({.consumer = {.brokers = {broker}, .group = "bank"}}, {"transfers"}, post);

  const example::StopOnSignal stopper(processor);
  processor.wait();
} catch (const std::exception& error) {
  return example::report(error);
}
