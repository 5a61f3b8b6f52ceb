// A user's program: it sends a record through a throw-away broker and prints what it reads back.

#include <baton/baton.h>
#include <baton/testing.h>

#include <cstdio>
#include <string>

int main() {
  const baton::testing::Broker broker;
  const std::string servers = "bootstrap.servers=" + broker.address() + "\n";

  baton::Producer producer(
      baton::parse_properties<baton::ProducerOptions>(servers + "compression.type=zstd"));
  producer.send({.topic = "orders", .key = "user-7", .value = "paid"}).get();

  baton::Consumer consumer(baton::parse_properties<baton::ConsumerOptions>(servers + "group.id=billing"));
  consumer.subscribe({"orders"});
  std::string received;
  while (received.empty()) {
    for (const baton::Record& record : consumer.poll(std::chrono::seconds(1))) received += record.value();
  }
  consumer.close();
  std::printf("received %s\n", received.c_str());
}
