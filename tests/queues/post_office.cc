#include "tests/queues/post_office.h"

#include "tests/support/web.h"

namespace baton::test::queueing {
namespace {

BrokerOptions with_few_shards(Settings settings) {
  settings.try_emplace("offsets.topic.num.partitions", "2");
  settings.try_emplace("group.initial.rebalance.delay.ms", "0");
  return {.settings = std::move(settings)};
}

}  // namespace

PostOffice::PostOffice(Settings queue_settings, const Settings& topic_settings, Settings node_settings)
    : broker(with_few_shards(std::move(node_settings))),
      admin(sdk::admin_of(broker)),
      producer({.brokers = {broker.address()}, .max_block = kPatience}) {
  queue_settings.try_emplace("share.record.lock.duration.ms", std::to_string(kHour.count()));
  queue_settings.try_emplace("share.retry.backoff.ms", "0");
  admin.create_topic({.name = "mails", .partitions = 1, .configs = topic_settings});
  admin.create_queue({"mailer", {"mails"}, queue_settings});
}

void PostOffice::post(const Values& values, const TopicPartition& where) {
  for (const std::string_view value : values)
    producer.send(
        {.topic = where.topic, .key = value.substr(0, 1), .value = value, .partition = where.partition});
  producer.flush();
}

QueueConsumerOptions PostOffice::worker_options(const std::string& queue) const {
  return {.brokers = {broker.address()}, .queue = queue, .default_api_timeout = kPatience};
}

void PostOffice::await_dead_letters(std::int64_t count) {
  REQUIRE(eventually([&] { return describe().jobs.dead == count; }));
}

void PostOffice::await_finish() {
  REQUIRE(eventually([&] {
    const QueueDescription queue = describe();
    return queue.troubled_partitions == 0 && queue.jobs.unfinished() == 0;
  }));
}

void PostOffice::crash() {
  broker.kill();
  broker.start();
}

double PostOffice::metric(const std::string& series) const {
  return metric_of(broker.http_address(), series);
}

Jobs take(QueueConsumer& worker, std::size_t count) {
  Jobs jobs;
  REQUIRE(eventually([&] {
    std::ranges::copy(worker.poll(Millis(100)), std::back_inserter(jobs));
    return jobs.size() >= count;
  }));
  CAPTURE(values_of(jobs));
  REQUIRE(jobs.size() == count);
  return jobs;
}

Values work_off(QueueConsumer& worker, std::size_t count) {
  Values values;
  while (values.size() < count) {
    const Jobs jobs = worker.poll(kPatience);
    REQUIRE_FALSE(jobs.empty());
    for (const Job& job : jobs) {
      values.emplace_back(job.value());
      worker.accept(job);
    }
  }
  worker.commit_sync();
  return values;
}

Values values_of(const Jobs& jobs) {
  Values values;
  for (const Job& job : jobs) values.emplace_back(job.value());
  return values;
}

std::string label_of(const Record& letter, const std::string& name) {
  return std::string(letter.last_header("__dlq.errors." + name).value().value.value());
}

}  // namespace baton::test::queueing
