// A source that is wrong, or goes wrong, changes nothing here.
#include "broker/mirrors/source_batches.h"
#include "tests/mirrors/sites.h"
#include "tests/support/web.h"

namespace baton::test::sdk {
namespace {

// With ten records copied, and a second topic that must go on.
struct CopiedSites : Sites {
  CopiedSites() {
    there.create_topic({.name = "healthy", .partitions = 1});
    write(10);
    start_mirror();
    await_copy(here, "orders", 10);
    before = contents(copy);
  }

  void expect(MirroredState state, std::string_view cause) {
    await_topic(here, "orders", [&](const MirroredTopic& topic) {
      return topic.state == state && contains(topic.problem, cause);
    });
    write(1, "healthy");
    await_copy(here, "healthy", 1);
    CHECK(contents(copy) == before);
    CHECK(metric_of(copy.http_address(), R"(baton_mirror_failing_partitions{mirror="old",topic="orders"})") ==
          1);
  }

  std::vector<std::string> before;
};

TEST_CASE_METHOD(Sites, "a mirror that cannot work is refused with the cause") {
  const auto refusal_of = [&](const std::function<void(MirrorDefinition&)>& spoil) -> std::string {
    MirrorDefinition mirror = definition();
    spoil(mirror);
    return error_from([&] { here.create_mirror(mirror); }).what();
  };
  CHECK(contains(refusal_of([&](auto& mirror) { mirror.source.brokers = {copy.kafka_address()}; }),
                 "cannot mirror itself"));
  CHECK(contains(refusal_of([&](auto& mirror) { mirror.source.brokers = {source.http_address()}; }),
                 source.http_address()));
  CHECK(contains(refusal_of([&](auto& mirror) { mirror.source.brokers = {source.address()}; }),
                 source.address()));
  CHECK(contains(refusal_of([](auto& mirror) { mirror.source.brokers = {"no port"}; }), "'no port'"));
  CHECK(contains(refusal_of([](auto& mirror) { mirror.source.mechanism = "GSSAPI"; }), "not 'GSSAPI'"));
  CHECK(contains(refusal_of([](auto& mirror) { mirror.topics = "*"; }), "is not valid"));
  CHECK(contains(refusal_of([](auto& mirror) { mirror.name = "a/b"; }), "is no mirror's name"));
  source.stop();
  CHECK(contains(refusal_of([](auto& /*mirror*/) {}), "refused"));
  CHECK(here.list_mirrors().empty());
  CHECK(error_from([&] { here.describe_mirror(kMirror); }).code() == ErrorCode::kResourceNotFound);
}

TEST_CASE_METHOD(Sites, "a topic that exists here is left alone") {
  write(3);
  there.create_topic({.name = "healthy", .partitions = 1});
  Producer({.brokers = {copy.address()}}).send({.topic = "orders", .value = "mine", .partition = 0}).get();
  CHECK(contains(here.plan_mirror(definition()).topics.at(1).problem, "exists here already"));
  start_mirror();
  CHECK(contains(await_problem("orders", MirroredState::kNotCopied), "exists here already"));
  await_copy(here, "healthy");
  CHECK(stored_values(copy, kOrders) == std::vector<std::string>{"mine"});
  CHECK(contains(here.promote_mirror(kMirror).at(0).refusal, "topic orders has not been copied"));
  here.delete_topic("orders");
  await_copy(here, "orders", 3);
}

TEST_CASE_METHOD(CopiedSites, "a topic that is deleted at the source stays here") {
  there.delete_topic("orders");
  expect(MirroredState::kCopying, "no longer has");
}

TEST_CASE_METHOD(CopiedSites, "a topic that is recreated at the source stops") {
  there.delete_topic("orders");
  there.create_topic({.name = "orders", .partitions = 1});
  write(20, "orders", "another");
  expect(MirroredState::kStopped, "created again");
  CHECK(contains(error_from([&] { here.promote_mirror(kMirror); }).what(), "only a forced promotion"));
  promote_all(here, {.force = true});
  CHECK(contents(copy) == before);
}

TEST_CASE_METHOD(CopiedSites, "a topic that has expired past the copy stops") {
  copy.stop();
  write(10);
  there.delete_records({{kOrders, 15}});
  copy.start();
  expect(MirroredState::kStopped, "deleted offsets 10 to 14");
}

TEST_CASE_METHOD(CopiedSites, "a topic whose source is restored from a backup stops") {
  const TempDir backup;
  source.stop();
  std::filesystem::copy(source.data_dir(), backup.path(), std::filesystem::copy_options::recursive);
  source.start();
  write(5, "orders", "lost");
  await_copy(here, "orders", 15);
  before = contents(copy);
  copy.stop();
  source.stop();
  std::filesystem::remove_all(source.data_dir());
  std::filesystem::copy(backup.path(), source.data_dir(), std::filesystem::copy_options::recursive);
  source.start();
  write(GENERATE(2, 5, 9), "orders", "in their place");
  copy.start();
  expect(MirroredState::kStopped, "truncated or restored");
}

TEST_CASE("a compacted topic stops if the copy may have missed a tombstone") {
  Sites sites;
  sites.source.stop();
  sites.source.options().settings["log.retention.check.interval.ms"] = "20";
  sites.source.start();
  sites.there.create_topic({.name = "profiles",
                            .partitions = 1,
                            .configs = {{"cleanup.policy", "compact"},
                                        {"delete.retention.ms", "1"},
                                        {"segment.ms", "10"},
                                        {"min.cleanable.dirty.ratio", "0"}}});
  Producer producer({.brokers = {sites.source.address()}});
  producer.send({.topic = "profiles", .key = "ann", .value = "here"}).get();
  sites.start_mirror();
  await_copy(sites.here, "profiles", 1);
  sites.copy.stop();
  producer.send({.topic = "profiles", .key = "ann"}).get();
  REQUIRE(eventually([&] {
    producer.send({.topic = "profiles", .key = "bob", .value = "here"}).get();
    return stored_records(sites.source, {"profiles", 0}).at(0).key() == "bob";
  }));
  sites.copy.start();
  CHECK(contains(sites.await_problem("profiles", MirroredState::kStopped),
                 "may have dropped their tombstones"));
}

TEST_CASE_METHOD(CopiedSites, "another cluster at the source's address is not copied") {
  source.stop();
  await_topic(here, "orders", [](const MirroredTopic& topic) {
    return contains(topic.problem, "cannot use the source's broker");
  });
  std::filesystem::remove_all(source.data_dir());
  source.start();
  write(20);
  await_topic(here, "orders", [](const MirroredTopic& topic) {
    return contains(topic.problem, "but the mirror copies cluster");
  });
  CHECK(contents(copy) == before);
}

TEST_CASE("records from before Kafka 0.11 are named as the cause") {
  // Offset 7 and a size of 22; a checksum, format 1 and no codec; a timestamp, and no key or value.
  std::string fetched = std::string("\0\0\0\0\0\0\0\7\0\0\0\26", 12) + std::string("....\1\0", 6) +
                        std::string(8, '\0') + std::string(8, '\xff');
  const auto adopted = broker::adopt_batches(fetched, 0);
  REQUIRE(!adopted);
  CHECK(contains(adopted.error().message, "offset 7 is in a format from before Kafka 0.11"));
}

}  // namespace
}  // namespace baton::test::sdk
