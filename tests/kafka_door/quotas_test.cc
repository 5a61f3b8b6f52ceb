#include <baton/admin.h>
#include <baton/producer.h>
#include <baton/queue_consumer.h>

#include "broker/access/throttles.h"
#include "tests/kafka_door/orders_node.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"
#include "tests/support/kafka/all_requests.h"
#include "tests/support/web.h"

namespace baton::test::quotas {
namespace {

using broker::QuotaTable;
using broker::Throttles;
using broker::Usage;

TEST_CASE("the most particular quota applies as in Kafka") {
  const std::vector<QuotaEntity> order{{"ann", "app"}, {"ann", "*"}, {"ann", {}}, {"*", "app"},
                                       {"*", "*"},     {"*", {}},    {{}, "app"}, {{}, "*"}};
  QuotaTable table;
  for (std::size_t rank = order.size(); rank > 0; --rank) {
    table[order[rank - 1]].limits[kProducerByteRate] = static_cast<double>(rank);
    CHECK(Throttles::find(table, "ann", "app", Usage::kBytesIn).value().first == static_cast<double>(rank));
    CHECK_FALSE(Throttles::find(table, "ann", "app", Usage::kBytesOut));
  }
}

TEST_CASE("a client that waits when told gets its quota and one second's worth more") {
  QuotaTable table;
  table[{.client_id = "*"}].limits[kProducerByteRate] = 1000;
  Throttles throttles;
  const Instant began = Instant() + std::chrono::hours(1);
  Instant now = began;
  for (int count = 0; count < 44; ++count)
    now = std::max(now, throttles.charge(table, "ann", "app", Usage::kBytesIn, 250, now));
  CHECK(std::chrono::round<Millis>(now - began) == Millis(10'000));
  CHECK(throttles.charge(table, "ann", "other", Usage::kBytesIn, 250, now) < now);
}

TEST_CASE_METHOD(OrdersNode, "a Kafka client is told how long it is throttled") {
  Admin admin({.brokers = {broker.address()}});
  const std::string batch = batch_of(std::string(100'000, 'x'), wall_now());
  CHECK(client.call(producing(0, batch)).throttle_time_ms == 0);
  const std::string limit = GENERATE(kProducerByteRate, kConsumerByteRate);
  admin.alter_quota({{.client_id = "*"}, {{limit, 1000}}});
  const std::int32_t wait = limit == kProducerByteRate
                                ? client.call(producing(0, batch)).throttle_time_ms
                                : client.call(fetching(*this, {at(0, 0)})).throttle_time_ms;
  CHECK((wait > 98'000 && wait < 101'000));
}

TEST_CASE_METHOD(OrdersNode, "a new connection waits for what its client owes until the quota is lifted") {
  Admin admin({.brokers = {broker.address()}});
  admin.alter_quota({{.client_id = "*"}, {{kProducerByteRate, 1}}});
  append(0, std::string(100'000, 'x'));
  RawClient another = connect();
  another.send(producing(0, batch_of("late", wall_now())));
  connect().call(kafka::MetadataRequest{});
  CHECK(end_of(0) == 1);
  admin.alter_quota({.entity = {.client_id = "*"}, .remove = {kProducerByteRate}});
  CHECK(eventually([&] { return end_of(0) == 2; }));
}

TEST_CASE_METHOD(OrdersNode, "a gRPC client is throttled by its id while others carry on") {
  Admin({.brokers = {broker.address()}})
      .alter_quota({{.client_id = "greedy"}, {{kProducerByteRate, 50'000}}});
  for (const char* id : {"greedy", "modest"}) {
    Producer producer({.brokers = {broker.address()}, .client_id = id});
    for (int count = 0; count < 2; ++count)
      producer.send({.topic = "orders", .value = std::string(80'000, 'x')}).get();
  }
  const std::string metrics = http_get("http://" + broker.http_address() + "/metrics").body;
  CHECK(contains(metrics, R"(client_id="greedy")"));
  CHECK_FALSE(contains(metrics, R"(client_id="modest")"));
}

TEST_CASE_METHOD(OrdersNode, "the jobs that a worker takes count against its quota") {
  append(0, std::string(100'000, 'x'));
  Admin({.brokers = {broker.address()}})
      .alter_quota({{.client_id = "packer"}, {{kConsumerByteRate, 50'000}}});
  QueueConsumer worker({.brokers = {broker.address()}, .queue = "packing", .client_id = "packer"},
                       {"orders"});
  REQUIRE(eventually([&] { return !worker.poll(Millis(50)).empty(); }));
  CHECK(contains(http_get("http://" + broker.http_address() + "/metrics").body, R"(client_id="packer")"));
}

}  // namespace
}  // namespace baton::test::quotas
