#include <filesystem>

#include "tests/support/lines.h"
#include "tests/support/programs.h"
#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

Values all_in(const Ledger& ledger, const Arguments& flags = {}) {
  Arguments arguments{"consume", "orders", "--until-end"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return sorted_lines(ledger.baton(arguments).out);
}

TEST_CASE("produce --atomic stores every line") {
  const Ledger ledger;
  const Outcome outcome =
      ledger.baton({"produce", "orders", "--atomic", "--key-separator", ":", "--json"}, "a:1\nb:2\r\n\nc:3");
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == R"({"topic":"orders","lines":4,"delivered":3,"skipped":1,"failed":0})"
                       "\n");
  CHECK(all_in(ledger) == Values{"1", "2", "3"});
  CHECK(ledger.baton({"produce", "orders", "--atomic"}).exit_code == 0);
}

TEST_CASE("produce --atomic stores nothing if a line is bad") {
  const Ledger ledger({}, {{"max.message.bytes", "1000"}});
  const auto [line, cause] =
      GENERATE(table<std::string, std::string>({{"keyless", "no key separator"},
                                                {"k:\xff", "not UTF-8"},
                                                {"k:" + std::string(2000, 'x'), "max.message.bytes"}}));
  const Outcome outcome = ledger.baton({"produce", "orders", "--atomic", "--key-separator", ":"},
                                       "a:1\nb:2\n" + line + "\nc:3\n");
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.err.starts_with("baton: nothing was stored: line 3: "));
  CHECK(contains(outcome.err, cause));
  CHECK(all_in(ledger).empty());
  CHECK(ledger.baton_json({"txn", "list"}).empty());
}

TEST_CASE("produce --atomic stores nothing if it is interrupted") {
  Ledger ledger;
  Process command({baton_path(), "-b", ledger.broker.address(), "produce", "orders", "--atomic", "-X",
                   "transactional.id=import"},
                  {.input = "1\n", .keep_input_open = true});
  REQUIRE(
      eventually([&] { return all_in(ledger, {"-X", "isolation.level=read_uncommitted"}) == Values{"1"}; }));
  if (GENERATE(true, false)) {
    command.signal(SIGINT);
  } else {
    ledger.admin.abort_transaction("import");
    command.close_input();
  }
  const Outcome outcome = command.wait();
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "nothing was stored"));
  ledger.await_state(TransactionState::kCompleteAbort, "import");
  CHECK(all_in(ledger).empty());
}

TEST_CASE("produce --atomic has an exit code of its own for a commit that is not confirmed") {
  Ledger ledger;
  Process command({baton_path(), "-b", ledger.broker.address(), "produce", "orders", "--atomic", "-X",
                   "transactional.id=import"},
                  {.input = "1\n", .keep_input_open = true});
  REQUIRE(
      eventually([&] { return all_in(ledger, {"-X", "isolation.level=read_uncommitted"}) == Values{"1"}; }));
  ledger.producer("import");
  command.close_input();
  const Outcome outcome = command.wait();
  CHECK(outcome.exit_code == 3);
  CHECK(contains(outcome.err, "the commit was not confirmed"));
}

TEST_CASE("produce needs --atomic for a transactional id") {
  const Outcome outcome = run_program({baton_path(), "produce", "orders", "-X", "transactional.id=import"});
  CHECK(outcome.exit_code == 2);
  CHECK(contains(outcome.err, "needs --atomic"));
}

TEST_CASE("txn lists and describes and aborts a transaction") {
  Ledger ledger;
  CHECK(ledger.baton_json({"txn", "list", "--all"}).empty());
  ledger.producer("idle");
  Producer producer = ledger.producer("tel\x1bler");
  producer.begin_transaction();
  store(producer, "a", kSecond);

  CHECK(ledger.baton_json({"txn", "list", "--all"}).size() == 2);
  const Values listed = lines_of(ledger.baton({"txn", "list"}).out);
  REQUIRE(listed.size() == 2);
  CHECK(contains(listed[1], "Ongoing"));
  CHECK_FALSE(contains(listed[1], "\x1b"));
  const auto described = ledger.baton_json({"txn", "describe", "tel\x1bler"});
  CHECK(described["state"] == "Ongoing");
  CHECK(described["timeout_ms"] == kPatience.count());
  CHECK(described["partitions"].dump() == R"([{"partition":1,"topic":"orders"}])");
  CHECK(contains(ledger.baton({"txn", "describe", "tel\x1bler"}).out, "Ongoing, begun "));

  CHECK(ledger.baton({"txn", "abort", "tel\x1bler"}).out.starts_with("Aborted the transaction of "));
  refusal(kTransactionAbortable, [&] { producer.commit_transaction(); });
  CHECK(contains(ledger.baton({"txn", "abort", "idle"}).err, "has no open transaction"));
  CHECK(contains(ledger.baton({"txn", "describe", "nobody"}).err, "there is no transactional id 'nobody'"));
}

TEST_CASE("dump and consume put markers and the records of transactions into words") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  REQUIRE(producer.commit_offset(7) == kNone);
  producer.transact("a", true);
  producer.transact("b", false);
  const std::string segment = ledger.broker.data_dir() / "logs/orders" /
                              ledger.admin.describe_topic("orders").id / "0/00000000000000000000.log";
  const std::string text = ledger.baton({"dump", segment}).out;
  CHECK(contains(text, " commit transaction=0\n"));
  CHECK(contains(text, " abort transaction=1\n"));
  const Values batches = lines_of(ledger.baton({"dump", segment, "--json"}).out);
  CHECK(nlohmann::json::parse(batches.at(2))["marker"].is_null());
  CHECK(nlohmann::json::parse(batches.at(3))["marker"]["outcome"] == "abort");

  CHECK(contains(ledger.baton({"consume", "__transaction_state", "--until-end"}).out,
                 "transaction id=teller state=PrepareCommit"));
  CHECK(contains(ledger.baton({"consume", "__transaction_state", "--until-end", "--json"}).out,
                 R"("transactional_id":"teller","deleted":false,"state":"PrepareAbort")"));
  CHECK(contains(ledger.baton({"consume", "__consumer_offsets", "--until-end", "--json"}).out,
                 R"("type":"pending_offset","group":"billing")"));
}

}  // namespace
}  // namespace baton::test::transacting
