#include <baton/consumer.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <sstream>

#include "client/examples/database.h"
#include "tests/examples/stage.h"
#include "tests/support/lines.h"

namespace baton::test::examples {
namespace {

// The values of each key, in order.
using Histories = std::map<std::string, Lines>;

Arguments command_of(const Stage& stage, const std::string& name, Arguments more = {}) {
  more.insert(more.begin(), {built("examples/" + name), stage.broker.address()});
  return more;
}

// Reads lines such as "orders/3@17 ann paid", of those that begin with `prefix`.
Histories histories_in(std::string_view out, std::string_view prefix = "") {
  Histories histories;
  for (const std::string& line : complete_lines_of(out)) {
    if (!line.starts_with(prefix)) continue;
    std::string place;
    std::string key;
    std::string value;
    std::istringstream(line.substr(prefix.size())) >> place >> key >> value;
    histories[key].push_back(value);
  }
  return histories;
}

// Stores the same orders in each partition, with its number as their key.
Histories send_orders(Stage& stage, int partitions, const Numbers& orders) {
  Histories sent;
  for (int partition = 0; partition < partitions; ++partition) {
    const std::string key = std::to_string(partition);
    for (const std::int64_t order : orders) {
      sent[key].push_back(std::to_string(order));
      stage.producer.send({.topic = "orders", .key = key, .value = sent[key].back(), .partition = partition});
    }
  }
  stage.producer.flush();
  return sent;
}

void send_payments(Stage& stage, const Numbers& amounts) {
  for (const std::int64_t cents : amounts) {
    stage.producer.send(
        {.topic = "payments", .key = std::to_string(cents % 50), .value = std::to_string(cents)});
  }
  stage.producer.flush();
}

// Waits until the group has settled on `members` members with `share` partitions each.
void wait_for_even_shares(Stage& stage, const std::string& group, std::size_t members, std::size_t share) {
  REQUIRE(eventually([&] {
    if (stage.admin.list_consumer_groups().empty()) return false;
    const ConsumerGroupDescription now = stage.admin.describe_consumer_group(group);
    return now.state == GroupState::kStable && now.members.size() == members &&
           std::ranges::all_of(now.members,
                               [&](const auto& each) { return each.assignment.size() == share; });
  }));
}

// Returns all that the program printed.
std::string stop_cleanly(Process& process) {
  const Outcome outcome = process.stop();
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

TEST_CASE("an example without its arguments prints its usage") {
  const Outcome outcome = run_program({built("examples/exactly_once")});
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.err.ends_with("exactly_once BROKER DATABASE\n"));
}

TEST_CASE("each tracked click goes to one of two workers in its visitor's order") {
  Stage stage;
  stage.admin.create_topic({.name = "clicks", .partitions = 6});
  Process first(command_of(stage, "click_worker"));
  Process second(command_of(stage, "click_worker"));
  wait_for_even_shares(stage, "click-workers", 2, 3);

  Histories clicks;
  std::string input;
  for (int click = 0; click < 1000; ++click) {
    const std::string visitor = "visitor-" + std::to_string(click % 50);
    clicks[visitor].push_back("/page/" + std::to_string(click));
    input += visitor + " " + clicks[visitor].back() + "\n";
  }
  REQUIRE(run_program(command_of(stage, "click_tracker"), input).exit_code == 0);
  REQUIRE(eventually([&] { return stage.committed("click-workers") == 1000; }));

  CHECK(histories_in(stop_cleanly(first) + stop_cleanly(second)) == clicks);
  CHECK_FALSE(first.out().empty());
  CHECK_FALSE(second.out().empty());
}

TEST_CASE("each service gets only its own kinds of shop event in every run") {
  Stage stage;
  const auto from_everyone = [](const Lines& events) {
    return Histories{{"ann", events}, {"bob", events}, {"eve", events}};
  };
  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = run_program(command_of(stage, "shop_views"));
    REQUIRE(outcome.exit_code == 0);
    CHECK(histories_in(outcome.out, "recommendations: ") == from_everyone({"favourite", "order"}));
    CHECK(histories_in(outcome.out, "billing: ") == from_everyone({"order", "pay"}));
  }
}

TEST_CASE("both groups get every shop event in each customer's order") {
  Stage stage;
  const Outcome outcome = run_program(command_of(stage, "shop_events"));
  REQUIRE(outcome.exit_code == 0);

  const Lines visit = {"favourite", "order", "pay"};
  for (const std::string group : {"recommendations", "analytics"}) {
    CHECK(histories_in(outcome.out, group + ": ") ==
          Histories{{"ann", visit}, {"bob", visit}, {"eve", visit}});
    CHECK(stage.committed(group) == 9);
  }
}

TEST_CASE("one pool of four shares eight partitions evenly") {
  Stage stage;
  stage.admin.create_topic({.name = "orders", .partitions = 8});
  Process pool(command_of(stage, "consumer_pool", {"4"}));
  wait_for_even_shares(stage, "packing", 4, 2);

  const Histories sent = send_orders(stage, 8, from_to(1, 25));
  wait_for_lines(pool, 200);
  CHECK(histories_in(stop_cleanly(pool)) == sent);
  CHECK(stage.committed("packing") == 200);
}

TEST_CASE("two pools of two share eight partitions evenly") {
  Stage stage;
  stage.admin.create_topic({.name = "orders", .partitions = 8});
  Process first(command_of(stage, "consumer_pool", {"2"}));
  Process second(command_of(stage, "consumer_pool", {"2"}));
  wait_for_even_shares(stage, "packing", 4, 2);

  const Histories sent = send_orders(stage, 8, from_to(1, 25));
  wait_for_lines(first, 100);
  wait_for_lines(second, 100);
  CHECK(histories_in(stop_cleanly(first) + stop_cleanly(second)) == sent);
  CHECK(histories_in(first.out()).size() == 4);
  CHECK(histories_in(second.out()).size() == 4);
  CHECK(stage.committed("packing") == 200);
}

TEST_CASE("the per-partition example commits each partition with its note") {
  Stage stage;
  stage.admin.create_topic({.name = "orders", .partitions = 3});
  const Histories sent = send_orders(stage, 3, from_to(1, 20));
  Process shipping(command_of(stage, "partition_commits"));
  REQUIRE(eventually([&] { return stage.committed("shipping") == 60; }));

  CHECK(histories_in(stop_cleanly(shipping)) == sent);
  for (const auto& [where, commit] : stage.admin.list_consumer_group_offsets("shipping")) {
    CHECK(commit.offset == 20);
    CHECK(commit.metadata == "shipped");
  }
}

TEST_CASE("the asynchronous example hands partitions over without repeating an order") {
  Stage stage;
  stage.admin.create_topic({.name = "orders", .partitions = 4});
  send_orders(stage, 4, from_to(1, 20));
  Process first(command_of(stage, "async_commits"));
  REQUIRE(eventually([&] { return stage.committed("invoicing") == 80; }));

  Process second(command_of(stage, "async_commits"));
  REQUIRE(first.wait_for_out("handed over 2 partitions\n"));
  wait_for_even_shares(stage, "invoicing", 2, 2);
  const Histories later = send_orders(stage, 4, from_to(21, 40));
  wait_for_lines(second, 40);
  wait_for_lines(first, 80 + 1 + 40);

  const Histories taken_over = histories_in(stop_cleanly(second), "orders");
  stop_cleanly(first);
  CHECK(taken_over.size() == 2);
  for (const auto& [key, orders] : taken_over) CHECK(orders == later.at(key));
  CHECK(std::ranges::count(first.out(), '@') == 120);
  CHECK(stage.committed("invoicing") == 160);
}

TEST_CASE("the SQLite example enters every payment exactly once though killed 20 times") {
  constexpr int kKills = 20;
  constexpr int kPaymentsPerRun = 2000;
  std::mt19937 random(7092);
  Stage stage;
  stage.admin.create_topic({.name = "payments", .partitions = 3});
  const Arguments command = command_of(stage, "exactly_once", {stage.database_path});
  const auto query = [&](const char* sql) { return ::example::Database(stage.database_path).run(sql); };

  // Each payment has an amount of its own, and each run has more waiting than it is allowed to print.
  std::int64_t payments = 0;
  int kills_inside_a_transaction = 0;
  for (int kill = 0; kill < kKills; ++kill) {
    send_payments(stage, from_to(payments + 1, payments + kPaymentsPerRun));
    payments += kPaymentsPerRun;

    Process ledger(command);
    wait_for_lines(ledger, 1 + (random() % (kPaymentsPerRun * 3 / 4)));
    REQUIRE(ledger.stop(SIGKILL).exit_code == 128 + SIGKILL);
    if (std::filesystem::exists(stage.database_path + "-journal")) ++kills_inside_a_transaction;
    stage.evict_all("ledger");
  }
  CAPTURE(kills_inside_a_transaction);

  Process ledger(command);
  send_payments(stage, {++payments});
  REQUIRE(eventually([&] { return stage.committed("ledger") == payments; }));
  stop_cleanly(ledger);
  const bool each_is_there_once = query("SELECT cents FROM ledger ORDER BY cents") == from_to(1, payments);
  CHECK(each_is_there_once);
  CHECK(query("SELECT count(*) FROM ledger") == Numbers{payments});
  CHECK(query("SELECT sum(next_offset) FROM progress") == Numbers{payments});
}

TEST_CASE("the SQLite example skips payments that another process has entered meanwhile") {
  Stage stage;
  stage.admin.create_topic({.name = "payments", .partitions = 1});
  Process ledger(command_of(stage, "exactly_once", {stage.database_path}));
  send_payments(stage, {1, 2});
  REQUIRE(eventually([&] { return stage.committed("ledger") == 2; }));

  ::example::Database database(stage.database_path);
  database.run("INSERT INTO ledger VALUES ('3', 3)");
  database.run("UPDATE progress SET next_offset = 3");
  send_payments(stage, {3, 4});
  REQUIRE(eventually([&] { return stage.committed("ledger") == 4; }));
  stop_cleanly(ledger);
  CHECK(database.run("SELECT cents FROM ledger") == from_to(1, 4));
}

TEST_CASE("the sliding window example keeps each key's order and dead-letters a bad mail") {
  Stage stage;
  stage.admin.create_topic({.name = "mails", .partitions = 1});
  stage.admin.create_topic({.name = "undeliverable", .partitions = 1});
  stage.producer.send({.topic = "mails", .key = "reader-7", .value = ""});
  Histories mails;
  for (int mail = 0; mail < 1000; ++mail) {
    const std::string reader = "reader-" + std::to_string(mail % 100);
    mails[reader].push_back(std::to_string(mail));
    stage.producer.send({.topic = "mails", .key = reader, .value = mails[reader].back()});
  }
  stage.producer.flush();

  Process mailer(command_of(stage, "sliding_window"));
  wait_for_lines(mailer, 1000);
  CHECK(histories_in(stop_cleanly(mailer)) == mails);
  CHECK(stage.committed("mailer") == 1001);

  const TopicPartition dead_letters{"undeliverable", 0};
  Consumer reader({.brokers = {stage.broker.address()}});
  reader.assign({dead_letters});
  CHECK(reader.end_offsets({dead_letters}).at(dead_letters) == 1);
  const Records letters = reader.poll(kPatience);
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].key() == "reader-7");
}

TEST_CASE("the queue example keeps a busy address's mails in order and dead-letters a bad one") {
  Stage stage;
  stage.admin.create_topic({.name = "mails", .partitions = 1});
  stage.admin.create_queue({"mailer", {"mails"}, {{"share.order", "key"}}});
  stage.producer.send({.topic = "mails", .key = "nobody", .value = "lost"});
  const Histories mails{{"ann@busy.example", {"1", "2"}}, {"bob@home.example", {"1", "2", "3"}}};
  for (const auto& [address, texts] : mails) {
    for (const std::string& text : texts)
      stage.producer.send({.topic = "mails", .key = address, .value = text});
  }
  stage.producer.flush();

  Process mailer(command_of(stage, "mail_queue", {"mailer", "mails"}));
  wait_for_lines(mailer, 5);
  CHECK(histories_in(stop_cleanly(mailer)) == mails);
  CHECK(eventually([&] { return stage.admin.describe_queue("mailer").jobs.dead == 1; }));
}

}  // namespace
}  // namespace baton::test::examples
