#include <atomic>
#include <stdexcept>

#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

const TopicPartition kInvoices{"invoices", 0};

struct Office : Ledger {
  Office() {
    admin.create_topic({.name = "invoices", .partitions = 1, .configs = {{"max.message.bytes", "10000"}}});
  }

  ProcessorOptions options() {
    return {.consumer = {.brokers = {broker.address()}, .group = "billing", .log = log.hook()},
            .producer = {.transactional_id = "teller"}};
  }

  // Numbers go on from the last call.
  void take_orders(int count) {
    Producer producer({.brokers = {broker.address()}});
    for (; count > 0; --count, ++taken)
      producer.send({.topic = "orders", .value = std::to_string(taken), .partition = taken % 2});
  }

  // Waits until each order has an invoice, and checks that none has two.
  void expect_all_billed() {
    REQUIRE(eventually([&] { return std::ssize(committed(kInvoices)) >= taken; }));
    CHECK_THAT(committed(kInvoices), Catch::Matchers::UnorderedEquals(sdk::counting_to(taken)));
  }

  sdk::CapturedLog log;
  int taken = 0;
};

void bill(const Record& order, Output& out) { out.send({.topic = "invoices", .value = order.value()}); }

TEST_CASE_METHOD(Office, "Processors that come and go bill each order once and abort nothing") {
  ProcessorOptions anonymous = options();
  anonymous.producer = {};
  Processor first(anonymous, {"orders"}, bill);
  for (int turn = 0; turn < 3; ++turn) {
    take_orders(200);
    Processor second(anonymous, {"orders"}, bill);
    REQUIRE(eventually([&] {
      take_orders(10);
      const auto members = admin.list_consumer_groups().empty()
                               ? std::vector<MemberDescription>()
                               : admin.describe_consumer_group("billing").members;
      return members.size() == 2 && members[0].assignment.size() == 1 && members[1].assignment.size() == 1;
    }));
    take_orders(200);
    second.close();
  }
  expect_all_billed();
  first.close();
  CHECK_FALSE(log.has("will be read again"));
  for (const PartitionLag& lag : admin.consumer_group_lag("billing")) CHECK(lag.count.value().records == 0);
}

TEST_CASE_METHOD(Office, "A handler that throws stops its processor and its output is dropped") {
  take_orders(10);
  Processor failing(options(), {"orders"}, [](const Record& order, Output& out) {
    bill(order, out);
    if (order.value() == "6") throw std::logic_error("a bad order");
  });
  CHECK_THROWS_WITH(failing.wait(), "a bad order");
  CHECK_FALSE(is_unfinished(admin.describe_transaction("teller").state));
  CHECK(admin.describe_consumer_group("billing").members.empty());
  const Processor successor(options(), {"orders"}, bill);
  expect_all_billed();
}

TEST_CASE_METHOD(Office, "A timeout of a handler's own stops its processor") {
  take_orders(1);
  Processor failing(options(), {"orders"},
                    [](const Record&, Output&) { throw Error(kTimedOut, "the price list does not answer"); });
  CHECK_THROWS_WITH(failing.wait(), "the price list does not answer");
}

TEST_CASE_METHOD(Office, "A processor reads again what was in a transaction that was aborted") {
  take_orders(10);
  std::atomic<bool> was_aborted = false;
  Processor processor(options(), {"orders"}, [&](const Record& order, Output& out) {
    bill(order, out);
    if (order.value() != "4" || was_aborted.exchange(true)) return;
    std::ignore =
        eventually([&] { return error_from([&] { admin.abort_transaction("teller"); }).code() == kNone; });
  });
  expect_all_billed();
  processor.close();
  CHECK(log.has("will be read again"));
}

TEST_CASE_METHOD(Office, "A processor that has been evicted commits nothing and joins again") {
  take_orders(10);
  std::atomic<bool> was_evicted = false;
  Processor processor(options(), {"orders"}, [&](const Record& order, Output& out) {
    bill(order, out);
    if (was_evicted.exchange(true)) return;
    admin.remove_members_from_consumer_group(
        "billing", {{admin.describe_consumer_group("billing").members.at(0).member_id}});
  });
  expect_all_billed();
  processor.close();
  CHECK(log.has("will be read again"));
}

TEST_CASE_METHOD(Office,
                 "A processor that starts at the end skips nothing that came before its first commit") {
  ProcessorOptions from_now = options();
  from_now.consumer.auto_offset_reset = OffsetReset::kLatest;
  Processor failing(from_now, {"orders"}, [](const Record&, Output&) { throw std::logic_error("a crash"); });
  REQUIRE(eventually([&] { return admin.list_consumer_group_offsets("billing").size() == 2; }));
  take_orders(10);
  CHECK_THROWS_WITH(failing.wait(), "a crash");
  const Processor successor(from_now, {"orders"}, bill);
  expect_all_billed();
}

TEST_CASE_METHOD(Office, "A processor stops if a retry cannot help") {
  take_orders(1);
  SECTION("its output is refused") {
    Processor processor(options(), {"orders"}, [](const Record& /*order*/, Output& out) {
      out.send({.topic = "invoices", .value = std::string(20'000, 'x')});
    });
    refusal(kMessageTooLarge, [&] { processor.wait(); });
  }
  SECTION("its handler always outlasts the timeout") {
    ProcessorOptions hurried = options();
    hurried.set("producer.transaction.timeout.ms", "200");
    Processor processor(hurried, {"orders"}, [&](const Record& order, Output& out) {
      const std::int32_t epoch = admin.describe_transaction("teller").producer_epoch;
      bill(order, out);
      std::ignore = eventually([&] { return admin.describe_transaction("teller").producer_epoch > epoch; });
    });
    CHECK(contains(refusal(kInvalidTransactionTimeout, [&] { processor.wait(); }),
                   "raise transaction.timeout.ms"));
  }
  SECTION("another producer takes its id") {
    Processor processor(options(), {"orders"}, [&](const Record& order, Output& out) {
      producer("teller");
      bill(order, out);
    });
    refusal(kProducerFenced, [&] { processor.wait(); });
  }
  CHECK(committed(kInvoices).empty());
  CHECK(offset() == baton::kNoOffset);
}

TEST_CASE("A processor's options are checked before it starts") {
  const auto cause = [](const ProcessorOptions& options) {
    return refusal(kInvalidConfig, [&] { Processor(options, {"orders"}, bill); });
  };
  CHECK(contains(cause({}), "needs a group.id"));
  CHECK(contains(cause({.consumer = {.group = "g", .enable_auto_commit = false}}), "commits by itself"));
  CHECK(
      contains(cause({.consumer = {.group = "g"}, .producer = {.brokers = {"elsewhere:1"}}}), "one cluster"));
  ProcessorOptions options;
  options.set("group.id", "g");
  options.set("commit.interval.ms", "10000");
  CHECK(contains(cause(options), "must be below transaction.timeout.ms (10000)"));
}

}  // namespace
}  // namespace baton::test::transacting
