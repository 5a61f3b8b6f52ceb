// What consumers, views, lag, look-ups, metrics and the console make of transactions.
#include "tests/support/web.h"
#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

// Offsets 0 to 4: k1, its commit, k2, its abort, and k3 in a transaction that is open.
struct Books : Ledger {
  Books() {
    TimestampMs time = first_time;
    for (const std::string_view value : {"k1", "k2", "k3"}) {
      teller.begin_transaction();
      teller.send({.topic = "orders", .key = "k", .value = value, .partition = 0, .timestamp = time++}).get();
      if (value == "k1") teller.commit_transaction();
      if (value == "k2") teller.abort_transaction();
    }
  }

  Consumer reader(IsolationLevel isolation) const {
    return Consumer({.brokers = {broker.address()}, .isolation_level = isolation});
  }

  Values uncommitted(const TopicPartition& where) const {
    Consumer consumer = reader(IsolationLevel::kReadUncommitted);
    consumer.assign({where});
    Values values;
    for (const Record& record : sdk::read_to_end(consumer, where)) values.emplace_back(record.value());
    return values;
  }

  std::string get(const std::string& path) const {
    return http_get("http://" + broker.http_address() + path).body;
  }

  const TimestampMs first_time = wall_now() - 1000;
  Producer teller = producer();
};

TEST_CASE_METHOD(Books, "A consumer reads only committed records unless it asks for all") {
  CHECK(committed() == Values{"k1"});
  CHECK(uncommitted(kFirst) == Values{"k1", "k2", "k3"});
  CHECK(reader(IsolationLevel::kReadCommitted).end_offsets({kFirst}).at(kFirst) == 4);
  CHECK(reader(IsolationLevel::kReadUncommitted).end_offsets({kFirst}).at(kFirst) == 5);
}

TEST_CASE_METHOD(Books, "A consumer that waits at an open transaction gets its records at the commit") {
  Consumer consumer({.brokers = {broker.address()}, .fetch_max_wait = 2 * kPatience});
  consumer.assign({kFirst});
  consumer.seek_to_end();
  CHECK(consumer.position(kFirst) == 4);
  CHECK(consumer.poll(Millis(100)).empty());
  teller.commit_transaction();
  const Records records = consumer.poll(kPatience);
  REQUIRE(records.size() == 1);
  CHECK(records[0].value() == "k3");
}

TEST_CASE_METHOD(Books, "A look-up by time passes over aborted records and stops at open ones") {
  const auto found = [&](IsolationLevel isolation) {
    return admin.list_offsets({{kFirst, OffsetSpec::for_timestamp(first_time + 1)}}, isolation)
        .at(kFirst)
        .offset;
  };
  CHECK(found(IsolationLevel::kReadUncommitted) == 2);
  CHECK(found(IsolationLevel::kReadCommitted) == baton::kNoOffset);
  CHECK(admin.list_offsets({{kFirst, OffsetSpec::max_timestamp()}}).at(kFirst).offset == 0);
  teller.commit_transaction();
  CHECK(found(IsolationLevel::kReadCommitted) == 4);
}

TEST_CASE_METHOD(Books, "A view shows only committed records on either door") {
  admin.create_view("kept", {.source = "orders", .match = {"key=k"}});
  CHECK(committed({"kept", 0}) == Values{"k1"});
  CHECK(read_committed(broker, 0, 0, "kept") == Values{"k1"});
  CHECK(uncommitted({"kept", 0}) == Values{"k1", "k2", "k3"});
  CHECK(admin.count_records({{{"kept", 0}, 0}}).at({"kept", 0}).records == 1);
  teller.commit_transaction();
  CHECK(committed({"kept", 0}) == Values{"k1", "k3"});
  CHECK(read_committed(broker, 0, 0, "kept") == Values{"k1", "k3"});
  CHECK(admin.count_records({{{"kept", 0}, 0}}).at({"kept", 0}).records == 2);
}

TEST_CASE_METHOD(Books, "A group that has read everything has no lag") {
  teller.abort_transaction();
  admin.alter_consumer_group_offsets("billing", {{kFirst, {1}}});
  const PartitionLag lag = admin.consumer_group_lag("billing").at(0);
  CHECK(lag.count.value().records == 0);
  CHECK(lag.delay == Millis(0));
  CHECK_FALSE(lag.held_up_by);
  CHECK(admin.count_records({{kFirst, 0}}).at(kFirst).records == 1);
}

TEST_CASE_METHOD(Books, "The transaction that holds a group up is named with its age") {
  admin.alter_consumer_group_offsets("billing", {{kFirst, {1}}});
  const OpenTransaction open = admin.consumer_group_lag("billing").at(0).held_up_by.value();
  CHECK(open.transactional_id == "teller");
  CHECK(open.producer_id == admin.describe_transaction("teller").producer_id);
  CHECK(open.start_time >= first_time);

  CHECK_THAT(baton({"group", "describe", "billing"}).out,
             Catch::Matchers::Matches(
                 R"([^]*The open transaction of teller, begun [\d.]+s ago, holds up orders/0\.[^]*)"));
  CHECK(baton_json({"group", "describe", "billing"})["partitions"][0]["held_up_by"]["transactional_id"] ==
        "teller");
  const auto page = nlohmann::json::parse(get("/console/data/group?id=billing"));
  CHECK(page["lag"]["partitions"][0]["heldUpBy"]["transactionalId"] == "teller");

  const std::string metric = R"(baton_oldest_open_transaction_seconds{topic="orders"})";
  CHECK(contains(get("/metrics"), metric));
  teller.commit_transaction();
  CHECK(eventually([&] { return !contains(get("/metrics"), metric); }));
}

TEST_CASE_METHOD(Books, "The HTTP API shows only committed records") {
  const auto page = nlohmann::json::parse(get("/v1/topics/orders/records?partition=0"));
  CHECK(page["records"].size() == 1);
  CHECK(page["next_offset"] == 4);
  CHECK(page["end_offset"] == 4);
}

}  // namespace
}  // namespace baton::test::transacting
