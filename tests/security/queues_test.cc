#include "proto/kafka/share_messages.h"
#include "tests/security/vault.h"

namespace baton::test::security {
namespace {

using enum AclOperation;

QueueConsumerOptions worker_options(const Vault& vault, const std::string& user,
                                    const std::string& queue = "packing") {
  auto options = vault.options_of<QueueConsumerOptions>(user);
  options.queue = queue;
  return options;
}

TEST_CASE("dead letters go to a named topic only if a user could copy the records there") {
  Vault vault;
  vault.admin.create_topic({.name = "mine"});
  const auto point_at_mine = [&](const std::string& queue, const Needs& rules) {
    Admin admin(vault.options_of<AdminOptions>(add_user(vault.admin, rules)));
    return error_from([&] {
             admin.configure_group(queue, {.set = {{"errors.deadletterqueue.topic.name", "mine"}}});
           })
        .code();
  };
  constexpr ErrorCode kDenied = ErrorCode::kTopicAuthorizationFailed;
  CHECK(point_at_mine("packing", {on_queue(kAlterConfigs), on_topic(kRead)}) == kDenied);
  CHECK(point_at_mine("packing", {on_queue(kAlterConfigs), on_topic(kWrite, "mine")}) == kDenied);
  CHECK(point_at_mine("packing", {on_queue(kAlterConfigs), on_topic(kRead), on_topic(kWrite, "mine")}) ==
        ErrorCode::kNone);
  const std::string reader = add_user(vault.admin, {on_group(kRead, "*"), on_topic(kRead)});
  CHECK(QueueConsumer(worker_options(vault, reader), {"orders"}).poll(kPatience).size() == 1);

  // Nor can the topic be named first, for a queue that somebody else then starts.
  CHECK(point_at_mine("later", {on_group(kAlterConfigs, "later"), on_topic(kWrite, "mine")}) ==
        ErrorCode::kNone);
  QueueConsumer worker(worker_options(vault, reader, "later"), {"orders"});
  CHECK(error_from([&] { worker.poll(kPatience); }).code() == kDenied);
}

TEST_CASE("a topic that only has the name of a queue's dead-letter topic is not used") {
  Vault vault;
  vault.admin.create_topic({.name = "dlq.packing"});
  QueueConsumer worker(worker_options(vault, "admin"), {"orders"});
  worker.reject(worker.poll(kPatience).at(0));
  CHECK(eventually([&] {
    return contains(vault.admin.describe_queue("packing").partitions.at(0).problem, "was not made for it");
  }));
}

TEST_CASE("a user who may not read a queue's topic sees no keys and cannot release its jobs") {
  Vault vault(kPlainKafka);
  vault.admin.configure_queue(
      "packing", {.set = {{"share.order", "key"}, {"share.record.lock.duration.ms", "3600000"}}});
  Producer producer(vault.options_of<ProducerOptions>("admin"));
  for (int i = 0; i < 2; ++i) producer.send({.topic = "orders", .key = "ann"}).get();
  QueueConsumer worker(worker_options(vault, "admin"), {"orders"});
  std::size_t held = 0;
  REQUIRE(eventually([&] { return (held += worker.poll(Millis(100)).size()) == 2; }));

  const std::string outsider = add_user(vault.admin, {on_queue(kRead), on_topic(kDescribe)});
  const QueueDescription queue = Admin(vault.options_of<AdminOptions>(outsider)).describe_queue("packing");
  CHECK_FALSE(queue.partitions.at(0).blocked_keys.at(0).key);
  RawClient client(vault.broker.kafka_address());
  REQUIRE(scram_log_in(client, outsider) == ErrorCode::kNone);
  const std::string& id = queue.workers.at(0).id;
  REQUIRE(client.call(kafka::ShareFetchRequest{"packing", id, 0}).error_code == ErrorCode::kNone);
  REQUIRE(client.call(kafka::ShareAcknowledgeRequest{"packing", id, -1}).error_code == ErrorCode::kNone);
  CHECK(vault.admin.describe_queue("packing").jobs.held == 2);
}

}  // namespace
}  // namespace baton::test::security
