#include <mutex>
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

  Revision put(const std::string& key, const std::string& value, LeaseId lease = LeaseId::kNone) {
    return ok(commit({.writes = {{key, value, lease}}})).value();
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

// Collects what a watch reports.
class Changes {
 public:
  MetadataStore::Watcher watcher() {
    return [this](const Result<Entries>& changes) {
      const std::scoped_lock lock(mutex_);
      if (!changes) return seen_.push_back("ended");
      for (const Entry& entry : changes->entries) seen_.push_back(as_text(entry));
    };
  }

  Strings seen() const {
    const std::scoped_lock lock(mutex_);
    return seen_;
  }

 private:
  mutable std::mutex mutex_;
  Strings seen_;
};

TopicInfo new_topic(const std::string& name, std::int32_t partitions) {
  return changes::with_partitions({.name = name, .id = Uuid::random()}, partitions, 1);
}

TEST_CASE_METHOD(StoreFixture, "A read gives the keys under a prefix in order") {
  put("b/2", "two");
  put("b/1", "");
  put("c", "other");
  CHECK(read("b/") == Strings{"b/1=", "b/2=two"});
  CHECK(read("").size() == 3);
  CHECK(read("a").empty());
}

TEST_CASE_METHOD(StoreFixture, "A transaction writes everything if its guards hold and otherwise nothing") {
  const Revision first = put("a", "1");
  CHECK_FALSE(ok(commit({.guards = {{"a", kAbsent}}, .writes = {{"a", "2"}, {"b", "2"}}})));
  CHECK_FALSE(ok(commit({.guards = {{"a", first}, {"b", first}}, .writes = {{"b", "2"}}})));
  CHECK(read("") == Strings{"a=1"});

  CHECK(ok(commit({.guards = {{"a", first}, {"b", kAbsent}}, .writes = {{.key = "a"}, {"b", "2"}}})) ==
        first + 1);
  CHECK(read("") == Strings{"b=2"});
}

TEST_CASE_METHOD(StoreFixture, "The store refuses what etcd would refuse") {
  Transaction wide;
  for (int i = 0; i < 128; ++i) wide.writes.push_back({std::to_string(i), "x"});
  CHECK(ok(commit(wide)).has_value());
  wide.writes.push_back({"one more", "x"});
  CHECK(code_of(commit(wide)) == ErrorCode::kInvalidRequest);

  CHECK(ok(commit({.writes = {{"k", std::string(1'399'999, 'x')}}})).has_value());
  CHECK(code_of(commit({.writes = {{"k", std::string(1'400'000, 'x')}}})) == ErrorCode::kInvalidRequest);
  CHECK(code_of(commit({.writes = {{"k", "1"}, {"k", "2"}}})) == ErrorCode::kInvalidRequest);
  CHECK(read("one more").empty());
}

TEST_CASE_METHOD(StoreFixture, "Values and revisions survive reopening and leased keys do not") {
  const Revision kept = put("kept", "1");
  const LeaseId lease = ok(await(*store, &MetadataStore::grant_lease, std::chrono::hours(1)));
  const Revision last = put("leased", "2", lease);
  reopen();
  CHECK(read("") == Strings{"kept=1"});
  CHECK(ok(commit({.guards = {{"kept", kept}}, .writes = {{"kept", "3"}}})) > last);
}

TEST_CASE_METHOD(StoreFixture, "A watch reports each change under its prefix until it is cancelled") {
  const Revision start = put("w/before", "0");
  put("w/a", "1");
  Changes changes;
  const WatchId watch = store->watch("w/", start, changes.watcher());
  put("other", "2");
  commit_all({{.writes = {{.key = "w/a"}, {"w/b", "3"}}}});
  CHECK(await(*store, &MetadataStore::cancel, watch));
  put("w/late", "4");
  CHECK(changes.seen() == Strings{"w/a=1", "w/a=(deleted)", "w/b=3"});
}

TEST_CASE_METHOD(StoreFixture, "A watch from a revision that is no longer kept ends rather than skips") {
  const Revision start = put("a", "1");
  put("a", "2");
  reopen();
  Changes changes;
  CHECK_FALSE(await(*store, &MetadataStore::cancel, store->watch("", start, changes.watcher())));
  CHECK(changes.seen() == Strings{"ended"});
}

TEST_CASE_METHOD(StoreFixture, "A lease takes its keys with it when it expires or is revoked") {
  const LeaseId lasting = ok(await(*store, &MetadataStore::grant_lease, std::chrono::hours(1)));
  const LeaseId brief = ok(await(*store, &MetadataStore::grant_lease, std::chrono::seconds(2)));
  put("brief", "1", brief);
  put("lasting", "2", lasting);

  REQUIRE(eventually([&] { return read("") == Strings{"lasting=2"}; }));
  CHECK_FALSE(ok(await(*store, &MetadataStore::renew_lease, brief)));
  CHECK(code_of(commit({.writes = {{"brief", "3", brief}}})) == ErrorCode::kInvalidRequest);

  CHECK(ok(await(*store, &MetadataStore::renew_lease, lasting)));
  ok(await(*store, &MetadataStore::revoke_lease, lasting));
  CHECK(read("").empty());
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
