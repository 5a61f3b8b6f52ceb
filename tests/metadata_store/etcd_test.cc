#include <sys/wait.h>

#include <future>

#include "base/server/thread_pool.h"
#include "broker/etcd/transport.h"
#include "tests/metadata_store/fixture.h"
#include "tests/metadata_store/relay.h"
#include "tests/support/etcd_process.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::contains;
using test::EtcdCluster;
using test::eventually;
using test::ok;

// The outcome of a call that is left running.
template <typename T>
class Pending {
 public:
  Callback<T> callback() {
    std::promise<T> promise;
    outcome_ = promise.get_future();
    return [promise = std::move(promise)](T outcome) mutable { promise.set_value(std::move(outcome)); };
  }

  T get() { return outcome_.get(); }

 private:
  std::future<T> outcome_;
};

using PendingCommit = Pending<Result<std::optional<Revision>>>;

// Makes etcd forget what came before `revision`.
void compact(const EtcdCluster& cluster, Revision revision) {
  REQUIRE(revision < 128);  // One byte, in a message written by hand.
  const etcd::Request request{"/etcdserverpb.KV/Compact",
                              {'\x08', static_cast<char>(revision), '\x10', '\x01'}};
  Strand strand(store_threads().control);
  etcd::Transport transport({cluster.endpoint(0)}, std::make_shared<TlsSource>(), {}, *store_threads().rpc,
                            strand);
  Pending<Result<std::string>> compacted;
  strand.post([&, done = compacted.callback()]() mutable {
    transport.call(0, request, steady_now() + test::kPatience, std::move(done));
  });
  const Result<std::string> answer = compacted.get();
  strand.close();
  ok(answer);
}

// Returns once all its threads have stopped.
void freeze(test::Process& process) {
  process.signal(SIGSTOP);
  siginfo_t state{};
  waitid(P_PID, static_cast<id_t>(process.pid()), &state, WSTOPPED | WNOWAIT);
}

// 1.3 MB under 128 keys that no other number gives.
MetadataTxn large_transaction(int number) {
  MetadataTxn transaction;
  for (int i = 0; i < 128; ++i) {
    transaction.writes.push_back({fmt::format("{:03}/{:03}", number, i), std::string(10'400, 'x')});
  }
  return transaction;
}

struct OneMember {
  EtcdCluster cluster;
  BlockingStore store = BlockingStore::on_etcd(cluster.endpoints());
};

struct RelayedMember : OneMember {
  Relay relay{cluster.endpoint(0)};
  BlockingStore relayed = BlockingStore::on_etcd(relay.address());
};

TEST_CASE_METHOD(OneMember, "Two prefixes in one etcd see nothing of each other") {
  const auto other = BlockingStore::on_etcd(cluster.endpoints(), "baton0");
  const Changes changes(store, "", ok(store.entries()).revision);
  other.put("a", "theirs");
  CHECK(ok(store.commit({.guards = {{"a", kAbsent}}, .writes = {{"a", "ours"}}})).has_value());
  CHECK(store.read() == Strings{"a=ours"});
  CHECK(other.read() == Strings{"a=theirs"});
  CHECK(changes.seen(1) == Strings{"a=ours"});
  CHECK(BlockingStore::on_etcd(cluster.endpoints(), "").read() == Strings{"baton/a=ours", "baton0a=theirs"});
}

TEST_CASE_METHOD(OneMember, "A read of 50 MB is one snapshot although writes go on") {
  for (int i = 0; i < 40; ++i) ok(store.commit(large_transaction(i)));
  const auto stamp = [&](int number) {
    const std::string value = std::to_string(number);
    ok(store.commit({.writes = {{"0", value}, {"9", value}}}));
  };
  stamp(0);
  Pending<Result<Entries>> reading;
  store.store->read("", reading.callback());
  for (int i = 1; i <= 20; ++i) stamp(i);

  const Entries all = ok(reading.get());
  REQUIRE(all.entries.size() == (40 * 128) + 2);
  CHECK(std::ranges::adjacent_find(all.entries, std::greater_equal{}, &Entry::key) == all.entries.end());
  CHECK(all.entries.front().value == all.entries.back().value);
  CHECK(all.entries.back().revision == all.revision);
}

TEST_CASE_METHOD(RelayedMember,
                 "A watch that is cut between fragments reports each transaction whole and once") {
  const Revision start = store.put("start", "");
  for (int i = 0; i < 6; ++i) ok(store.commit(large_transaction(i)));
  relay.cut_after(3'000'000);
  const Changes changes(relayed, "", start);
  store.put("end", "");

  const std::vector<Result<Entries>> reports = changes.reports(7);
  REQUIRE(reports.size() == 7);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    CHECK(ok(reports[i]).revision == start + 1 + static_cast<Revision>(i));
    CHECK(reports[i]->entries.size() == (i < 6 ? 128U : 1U));
  }
}

TEST_CASE_METHOD(OneMember, "A watch from a compacted revision ends rather than skips") {
  const Revision start = store.put("a", "1");
  const Revision deleted = ok(store.commit({.writes = {{.key = "a"}}})).value();
  compact(cluster, deleted);
  Changes changes(store, "", start);
  CHECK(changes.seen(1) == Strings{"OFFSET_OUT_OF_RANGE"});
  CHECK_FALSE(changes.cancel());

  const Changes reloaded(store, "", ok(store.entries()).revision);
  store.put("a", "2");
  CHECK(reloaded.seen(1) == Strings{"a=2"});
}

TEST_CASE_METHOD(OneMember, "A watch of a quiet prefix outlasts the compaction of a busy one") {
  const Changes changes(store, "quiet/", store.put("busy", "0"));
  store.put("quiet/a", "1");
  changes.seen(1);
  for (int i = 0; i < 10; ++i) compact(cluster, store.put("busy", "again"));
  store.put("quiet/a", "2");
  CHECK(changes.seen(2) == Strings{"quiet/a=1", "quiet/a=2"});
}

TEST_CASE_METHOD(OneMember, "Values and leases and watches outlast a restart of etcd") {
  const LeaseId lease = store.grant();
  const Changes changes(store, "", store.put("kept", "1", lease));
  store.put("a", "before");
  cluster.kill(0);
  cluster.start(0);
  store.put("a", "after");
  CHECK(ok(store.renew(lease)));
  CHECK(store.read() == Strings{"a=after", "kept=1"});
  CHECK(changes.seen(2) == Strings{"a=before", "a=after"});
}

TEST_CASE("Calls and watches move on from each member that is killed or paused") {
  const bool pause = GENERATE(false, true);
  CAPTURE(pause);
  EtcdCluster cluster(3);
  const auto store = BlockingStore::on_etcd(cluster.endpoints());
  const LeaseId lease = store.grant();
  Revision revision = store.put("turn", "none", lease);
  const Changes changes(store, "", revision);

  Strings expected;
  for (int member = 0; member < cluster.size(); ++member) {
    pause ? freeze(cluster.process(member)) : cluster.kill(member);
    CHECK(ok(store.renew(lease)));
    const MetadataTxn turn{.guards = {{"turn", revision}},
                           .writes = {{"turn", std::to_string(member), lease}}};
    revision = ok(store.commit(turn)).value();
    expected.push_back(fmt::format("turn={}", member));
    CHECK(store.read() == Strings{expected.back()});
    CHECK(changes.seen(expected.size()) == expected);
    pause ? cluster.process(member).signal(SIGCONT) : cluster.start(member);
  }
}

TEST_CASE("Without a quorum calls fail and name each member while a watch waits") {
  EtcdCluster cluster(3);
  const auto store = BlockingStore::on_etcd(cluster.endpoints());
  const Changes changes(store, "", store.put("a", "1"));
  cluster.kill(1);
  cluster.kill(2);

  PendingCommit committing;
  store.store->commit({.writes = {{"a", "lost"}}}, committing.callback());
  const Result<Entries> read = store.entries();
  REQUIRE(code_of(read) == ErrorCode::kBrokerNotAvailable);
  CHECK(read.error().message ==
        fmt::format("cannot reach etcd at {} (no leader), {} (Connection refused), {} (Connection refused)",
                    cluster.endpoint(0), cluster.endpoint(1), cluster.endpoint(2)));
  CHECK(code_of(committing.get()) == ErrorCode::kBrokerNotAvailable);

  cluster.start(1);
  store.put("a", "2");
  CHECK(changes.seen(1) == Strings{"a=2"});
}

TEST_CASE_METHOD(RelayedMember, "A commit whose answer is lost says so and is not sent again") {
  relay.mute_after("the fateful value");
  const auto both = BlockingStore::on_etcd(relay.address() + "," + cluster.endpoint(0));
  PendingCommit committing;
  both.store->commit({.guards = {{"a", kAbsent}}, .writes = {{"a", "the fateful value"}}},
                     committing.callback());
  REQUIRE(eventually([&] { return !store.read().empty(); }));
  relay.reconnect_to(cluster.endpoint(0));

  const auto outcome = committing.get();
  REQUIRE(code_of(outcome) == ErrorCode::kRequestTimedOut);
  CHECK(contains(outcome.error().message, "may or may not have stored the change"));
}

TEST_CASE_METHOD(OneMember, "A watch ends when etcd is wiped") {
  const LeaseId lease = store.grant();
  const Changes changes(store, "", store.put("a", "1"));
  cluster.wipe();
  const Result<Entries> last = changes.reports(1).front();
  REQUIRE(code_of(last) == ErrorCode::kKafkaStorageError);
  CHECK(last.error().message == "etcd was wiped or restored: its revision went back from 2 to 1");
  CHECK(store.read().empty());
  CHECK_FALSE(ok(store.renew(lease)));
}

TEST_CASE_METHOD(RelayedMember, "A watch ends when another etcd with a longer history takes the address") {
  const OneMember other;
  for (int i = 0; i < 5; ++i) other.store.put("foreign", "1");
  const Changes changes(relayed, "", ok(relayed.entries()).revision);
  relay.reconnect_to(other.cluster.endpoint(0));
  const Result<Entries> last = changes.reports(1).front();
  REQUIRE(code_of(last) == ErrorCode::kKafkaStorageError);
  CHECK(contains(last.error().message, "etcd was replaced"));
}

TEST_CASE_METHOD(OneMember, "An interrupted store fails its calls and still cancels watches") {
  const LeaseId lease = store.grant();
  Changes changes(store, "", store.put("a", "1"));
  freeze(cluster.process(0));
  Pending<Result<Entries>> reading;
  store.store->read("", reading.callback());
  store.store->interrupt();
  CHECK(contains(reading.get().error().message, "closed for shutdown"));

  cluster.process(0).signal(SIGCONT);
  CHECK(code_of(store.entries()) == ErrorCode::kBrokerNotAvailable);
  CHECK(code_of(store.commit({})) == ErrorCode::kBrokerNotAvailable);
  CHECK(code_of(store.renew(lease)) == ErrorCode::kBrokerNotAvailable);
  CHECK(code_of(store.revoke(lease)) == ErrorCode::kBrokerNotAvailable);
  CHECK(changes.cancel());
}

TEST_CASE_METHOD(RelayedMember, "Destroying a store fails the calls that etcd has not answered") {
  relay.mute_after("the fateful value");
  relayed.store->watch("", store.put("b", "1"), [](const Result<Entries>& /*changes*/) {});
  PendingCommit committing;
  relayed.store->commit({.writes = {{"a", "the fateful value"}}}, committing.callback());
  REQUIRE(eventually([&] { return !store.read("a").empty(); }));
  Pending<Result<Lease>> granting;
  relayed.store->grant_lease(Millis{2'000}, granting.callback());

  relayed.store.reset();
  CHECK(code_of(committing.get()) == ErrorCode::kRequestTimedOut);
  CHECK(contains(granting.get().error().message, "closed for shutdown"));
}

}  // namespace
}  // namespace baton::broker
