// A broadcast: a shop publishes each event once, and every group reads all of them at its own pace.

#include <baton/baton.h>

#include <string>

#include "example.h"

using std::chrono_literals::operator""ms;

namespace {

// Returns how many events it published.
int publish(const std::string& broker) {
  baton::Producer producer({.brokers = {broker}});
  int count = 0;
  for (const char* action : {"favourite", "order", "pay"}) {
    for (const char* customer : {"ann", "bob", "eve"}) {
      // With the customer as the key, nobody is seen to pay before ordering.
      producer.send({.topic = "shop-events", .key = customer, .value = action});
      ++count;
    }
  }
  producer.close();
  return count;
}

void serve(const std::string& broker, const std::string& group, int count) {
  baton::Consumer consumer({.brokers = {broker}, .group = group});
  consumer.subscribe({"shop-events"});
  while (count > 0) {
    for (const baton::Record& event : consumer.poll(100ms)) {
      example::print(group + ": " + example::describe(event));
      --count;
    }
  }
  consumer.close();
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  const int count = publish(broker);
  // Reading removes nothing, so the second group finds all that the first did.
  serve(broker, "recommendations", count);
  serve(broker, "analytics", count);
} catch (const std::exception& error) {
  return example::report(error);
}
