// What every MetadataStore promises. Each test runs against the embedded store and against etcd.

#include "broker/metadata/embedded_store.h"
#include "tests/metadata_store/fixture.h"
#include "tests/support/etcd_process.h"
#include "tests/support/temp_dir.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::ok;

class EmbeddedStore : public BlockingStore {
 public:
  EmbeddedStore() { reopen(); }
  ~EmbeddedStore() { store.reset(); }

  void reopen() {
    store.reset();
    store = ok(open_embedded_store(folder_.path() / "metadata", reserve_, store_threads().control));
  }

 private:
  test::TempDir folder_;
  DiskReserve reserve_{folder_.path() / "reserve"};
};

class EtcdStore : public BlockingStore {
 public:
  // A long prefix, which must not count against a transaction's limits.
  EtcdStore() { store = on_etcd(cluster_.endpoints(), std::string(200, 'p')).store; }

 private:
  test::EtcdCluster cluster_;
};

#define TEST_EACH_STORE(name) TEMPLATE_TEST_CASE(name, "", EmbeddedStore, EtcdStore)

TEST_EACH_STORE("A read gives the keys under a prefix in order") {
  const TestType store;
  store.put("b/2", "two");
  const Revision written = store.put("b/1", "");
  const Revision last = store.put("b0", "other");
  CHECK(store.read("b/") == Strings{"b/1=", "b/2=two"});
  CHECK(store.read().size() == 3);
  CHECK(store.read("a").empty());
  CHECK(ok(store.entries("b/")).revision == last);
  CHECK(ok(store.entries("b/")).entries.front().revision == written);
}

TEST_EACH_STORE("Keys and values may hold any bytes") {
  const TestType store;
  const std::string odd("\xff\0\xff", 3);
  store.put(odd, odd);
  store.put(odd + "\xff", "2");
  store.put(std::string("\xff\x01"), "3");
  CHECK(store.read(odd) == Strings{odd + "=" + odd, odd + "\xff=2"});
  CHECK(store.read("\xff").size() == 3);
}

TEST_EACH_STORE("A transaction writes everything if its guards hold and otherwise nothing") {
  const TestType store;
  const Revision first = store.put("a", "1");
  CHECK_FALSE(ok(store.commit({.guards = {{"a", kAbsent}}, .writes = {{"a", "2"}, {"b", "2"}}})));
  CHECK_FALSE(ok(store.commit({.guards = {{"a", first}, {"b", first}}, .writes = {{"b", "2"}}})));
  CHECK(store.read() == Strings{"a=1"});

  CHECK(ok(store.commit({.guards = {{"a", first}, {"b", kAbsent}}, .writes = {{.key = "a"}, {"b", "2"}}})) ==
        first + 1);
  CHECK(store.read() == Strings{"b=2"});
}

TEST_EACH_STORE("A commit that changes nothing gives the current revision and reports nothing") {
  const TestType store;
  const Revision start = store.put("a", "1");
  const Changes changes(store, "", start);
  CHECK(ok(store.commit({})) == start);
  CHECK(ok(store.commit({.guards = {{"a", start}}})) == start);
  CHECK(ok(store.commit({.writes = {{.key = "missing"}}})) == start);
  CHECK_FALSE(ok(store.commit({.guards = {{"a", kAbsent}}})));
  store.put("a", "2");
  CHECK(changes.seen(1) == Strings{"a=2"});
}

TEST_EACH_STORE("A transaction may reach all its limits at once and exceed none") {
  const TestType store;
  MetadataTxn full;
  for (int i = 100; i < 228; ++i) {
    full.guards.push_back({std::to_string(i), kAbsent});
    full.writes.push_back({std::to_string(i), std::string(10'931, 'x')});
  }
  full.writes.back().value->append(64, 'x');
  CHECK(ok(store.commit(full)).has_value());

  full.writes.back().value->push_back('x');
  CHECK(code_of(store.commit(full)) == ErrorCode::kInvalidRequest);
  for (MetadataTxn::Write& write : full.writes) write.value = "short";
  full.writes.push_back({"one more", "x"});
  CHECK(code_of(store.commit(full)) == ErrorCode::kInvalidRequest);
  CHECK(code_of(store.commit({.writes = {{"k", "1"}, {"k", "2"}}})) == ErrorCode::kInvalidRequest);
  CHECK(ok(store.entries()).entries.size() == 128);
}

TEST_EACH_STORE("A watch reports each transaction under its prefix until it is cancelled") {
  const TestType store;
  const Revision start = store.put("w/before", "0");
  store.put("w/a", "1");
  Changes changes(store, "w/", start);
  store.put("other", "2");
  const auto last = ok(store.commit({.writes = {{.key = "w/a"}, {"x", "3"}, {"w/b", "3"}}}));
  CHECK(ok(changes.reports(2).back()).revision == last);
  CHECK(changes.cancel());

  const Changes witness(store, "w/", store.put("w/late", "4") - 1);
  CHECK(witness.seen(1) == Strings{"w/late=4"});
  CHECK(changes.seen(2) == Strings{"w/a=1", "w/a=(deleted) w/b=3"});
  CHECK_FALSE(changes.cancel());
}

TEST_EACH_STORE("A lease takes its keys with it when it expires or is revoked") {
  const TestType store;
  const LeaseId lasting = store.grant();
  const Changes changes(store, "", store.put("lasting", "1", lasting));
  const LeaseId brief = store.grant(Millis{1'500});
  store.put("brief", "2", brief);

  CHECK(changes.seen(2) == Strings{"brief=2", "brief=(deleted)"});
  CHECK_FALSE(ok(store.renew(brief)));
  CHECK(code_of(store.commit({.writes = {{"brief", "3", brief}}})) == ErrorCode::kInvalidRequest);

  CHECK(ok(store.renew(lasting)));
  CHECK(store.read() == Strings{"lasting=1"});
  ok(store.revoke(lasting));
  CHECK(store.read().empty());
}

TEST_EACH_STORE("Revoking no lease or one that has ended succeeds") {
  const TestType store;
  const LeaseId lease = store.grant();
  ok(store.revoke(lease));
  ok(store.revoke(lease));
  ok(store.revoke(LeaseId::kNone));
  CHECK_FALSE(ok(store.renew(LeaseId::kNone)));
}

TEST_CASE_METHOD(EmbeddedStore, "The embedded store keeps values and revisions but no leased keys") {
  const Revision kept = put("kept", "1");
  const Revision last = put("leased", "2", grant());
  reopen();
  CHECK(read() == Strings{"kept=1"});
  CHECK(ok(commit({.guards = {{"kept", kept}}, .writes = {{"kept", "3"}}})) > last);
}

TEST_CASE_METHOD(EmbeddedStore, "The embedded store ends a watch from before it was opened") {
  const Revision start = put("a", "1");
  put("a", "2");
  reopen();
  Changes changes(*this, "", start);
  CHECK(changes.seen(1) == Strings{"OFFSET_OUT_OF_RANGE"});
  CHECK_FALSE(changes.cancel());
}

}  // namespace
}  // namespace baton::broker
