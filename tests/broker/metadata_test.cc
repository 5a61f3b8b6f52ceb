#include <set>
#include <string>
#include <vector>

#include "broker/cluster/registration.h"
#include "broker/metadata/await.h"
#include "broker/metadata/catalog.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/embedded_store.h"
#include "broker/metadata/producer_ids.h"
#include "broker/metadata/schema.h"
#include "broker/support/executors.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"
#include "tests/support/temp_dir.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::eventually;
using test::ok;
using Strings = std::vector<std::string>;

std::string as_text(const Entry& entry) { return entry.key + "=" + entry.value.value_or("(deleted)"); }

class StoreFixture {
 public:
  StoreFixture() { reopen(); }

  void reopen() {
    writer.reset();
    catalog.reset();
    store.reset();
    store = ok(open_embedded_store(folder_.path() / "metadata", reserve_, executors.control));
    const std::string key(schema::kClusterKey);
    ok(commit({.guards = {{key, kAbsent}}, .writes = {{key, schema::encode_cluster({Uuid::random()})}}}));
    ok(await(catalog.emplace(*store, executors.control), &Catalog::load));
    writer.emplace(metadata());
  }

  MetadataAccess metadata() { return {*store, *catalog, executors.control, /*is_shared=*/true}; }

  Result<std::optional<Revision>> commit(MetadataTxn transaction) {
    return await(*store, &MetadataStore::commit, std::move(transaction));
  }

  void commit_all(const std::vector<MetadataTxn>& steps) {
    for (const MetadataTxn& step : steps)
      ok(await(*catalog, &Catalog::when_applied, ok(commit(step)).value()));
  }

  Strings read(const std::string& prefix) {
    Strings found;
    const Entries all = ok(await(*store, &MetadataStore::read, prefix));
    for (const Entry& entry : all.entries) found.push_back(as_text(entry));
    return found;
  }

 private:
  test::TempDir folder_;
  DiskReserve reserve_{folder_.path() / "reserve"};

 public:
  Executors executors{/*is_clustered=*/false};
  std::unique_ptr<MetadataStore> store;
  std::optional<Catalog> catalog;
  std::optional<MetadataWriter> writer;
};

TopicInfo grown(const TopicInfo& topic, std::int32_t total) {
  const PartitionState on_one{.leader = 1, .replicas = {1}};
  return changes::with_partitions(
      topic, std::vector(static_cast<std::size_t>(total - topic.partition_count), on_one));
}

TopicInfo new_topic(const std::string& name, std::int32_t partitions) {
  return grown({.name = name, .id = Uuid::random()}, partitions);
}

std::vector<MetadataTxn> raise_epochs(const TopicPtr& raised) {
  return changes::edit_partitions({raised},
                                  [](const TopicInfo& topic, PartitionIndex index, Revision /*seen*/) {
                                    PartitionState state = topic.partition(index);
                                    ++state.leader_epoch;
                                    return state;
                                  });
}

TEST_CASE_METHOD(StoreFixture, "A node is listed while it is registered and returns after losing its lease") {
  const auto listed = [&] {
    ok(await(*writer, &MetadataWriter::catch_up));
    return catalog->roster();
  };
  Registration registration(*store, catalog->roster()->cluster, catalog->roster()->cluster_revision,
                            {.id = 7}, std::chrono::seconds(3), executors.lease);
  ok(registration.start({.disk = Uuid::random(), .run = 1}));
  ok(registration.update(NodeInfo::Phase::kServing, {{"grpc", "default", "localhost", 7092}}));
  ok(await(*store, &MetadataStore::revoke_lease, registration.lease()));
  REQUIRE(eventually([&] { return listed()->is_serving(7); }));
  CHECK(listed()->node(7)->find("grpc", "default")->port == 7092);
  CHECK(listed()->node(7)->find("grpc", "other") == nullptr);

  Registration twin(*store, catalog->roster()->cluster, catalog->roster()->cluster_revision, {.id = 7},
                    std::chrono::seconds(3), executors.lease);
  CHECK(code_of(twin.start(*listed()->member(7))) == ErrorCode::kInvalidConfig);
  registration.withdraw();
  CHECK(listed()->nodes.empty());
  CHECK(listed()->member(7)->run == 1);
}

TEST_CASE_METHOD(StoreFixture, "No producer id is given twice by two nodes or across a restart") {
  ProducerIds first(metadata());
  ProducerIds second(metadata());
  std::set<ProducerId> given{ok(await(first, &ProducerIds::next)), ok(await(second, &ProducerIds::next))};
  for (int i = 0; i < 10'000; ++i) given.insert(ok(await(first, &ProducerIds::next)));
  reopen();
  given.insert(ok(await(ProducerIds(metadata()), &ProducerIds::next)));
  CHECK(given.size() == 10'003);
}

TEST_CASE_METHOD(StoreFixture, "Producer ids still rise after the store has gone back to an old backup") {
  const ProducerId given = ok(await(ProducerIds(metadata()), &ProducerIds::next));
  const TimestampMs given_at = wall_now();
  REQUIRE(eventually([&] { return wall_now() > given_at; }));
  const MetadataTxn restore{
      .writes = {{std::string(schema::kProducerIdsKey), schema::encode_producer_ids(0)}}};
  ok(await(*store, &MetadataStore::commit, restore));
  CHECK(ok(await(ProducerIds(metadata()), &ProducerIds::next)) > given);
}

TEST_CASE_METHOD(StoreFixture, "A huge topic appears whole or not at all and its remains can be cleared") {
  const TopicInfo topic = new_topic("wide", 100'000);
  std::vector<MetadataTxn> steps = changes::create_topic(topic, 1);
  REQUIRE(steps.size() > 2);
  const bool finished = GENERATE(true, false);
  if (!finished) steps.pop_back();
  commit_all(steps);

  reopen();
  if (finished) {
    CHECK(catalog->leftovers_of(1).empty());
    CHECK(ok(catalog->find("wide"))->partition(99'999).leader == 1);
    commit_all(changes::delete_topic(*ok(catalog->find("wide")), {1, 2}));
    commit_all(changes::clear_leftovers(catalog->leftovers_of(1).at(0), 2, catalog->page_numbers(topic.id)));
  }
  CHECK(code_of(catalog->find("wide")) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(catalog->partition_count() == 0);
  CHECK(catalog->leftovers_of(1).at(0).nodes == std::vector<NodeId>{1});
  commit_all(changes::clear_leftovers(catalog->leftovers_of(1).at(0), 1, catalog->page_numbers(topic.id)));
  CHECK(read("pages/").empty());
  CHECK(read("leftovers/").empty());
}

TEST_CASE_METHOD(StoreFixture, "Growth that is cut short changes nothing and can be repeated") {
  const auto current = [&] { return ok(catalog->find("orders")); };
  const auto growth_to = [&](std::int32_t count) {
    return changes::update_topic(*current(), grown(*current(), count));
  };
  commit_all(changes::create_topic(new_topic("orders", 130), 1));
  commit_all(raise_epochs(current()));

  commit_all({growth_to(50'000).front()});
  CHECK(current()->partition_count == 130);

  commit_all(growth_to(300));
  CHECK(catalog->partition_count() == 300);
  CHECK(current()->partition(129).leader_epoch == 1);
  CHECK(current()->partition(130).leader_epoch == 0);
  CHECK(current()->partition(299).replicas == std::vector<NodeId>{1});
}

TEST_CASE_METHOD(StoreFixture, "Of two changes made from the same state only the first lands") {
  commit_all(changes::create_topic(new_topic("orders", 3), 1));
  CHECK_FALSE(ok(commit(changes::create_topic(new_topic("orders", 5), 1).front())));

  const TopicPtr before = ok(catalog->find("orders"));
  commit_all(raise_epochs(before));
  CHECK_FALSE(ok(commit(changes::update_topic(*before, grown(*before, 4)).front())));
}

TEST_CASE_METHOD(StoreFixture, "A writer that is overtaken plans again from the winner's state") {
  commit_all(changes::create_topic(new_topic("orders", 3), 1));
  int plans = 0;
  ok(await(*writer, &MetadataWriter::update, [&] {
    const std::vector<MetadataTxn> steps = raise_epochs(ok(catalog->find("orders")));
    if (++plans == 1) BATON_CHECK(commit(steps.front()));
    return steps;
  }));
  CHECK(plans == 2);
  CHECK(ok(catalog->find("orders"))->partition(0).leader_epoch == 2);
}

TEST_CASE_METHOD(StoreFixture, "Nothing is written to or taken from a store that has lost the cluster") {
  commit_all(changes::create_topic(new_topic("orders", 3), 1));
  ok(commit({.writes = {{.key = std::string(schema::kClusterKey)}, {.key = schema::topic_key("orders")}}}));
  const Status written =
      await(*writer, &MetadataWriter::update, [] { return changes::create_topic(new_topic("late", 1), 1); });
  REQUIRE(code_of(written) == ErrorCode::kBrokerNotAvailable);
  CHECK(test::contains(written.error().message, "wiped"));
  CHECK(read("topics/").empty());
  CHECK(catalog->find("orders"));
}

TEST_CASE("Metadata in a newer format is refused") {
  CHECK(code_of(schema::decode_cluster("\x08\x03")) == ErrorCode::kUnsupportedVersion);
  const Uuid id = Uuid::random();
  const std::string at_next_level = schema::encode_cluster({.id = id, .level = kSupportedLevel + 1});
  CHECK(code_of(schema::decode_cluster(at_next_level)) == ErrorCode::kUnsupportedVersion);
  CHECK(ok(schema::decode_cluster(schema::encode_cluster({id}))).id == id);
}

}  // namespace
}  // namespace baton::broker
