// Routing: a shop publishes all of its events to one topic, and each service is sent only those it wants.

#include <baton/baton.h>

#include <string>

#include "example.h"

using std::chrono_literals::operator""ms;

namespace {

void publish(const std::string& broker) {
  baton::Producer producer({.brokers = {broker}});
  for (const char* action : {"favourite", "order", "pay"}) {
    for (const char* customer : {"ann", "bob", "eve"}) {
      producer.send({.topic = "shop", .key = customer, .value = action, .headers = {{"type", action}}});
    }
  }
  producer.close();
}

void create_unless_there(baton::Admin& admin, const std::string& name,
                         const baton::ViewDefinition& view) try {
  admin.create_view(name, view);
} catch (const baton::Error& error) {
  if (error.code() != baton::ErrorCode::kTopicAlreadyExists) throw;
}

// To a consumer, a view is a topic like any other.
void serve(const std::string& broker, const std::string& service, int count) {
  baton::Consumer consumer({.brokers = {broker}, .group = service});
  consumer.subscribe({"shop-for-" + service});
  while (count > 0) {
    for (const baton::Record& event : consumer.poll(100ms)) {
      example::print(service + ": " + example::describe(event));
      --count;
    }
  }
  consumer.close();
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker] = example::arguments(argc, argv, "BROKER");
  publish(broker);
  baton::Admin admin({.brokers = {broker}});
  create_unless_there(admin, "shop-for-recommendations",
                      {.source = "shop", .match = {"header.type=favourite", "header.type=order"}});
  create_unless_there(admin, "shop-for-billing",
                      {.source = "shop", .match = {"header.type=order", "header.type=pay"}});
  serve(broker, "recommendations", 6);
  serve(broker, "billing", 6);
} catch (const std::exception& error) {
  return example::report(error);
}
