// Data that a release has stored opens, whole, in every later one. make-sample says what the samples hold.
#include <baton/baton.h>

#include <fmt/format.h>
#include <filesystem>

#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

using Lines = std::vector<std::string>;

std::vector<std::string> samples() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator("tests/releases")) {
    if (entry.path().extension() == ".gz") paths.push_back(entry.path());
  }
  return paths;
}

// Each is "OFFSET KEY:VALUE", followed by the record's headers.
Lines read(const ConsumerOptions& options, const std::string& topic) {
  Consumer consumer(options);
  const TopicPartition where{topic, 0};
  consumer.assign({where});
  const Offset end = consumer.end_offsets({where}).at(where);
  Lines lines;
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(Millis(100))) {
      lines.push_back(fmt::format("{} {}:{}", record.offset(), record.key(), record.value()));
      for (const RecordHeader& header : record.headers())
        lines.back() += fmt::format(" {}={}", header.name, header.value.value_or("null"));
    }
    return consumer.position(where) == end;
  }));
  return lines;
}

// Which the first release lacks.
void check_transactions_queues_and_mirrors(const std::vector<std::string>& brokers,
                                           const SecurityOptions& security) {
  ConsumerOptions reader{.brokers = brokers, .security = security};
  CHECK(read(reader, "ledger") == Lines{"0 ann:kept"});
  CHECK(read(reader, "legacy") == Lines{"0 cy:copied"});
  reader.isolation_level = IsolationLevel::kReadUncommitted;
  CHECK(read(reader, "ledger") == Lines{"0 ann:kept", "2 bob:aborted"});

  Admin admin({.brokers = brokers, .security = security});
  CHECK(admin.list_mirrors().size() == 1);
  CHECK(admin.list_quotas().size() == 1);
  Producer producer({.brokers = brokers, .security = security});
  CHECK_THROWS_AS(producer.send({.topic = "legacy", .value = "not before the promotion"}).get(), Error);

  QueueConsumer worker({.brokers = brokers, .queue = "mailer", .security = security}, {"mails"});
  std::vector<Job> jobs;
  REQUIRE(eventually([&] { return !(jobs = worker.poll(Millis(100))).empty(); }));
  CHECK(jobs.at(0).value() == "waiting");
  CHECK(admin.describe_queue("mailer").jobs.dead == 1);
}

TEST_CASE("the data folder of every release opens with all that it held") {
  REQUIRE_FALSE(samples().empty());
  const std::string sample = GENERATE(from_range(samples()));
  CAPTURE(sample);
  Authority authority;
  BrokerProcess broker(authority.secured_node());
  broker.stop();
  std::filesystem::remove_all(broker.data_dir());
  REQUIRE(run_program({"tar", "-xf", sample, "-C", broker.data_dir().parent_path()}).exit_code == 0);
  // The samples grow old.
  broker.options().settings["offsets.retention.minutes"] = "50000000";
  broker.start();

  const std::vector brokers{broker.address()};
  const SecurityOptions as_admin{
      .ca_file = authority.certificate(), .user = "admin", .password = kAdminPassword};
  const SecurityOptions as_ann{.ca_file = authority.certificate(), .user = "ann", .password = "ann-password"};
  CHECK(read({.brokers = brokers, .security = as_ann}, "orders") ==
        Lines{"0 ann:placed source=shop", "1 bob:placed source=shop", "2 ann:paid"});
  CHECK(read({.brokers = brokers, .security = as_admin}, "anns-orders") ==
        Lines{"0 ann:placed source=shop", "2 ann:paid"});

  Admin admin({.brokers = brokers, .security = as_admin});
  CHECK(admin.list_consumer_group_offsets("billing").at({"orders", 0}).offset == 1);
  CHECK(admin.list_consumer_group_offsets("audit").at({"orders", 0}).offset == 2);
  CHECK(admin.consumer_group_history("billing").size() == 2);
  CHECK(admin.describe_acls().size() == 1);
  Producer producer({.brokers = brokers, .security = as_admin});
  CHECK(producer.send({.topic = "orders", .value = "later"}).get().offset == 3);
  if (!sample.ends_with("/0.1.0.tar.gz")) check_transactions_queues_and_mirrors(brokers, as_admin);

  for (const char* name : {"logs", "metadata", "journal-0"}) {
    const auto permissions = std::filesystem::status(broker.data_dir() / name).permissions();
    CHECK((permissions & std::filesystem::perms::others_all) == std::filesystem::perms::none);
  }
}

}  // namespace
}  // namespace baton::test
