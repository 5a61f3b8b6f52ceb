#include <set>
#include "tests/queues/post_office.h"

namespace baton::test::queueing {
namespace {

std::string setting_of(const std::vector<ConfigEntry>& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &ConfigEntry::name);
  REQUIRE(found != settings.end());
  return found->value;
}

TEST_CASE("A dead letter is a whole copy in a topic that keeps it for ever") {
  PostOffice office({{"share.delivery.count.limit", "2"}}, {},
                    {{"auto.create.topics.enable", "false"}, {"log.retention.ms", "3600000"}});
  // This bans the name from automatic creation.
  CHECK_THROWS(office.admin.create_topic({.name = kLetters.topic, .replicas = 9}));
  const std::string large(1'000'000, 'x');
  office.producer.send({.topic = "mails", .key = "ann", .value = large, .headers = {{"trace", "7"}}}).get();
  QueueConsumer worker = office.worker();
  for (const char* reason : {"first", "second"}) worker.release(take(worker, 1)[0], reason);
  office.await_dead_letters(1);

  const Record letter = sdk::stored_records(office.broker, kLetters).at(0);
  CHECK((letter.key() == "ann" && letter.value() == large && letter.last_header("trace")->value == "7"));
  for (const auto& [name, value] : Settings{{"topic", "mails"},
                                            {"partition", "0"},
                                            {"offset", "0"},
                                            {"group", "mailer"},
                                            {"delivery.count", "2"},
                                            {"message", "second"}})
    CHECK(label_of(letter, name) == value);
  const std::vector<ConfigEntry> settings = office.admin.describe_configs(kLetters.topic);
  CHECK(setting_of(settings, "retention.ms") == "-1");
  CHECK(setting_of(settings, "cleanup.policy") == "delete");
  CHECK(office.metric(R"(baton_queue_dead_letters{queue="mailer"})") == 1);
}

TEST_CASE("A redriven job comes from its letter under its own offset and to its queue alone") {
  PostOffice office(kKeyOrder);
  office.producer.send({.topic = "mails",
                        .key = "a",
                        .value = "a1",
                        .headers = {{"trace", "7"}},
                        .timestamp = wall_now() - 5000});
  office.post({"a2", "a3"});
  QueueConsumer other(office.worker_options("other"), {"mails"});
  work_off(other, 3);
  QueueConsumer worker = office.worker();
  const Job original = take(worker, 1)[0];
  worker.reject(original);
  worker.reject(take(worker, 1)[0]);
  CHECK(work_off(worker, 1) == Values{"a3"});
  worker.close();
  office.admin.delete_records({{kMails, 3}});

  CHECK(office.admin.redrive_queue("mailer") == 2);
  CHECK(office.admin.redrive_queue("mailer") == 0);
  if (GENERATE(false, true)) office.crash();
  QueueConsumer next = office.worker();
  const Job again = take(next, 1)[0];
  CHECK((again.topic_partition() == kMails && again.offset() == 0 && again.delivery_count() == 1));
  CHECK((again.value() == "a1" && again.headers() == original.headers() &&
         again.timestamp() == original.timestamp()));
  next.reject(again);
  CHECK(work_off(next, 1) == Values{"a2"});
  office.await_dead_letters(1);
  CHECK(office.admin.redrive_queue("mailer") == 1);
  CHECK(work_off(next, 1) == Values{"a1"});
  CHECK(office.admin.describe_queue("other").jobs.unfinished() == 0);
}

TEST_CASE("A job waits with its key for as long as its letter cannot be written") {
  PostOffice office(kKeyOrder);
  office.admin.create_topic(
      {.name = "graveyard", .partitions = 1, .configs = {{"max.message.bytes", "1000"}}});
  office.admin.configure_queue("mailer", {.set = {{"errors.deadletterqueue.topic.name", "graveyard"}}});
  office.post({std::string(2000, 'a'), "a2"});
  QueueConsumer worker = office.worker();
  worker.reject(take(worker, 1)[0]);
  worker.commit_sync();
  if (GENERATE(false, true)) office.crash();
  REQUIRE(
      eventually([&] { return contains(office.describe().partitions.at(0).problem, "max.message.bytes"); }));
  CHECK(office.metric(R"(baton_queue_failing_partitions{queue="mailer"})") == 1);
  office.post({"b1", "b2"});
  worker.reject(take(worker, 1)[0]);
  CHECK(work_off(worker, 1) == Values{"b2"});

  office.admin.incremental_alter_configs("graveyard", {.reset = {"max.message.bytes"}});
  CHECK(work_off(worker, 1) == Values{"a2"});
  CHECK(sdk::stored_values(office.broker, {"graveyard", 0}) == Values{"b1", std::string(2000, 'a')});
}

TEST_CASE("A topic that cannot keep the dead letters is refused") {
  PostOffice office;
  office.admin.create_topic({.name = "latest", .configs = {{"cleanup.policy", "compact"}}});
  office.admin.create_view("some", {.source = "latest", .match = {"key=a"}});
  for (const auto& [topic, cause] : Settings{{"mails", "which it reads"},
                                             {"missing", "does not exist"},
                                             {"latest", "compacted"},
                                             {"some", "a view"},
                                             {"__consumer_offsets", "Baton's own"},
                                             {"no/such", "a topic's name"}}) {
    const ConfigChanges change{.set = {{"errors.deadletterqueue.topic.name", topic}}};
    CHECK(contains(refusal(kInvalidConfig, [&] { office.admin.configure_queue("mailer", change); }), cause));
  }
  QueueConsumer circular(office.worker_options(), {"dlq.mailer"});
  CHECK(contains(refusal(kInvalidConfig, [&] { circular.poll(kPatience); }), "which it reads"));
  CHECK(office.describe().topics == Values{"mails"});
}

TEST_CASE("Queues whose names no topic could have get dead-letter topics of their own") {
  PostOffice office;
  office.post({"a1"});
  std::set<std::string> topics;
  for (const std::string& name : Values{"a/b", "a b", "a_b", std::string(255, 'q')}) {
    QueueConsumer worker(office.worker_options(name), {"mails"});
    worker.reject(take(worker, 1)[0]);
    REQUIRE(eventually([&] { return office.admin.describe_queue(name).jobs.dead == 1; }));
    const std::string topic = office.admin.describe_queue(name).dead_letter_topic;
    CHECK(topics.insert(topic).second);
    CHECK(label_of(sdk::stored_records(office.broker, {topic, 0}).at(0), "group") == name);
  }
}

TEST_CASE("A queue can be told to keep no dead letters or no copies") {
  PostOffice office(Settings{{"errors.deadletterqueue.topic.name", ""}});
  office.post({"a1"});
  QueueConsumer worker = office.worker();
  worker.reject(take(worker, 1)[0]);
  office.await_finish();
  refusal(kUnknownTopicOrPartition, [&] { office.admin.describe_topic(kLetters.topic); });

  office.admin.configure_queue("mailer", {.set = {{"errors.deadletterqueue.copy.record.enable", "false"}},
                                          .reset = {"errors.deadletterqueue.topic.name"}});
  office.post({"b1"});
  worker.reject(take(worker, 1)[0]);
  office.await_finish();
  const Record letter = sdk::stored_records(office.broker, kLetters).at(0);
  CHECK((!letter.has_value() && label_of(letter, "offset") == "1"));
  CHECK(office.admin.redrive_queue("mailer") == 0);
}

}  // namespace
}  // namespace baton::test::queueing
