// What the door asks of the kernel, as strace sees it.
#include "tests/kafka_door/orders_node.h"
#include "tests/support/skip.h"

namespace baton::test {
namespace {

// Records some of a broker's system calls from its construction until finish().
class Trace {
 public:
  Trace(BrokerProcess& broker, const std::string& calls)
      : strace_({"strace", "--follow-forks", "--trace", calls, "--attach",
                 std::to_string(broker.process().pid())}) {
    REQUIRE(strace_.wait_for_err(" attached"));
  }

  std::string finish() { return strace_.stop(SIGINT).err; }

 private:
  Process strace_;
};

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("Pipelined produces share their syncs") {
  SKIP_UNLESS_ROOT();
  constexpr int kProduces = 500;
  OrdersNode node;
  node.append(0, "first");
  const std::string batch = batch_of("x");
  std::string requests;
  for (int i = 0; i < kProduces; ++i) requests += node.client.frame(producing(0, batch));

  Trace trace(node.broker, "fsync,fdatasync");
  REQUIRE(node.client.send_bytes(requests));
  for (int i = 1; i <= kProduces; ++i) {
    REQUIRE(outcome_of(node.client.receive<kafka::ProduceRequest>()).base_offset == i);
  }
  const int syncs = occurrences(trace.finish(), "sync(");
  CHECK(syncs >= 1);
  // One after the other, each would need its own.
  CHECK(syncs < kProduces);
}

TEST_CASE("Fetched batches go out by sendfile") {
  SKIP_UNLESS_ROOT();
  OrdersNode node;
  const std::string value(500'000, 'x');
  node.append(0, value);

  Trace trace(node.broker, "sendfile");
  const auto fetched = node.client.call(fetching(node, {at(0, 0)}));
  CHECK(values_in(fetched.responses.at(0).partitions.at(0)) == Values{value});
  CHECK(contains(trace.finish(), fmt::format(", {}", batch_of(value).size())));
}

}  // namespace
}  // namespace baton::test
