#include <string>
#include <vector>

#include "broker/metadata/await.h"
#include "broker/metadata/catalog.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/embedded_store.h"
#include "broker/metadata/node_registration.h"
#include "broker/metadata/producer_ids.h"
#include "broker/metadata/schema.h"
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
    store.reset();
    store = ok(open_embedded_store(folder_.path() / "metadata", reserve_));
  }

  Result<std::optional<Revision>> commit(Transaction transaction) {
    return await(*store, &MetadataStore::commit, std::move(transaction));
  }

  void commit_all(const std::vector<Transaction>& steps) {
    for (const Transaction& step : steps) REQUIRE(ok(commit(step)).has_value());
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
  std::unique_ptr<MetadataStore> store;
};

TopicInfo new_topic(const std::string& name, std::int32_t partitions) {
  return changes::with_partitions({.name = name, .id = Uuid::random()}, partitions, 1);
}

TEST_CASE_METHOD(StoreFixture, "A node is listed while it is registered and returns after losing its lease") {
  const auto catalog = ok(Catalog::load(*store));
  {
    NodeRegistration registration(*store, {7, {{"grpc", "default", "localhost", 7092}}},
                                  std::chrono::seconds(3));
    const Revision entered = ok(registration.start());
    ok(catalog->wait_for(entered));
    CHECK(catalog->nodes().at(0).find("grpc", "default")->port == 7092);
    CHECK(catalog->nodes().at(0).find("grpc", "other") == nullptr);

    ok(await(*store, &MetadataStore::revoke_lease, LeaseId{1}));
    REQUIRE(eventually([&] { return catalog->nodes().size() == 1; }));
    CHECK(code_of(NodeRegistration(*store, {.id = 7}).start()) == ErrorCode::kInvalidConfig);
  }
  CHECK(catalog->nodes().empty());
}

TEST_CASE_METHOD(StoreFixture, "No producer id is given twice by two nodes or across a restart") {
  ProducerIds first(*store);
  ProducerIds second(*store);
  CHECK(ok(first.next()) == 0);
  CHECK(ok(second.next()) == 10'000);
  for (int i = 1; i < 10'000; ++i) ok(first.next());
  CHECK(ok(first.next()) == 20'000);
  reopen();
  CHECK(ok(ProducerIds(*store).next()) == 30'000);
}

TEST_CASE_METHOD(StoreFixture, "A huge topic appears whole or not at all and its remains can be cleared") {
  const TopicInfo topic = new_topic("wide", 100'000);
  std::vector<Transaction> steps = changes::create_topic(topic);
  REQUIRE(steps.size() > 2);
  const bool finished = GENERATE(true, false);
  if (!finished) steps.pop_back();
  commit_all(steps);

  reopen();
  const auto catalog = ok(Catalog::load(*store));
  if (finished) {
    CHECK(catalog->leftovers().empty());
    CHECK(ok(catalog->find("wide"))->partition(99'999).leader == 1);
    commit_all(changes::delete_topic(*ok(catalog->find("wide"))));
  }
  CHECK(code_of(catalog->find("wide")) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(catalog->partition_count() == 0);
  REQUIRE(catalog->leftovers().size() == 1);
  commit_all(changes::clear_leftovers(topic.id, catalog->page_numbers(topic.id)));
  CHECK(read("").empty());
}

TEST_CASE_METHOD(StoreFixture, "Growth that is cut short changes nothing and can be repeated") {
  const auto catalog = ok(Catalog::load(*store));
  const auto current = [&] { return ok(catalog->find("orders")); };
  const auto growth_to = [&](std::int32_t count) {
    return changes::update_topic(*current(), changes::with_partitions(*current(), count, 1));
  };
  commit_all(changes::create_topic(new_topic("orders", 130)));
  commit_all(changes::renew_leader_epochs(catalog->topics(), 1));

  commit_all({growth_to(50'000).front()});
  CHECK(current()->partition_count == 130);

  commit_all(growth_to(300));
  CHECK(catalog->partition_count() == 300);
  CHECK(current()->partition(129).leader_epoch == 1);
  CHECK(current()->partition(130).leader_epoch == 0);
  CHECK(current()->partition(299).replicas == std::vector<NodeId>{1});
}

TEST_CASE_METHOD(StoreFixture, "Of two changes made from the same state only the first lands") {
  const auto catalog = ok(Catalog::load(*store));
  commit_all(changes::create_topic(new_topic("orders", 3)));
  CHECK_FALSE(ok(commit(changes::create_topic(new_topic("orders", 5)).front())));

  const TopicPtr before = ok(catalog->find("orders"));
  commit_all(changes::renew_leader_epochs({before}, 1));
  CHECK_FALSE(ok(commit(changes::update_topic(*before, changes::with_partitions(*before, 4, 1)).front())));
}

TEST_CASE("Metadata in a newer format is refused") {
  CHECK(code_of(schema::decode_cluster("\x08\x02")) == ErrorCode::kUnsupportedVersion);
  const Uuid id = Uuid::random();
  CHECK(ok(schema::decode_cluster(schema::encode_cluster(id))) == id);
}

}  // namespace
}  // namespace baton::broker
