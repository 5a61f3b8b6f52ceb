#include "broker/mirrors/quiet_check.h"
#include "tests/mirrors/sites.h"

namespace baton::test::sdk {
namespace {

using Strings = std::vector<std::string>;

TEST_CASE_METHOD(Sites, "a promoted topic takes new writes and no more from the source") {
  write(3);
  there.create_topic({.name = "later", .partitions = 1});
  start_mirror();
  await_copy(here, "orders", 3);
  await_copy(here, "later");
  Consumer reader({.brokers = {copy.address()}});
  reader.assign({kOrders});
  CHECK(read_to_end(reader, kOrders).size() == 3);

  CHECK(promote_all(here, {.topics = {"orders"}}).size() == 1);
  write(1, "orders", "too late");
  write(1, "later");
  await_copy(here, "later", 1);
  open_transaction(copy, "new").commit_transaction();
  CHECK(eventually([&] { return stored_values(copy, kOrders) == Strings{"0", "1", "2", "new"}; }));
  CHECK(read_to_end(reader, kOrders).size() == 1);

  promote_all(here);
  CHECK(eventually([&] { return here.describe_mirror(kMirror).is_paused; }));
  here.delete_mirror(kMirror);
  copy.stop();
  copy.start();
  CHECK(here.list_mirrors().empty());
  CHECK(Producer({.brokers = {copy.address()}}).send({.topic = "later"}).get().offset == 1);
}

TEST_CASE_METHOD(Sites, "a promotion is refused while the source is being written to") {
  // This keeps the promotion waiting, however slowly the writes come.
  there.create_topic({.name = "pending", .partitions = 1});
  Producer open = open_transaction(source, "held", "pending");
  start_mirror();
  await_copy(here, "orders");
  await_copy(here, "pending", 1);
  const auto topics = here.promote_mirror(kMirror, {}, [&](const auto& /*waiting*/) { write(1); });
  CHECK(topics.at(0).state == MirroredState::kCopying);
  CHECK(contains(topics.at(0).refusal, "still being written to"));
  open.commit_transaction();
  promote_all(here);
  CHECK(contents(copy) == contents(source));
}

TEST_CASE_METHOD(Sites, "a promotion of a whole mirror takes a topic that the mirror had not found yet") {
  copy.stop();
  copy.options().settings["mirror.sync.interval.ms"] = "3600000";
  copy.start();
  start_mirror();
  await_copy(here, "orders");
  there.create_topic({.name = "later", .partitions = 1});
  write(2, "later");
  CHECK(promote_all(here).size() == 2);
  CHECK(stored_values(copy, {"later", 0}) == Strings{"0", "1"});
}

TEST_CASE_METHOD(Sites, "a promotion of a whole mirror is refused if a topic stops while it waits") {
  Producer open = open_transaction(source, "paid");
  start_mirror();
  await_copy(here, "orders", 1);
  bool is_open = true;
  const auto topics = here.promote_mirror(kMirror, {}, [&](const auto& /*waiting*/) {
    if (!std::exchange(is_open, false)) return;
    there.create_topic({.name = "payments", .partitions = 1});
    await_copy(here, "payments");
    there.delete_topic("payments");
    there.create_topic({.name = "payments", .partitions = 1});
    await_problem("payments", MirroredState::kStopped);
    open.commit_transaction();
  });
  CHECK(topics.at(0).state == MirroredState::kCopying);
  CHECK(contains(topics.at(0).refusal, "topic payments has stopped"));
}

TEST_CASE_METHOD(Sites, "a promotion waits for the source's open transaction and its offsets") {
  Producer open = open_transaction(source, "paid");
  open.send_offsets_to_transaction({{kOrders, {.offset = 1}}}, {.group = "billing"});
  start_mirror();
  await_copy(here, "orders", 1);
  CHECK(stored_values(copy, kOrders).empty());
  CHECK(contains(here.promote_mirror(kMirror, {.timeout = Millis(1)}).at(0).refusal,
                 "a transaction is open in orders"));
  CHECK(committed_here("billing") == kNoOffset);

  bool is_open = true;
  const auto topics = here.promote_mirror(kMirror, {}, [&](const std::vector<MirroredTopic>& waiting) {
    if (contains(waiting.at(0).problem, "a transaction is open") && std::exchange(is_open, false))
      open.commit_transaction();
  });
  CHECK(topics.at(0).state == MirroredState::kPromoted);
  CHECK(topics.at(0).aborted.empty());
  CHECK(stored_values(copy, kOrders) == Strings{"paid"});
  CHECK(committed_here("billing") == 1);
}

TEST_CASE_METHOD(Sites, "a forced promotion aborts and lists the open transactions") {
  open_transaction(source, "paid").commit_transaction();
  Producer open = open_transaction(source, "undecided");
  write(1, "orders", "behind it");
  start_mirror();
  await_copy(here, "orders", 4);
  source.kill();
  open.close(Millis(0));
  CHECK(contains(here.promote_mirror(kMirror, {.timeout = Millis(1)}).at(0).refusal,
                 "cannot use the source's broker"));

  const std::vector<AbortedOnPromotion> aborted = promote_all(here, {.force = true}).at(0).aborted;
  REQUIRE(aborted.size() == 1);
  CHECK(aborted[0].first_offset == 2);
  open_transaction(copy, "new").commit_transaction();
  CHECK(eventually([&] { return stored_values(copy, kOrders) == Strings{"paid", "behind it", "new"}; }));
  CHECK(here.describe_mirror(kMirror).topics.at(0).aborted == aborted);
}

TEST_CASE("a source is quiet once its open transactions have ended and nothing has followed") {
  broker::QuietCheck check;
  const auto look = [&](std::int64_t stable, std::int64_t end, int second) {
    broker::QuietCheck::Sight sight;
    sight.ends[kOrders] = end;
    sight.last_stable[kOrders] = stable;
    const auto awaited = check.look(sight, Instant() + std::chrono::seconds(second));
    return awaited ? awaited->value_or("quiet") : awaited.error().message;
  };
  CHECK(contains(look(5, 8, 100), "is open"));
  CHECK(contains(look(5, 9, 110), "is open"));
  CHECK(contains(look(10, 10, 120), "checking"));
  CHECK(look(10, 10, 122) == "quiet");
  CHECK(contains(look(10, 11, 123), "still being written to"));

  // A transaction ends between the reading of the end and that of the last stable offset.
  check = {};
  CHECK(contains(look(0, 1, 100), "is open"));
  CHECK(contains(look(2, 1, 101), "checking"));
  CHECK(contains(look(2, 2, 102), "checking"));
  CHECK(look(2, 2, 104) == "quiet");
}

}  // namespace
}  // namespace baton::test::sdk
