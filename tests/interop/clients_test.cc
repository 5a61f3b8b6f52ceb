#include <fmt/core.h>

#include <algorithm>

#include "proto/compression.h"
#include "tests/interop/driver.h"
#include "tests/interop/site.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

using enum Compression;
using Codecs = std::vector<Compression>;

const Codecs kEveryCodec = {kNone, kGzip, kSnappy, kLz4, kZstd};

void check_producing(const Driver& driver, Compression codec) {
  const std::string name(compression_name(codec));
  INFO("producing with " << name);
  std::string input;
  std::multiset<std::string> expected;
  for (std::size_t number = 0; number < 60; ++number) {
    const std::string line = fmt::format("key{} {}", number, compressible_value(number));
    input += line + "\n";
    expected.insert(fmt::format("{} codec={}", line, name));
  }

  const Site site;
  const Outcome outcome =
      run_program(driver.with({"produce", site.address_for(driver), kTopic, name}), input);
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  CHECK(site.stored_records() == expected);
  CHECK(site.stored_codecs() == std::set{codec});
}

void check_led(const ConsumerGroupDescription& group, const std::string& assignor) {
  CHECK((group.protocol == GroupProtocol::kIncremental) == (assignor == "uniform"));
  if (assignor == "uniform") return;
  CHECK(group.assignor == assignor);
  const auto leader = std::ranges::find(group.members, group.leader_id, &MemberDescription::member_id);
  REQUIRE(leader != group.members.end());
  CHECK(leader->client_id == "leader");
}

// Three members join one after another and then leave, while records keep arriving. The third makes the
// leader read the subscription of a follower that has partitions.
void share_a_group(Site& site, const Driver& leading, const Driver& following, const std::string& assignor) {
  Member leader = site.join(leading, assignor, "leader");
  site.write_until_shared_by({&leader});
  site.expect_read_once_by({&leader});

  Member second = site.join(following, assignor, "second");
  check_led(site.write_until_shared_by({&leader, &second}), assignor);
  site.write(5);
  site.expect_read_once_by({&leader, &second});

  const Partitions earlier_share = second.owned();
  Member third = site.join(following, assignor, "third");
  check_led(site.write_until_shared_by({&leader, &second, &third}), assignor);
  if (assignor == "cooperative-sticky" || assignor == "uniform")
    CHECK(std::ranges::includes(earlier_share, second.owned()));

  const auto stop = [&](Member& member, const Driver& driver) {
    // A signal that meets kcat with a record in hand makes it commit the record without printing it.
    if (driver.client == "kcat") site.expect_read_once_by({&leader, &second, &third});
    member.stop();
  };
  stop(leader, leading);
  site.write_until_shared_by({&second, &third});
  stop(second, following);
  site.write_until_shared_by({&third});
  site.write(5);
  site.expect_read_once_by({&leader, &second, &third});
  third.stop();
  site.expect_finished_by({&leader, &second, &third});
}

void check_client(const std::string& client, const std::string& assignor,
                  const Codecs& codecs = kEveryCodec) {
  const Driver driver = prepare_driver(client);
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  for (const Compression codec : codecs) check_producing(driver, codec);

  Site site(codecs);
  for (std::size_t turn = 0; turn < codecs.size(); ++turn) site.write(5);
  share_a_group(site, driver, driver, assignor);

  site.write(5);
  Member successor = site.join(driver, assignor, "successor");
  site.expect_read_once_by({&successor});
  successor.stop();
  site.expect_finished_by({&successor});
}

void check_mixed_group(const std::string& client) {
  const Driver kafka = prepare_driver(client);
  SKIP_UNLESS(kafka.lacks.empty(), kafka.lacks);
  const Driver sdk = prepare_driver("sdk");
  for (const char* assignor : {"range", "roundrobin", "cooperative-sticky"}) {
    for (const bool sdk_leads : {true, false}) {
      CAPTURE(assignor, sdk_leads);
      Site site;
      share_a_group(site, sdk_leads ? sdk : kafka, sdk_leads ? kafka : sdk, assignor);
    }
  }
}

void check_incremental_group(const std::string& client) {
  const Driver kafka = prepare_driver(client);
  SKIP_UNLESS(kafka.lacks.empty(), kafka.lacks);
  const Driver sdk = prepare_driver("sdk");
  for (const bool sdk_is_first : {true, false}) {
    CAPTURE(sdk_is_first);
    Site site;
    share_a_group(site, sdk_is_first ? sdk : kafka, sdk_is_first ? kafka : sdk, "uniform");
  }
}

// The group becomes incremental around two members that know only the classic protocol, and then classic
// again.
void check_classic_members(const std::string& client, const std::string& assignor) {
  const Driver kafka = prepare_driver(client);
  SKIP_UNLESS(kafka.lacks.empty(), kafka.lacks);
  Site site;
  Member first = site.join(kafka, assignor, "first");
  site.write_until_shared_by({&first});
  // If a cooperative rebalance finds librdkafka still looking up where to start, it looks again 500 ms
  // later, and so reads twice what it has read by then.
  site.expect_read_once_by({&first});
  Member modern = site.join(prepare_driver("sdk"), "uniform", "modern");
  site.write_until_shared_by({&first, &modern});
  Member second = site.join(kafka, assignor, "second");
  CHECK(site.write_until_shared_by({&first, &modern, &second}).protocol == GroupProtocol::kIncremental);
  modern.stop();
  CHECK(site.write_until_shared_by({&first, &second}).protocol == GroupProtocol::kClassic);
  site.expect_read_once_by({&first, &modern, &second});
  first.stop();
  second.stop();
}

void check_view(const std::string& client, const std::string& assignor, const Codecs& codecs = kEveryCodec) {
  const Driver driver = prepare_driver(client);
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  Site site(codecs, Site::Kind::kView);
  site.write_unmatched(10'000);
  for (std::size_t turn = 0; turn < codecs.size(); ++turn) site.write(5);
  // A reply gets less than twice kScanBytes further, so over a hundred in a row have no match.
  REQUIRE(site.write_unmatched(1'000'000) > std::int64_t{Site::kScanBytes} * 2 * 100);
  site.write(5);

  Member first = site.join(driver, assignor, "first");
  site.expect_read_once_by({&first});
  site.write_unmatched(10'000);
  Member second = site.join(driver, assignor, "second");
  site.write_until_shared_by({&first, &second});
  site.write(5);
  site.write_unmatched(10'000);
  site.expect_read_once_by({&first, &second});
  first.stop();
  second.stop();
  site.expect_finished_by({&first, &second});
}

TEST_CASE("franz-go takes Baton for Kafka 4") {
  const Driver driver = prepare_driver("franz-go");
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  const Site site;
  CHECK(run_program(driver.with({"guess", site.address_for(driver)})).out == "v4.4\n");
}

TEST_CASE("kcat produces and rebalances and resumes") { check_client("kcat", "range"); }
TEST_CASE("confluent-kafka produces and rebalances and resumes") {
  check_client("confluent-kafka", "cooperative-sticky");
}
TEST_CASE("kafka-python produces and rebalances and resumes") { check_client("kafka-python", "range"); }
TEST_CASE("the Java client produces and rebalances and resumes") { check_client("java", "range"); }
TEST_CASE("franz-go produces and rebalances and resumes") { check_client("franz-go", "cooperative-sticky"); }
TEST_CASE("sarama produces and rebalances and resumes") { check_client("sarama", "range"); }
TEST_CASE("kafka-go produces and rebalances and resumes") { check_client("kafka-go", "range"); }
TEST_CASE("kafkajs produces and rebalances and resumes") {
  check_client("kafkajs", "RoundRobinAssigner", {kNone, kGzip});
}

TEST_CASE("the SDK reads a view in a group") { check_view("sdk", GENERATE("uniform", "range")); }
TEST_CASE("kcat reads a view in a group") { check_view("kcat", "range"); }
TEST_CASE("confluent-kafka reads a view in a group") { check_view("confluent-kafka", "cooperative-sticky"); }
TEST_CASE("kafka-python reads a view in a group") { check_view("kafka-python", "range"); }
TEST_CASE("the Java client reads a view in a group") { check_view("java", "range"); }
TEST_CASE("franz-go reads a view in a group") { check_view("franz-go", "cooperative-sticky"); }
TEST_CASE("sarama reads a view in a group") { check_view("sarama", "range"); }
TEST_CASE("kafka-go reads a view in a group") { check_view("kafka-go", "range"); }
TEST_CASE("kafkajs reads a view in a group") { check_view("kafkajs", "RoundRobinAssigner", {kNone, kGzip}); }

TEST_CASE("kcat shares a group with the SDK whichever leads") { check_mixed_group("kcat"); }
TEST_CASE("confluent-kafka shares a group with the SDK whichever leads") {
  check_mixed_group("confluent-kafka");
}
TEST_CASE("the Java client shares a group with the SDK whichever leads") { check_mixed_group("java"); }
TEST_CASE("franz-go shares a group with the SDK whichever leads") { check_mixed_group("franz-go"); }

TEST_CASE("confluent-kafka shares an incremental group with the SDK") {
  check_incremental_group("confluent-kafka");
}
TEST_CASE("the Java client shares an incremental group with the SDK") { check_incremental_group("java"); }
TEST_CASE("franz-go shares an incremental group with the SDK") { check_incremental_group("franz-go"); }

TEST_CASE("classic members of any client stay in a group that becomes incremental and back") {
  const auto [client, assignor] =
      GENERATE(table<std::string, std::string>({{"kcat", "range"},
                                                {"confluent-kafka", "cooperative-sticky"},
                                                {"kafka-python", "range"},
                                                {"java", "range"},
                                                {"franz-go", "cooperative-sticky"},
                                                {"sarama", "range"},
                                                {"kafka-go", "range"}}));
  INFO(client);
  check_classic_members(client, assignor);
}

TEST_CASE("a producer of any client goes on when its topic is deleted and created again") {
  const Driver driver = prepare_driver(GENERATE("confluent-kafka", "kcat", "kafka-python", "java", "franz-go",
                                                "sarama", "kafka-go", "kafkajs"));
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  INFO(driver.client);
  const BrokerProcess broker({.settings = {{"auto.create.topics.enable", "false"}}});
  Admin admin({.brokers = {broker.address()}});
  const TopicPartition where{kTopic, 0};
  admin.create_topic({.name = kTopic, .partitions = 1});
  Process producer(driver.with({"trickle", broker.kafka_address(), kTopic}), {.keep_input_open = true});
  const auto stored = [&] {
    return Consumer({.brokers = {broker.address()}}).end_offsets({where}).at(where);
  };
  // kcat reads its input in blocks, and these lines fill whole ones.
  const std::string line = std::string(4095, 'v') + "\n";
  producer.write(line + line + line);
  REQUIRE(eventually([&] { return stored() == 3; }));

  admin.delete_topic(kTopic);
  admin.create_topic({.name = kTopic, .partitions = 1});
  producer.write(line + line);
  producer.close_input();
  const Outcome outcome = producer.wait();
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
  CHECK(stored() == 2);
}

}  // namespace
}  // namespace baton::test::interop
