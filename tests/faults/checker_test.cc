#include "tests/faults/checker.h"

#include <algorithm>
#include <set>

#include "proto/batch_builder.h"
#include "proto/offsets_topic.h"
#include "tests/faults/schedule.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

std::string batch_at(Offset offset, NullableBytes key, NullableBytes value) {
  BatchBuilder builder;
  builder.append({.timestamp = 1, .key = key, .value = value});
  std::string batch = std::move(builder).finish();
  stamp_position(batch, offset, 0);
  return batch;
}

// A faultless run on one partition, for each test to spoil.
struct Run {
  Run() {
    store({"a:0", "b:0", "a:1"});
    history.acknowledged = history.delivered;
    history.commits = {{0, 1, "first"}, {0, 3, "second"}};
    history.resumptions = {{.offset = 0, .committed = 0}, {.offset = 1, .committed = 1}};
    store_commits(history.commits);
    aftermath.committed = {{0, 3}};
  }

  // The group reads whatever is stored.
  void store(const Names& values) {
    history.delivered.clear();
    std::string log;
    for (Offset offset = 0; const std::string& value : values) {
      history.delivered.push_back({0, offset, value});
      log += batch_at(offset++, std::nullopt, value);
    }
    replicate({kTopic, 0}, log);
  }

  void store_commits(const std::vector<Commit>& commits) {
    std::string log;
    for (Offset offset = 0; const Commit& commit : commits) {
      const auto [key, value] = offsets_topic::encode(offsets_topic::OffsetRecord{
          kGroup,
          {kTopic, 0},
          offsets_topic::CommittedOffset{.offset = commit.offset, .metadata = commit.note}});
      log += batch_at(offset++, key, *value);
    }
    replicate(offsets, log);
  }

  void replicate(const TopicPartition& where, const std::string& log) {
    for (const NodeId node : {1, 2, 3}) aftermath.nodes[node][where] = log;
  }

  Names broken_rules() const {
    Names rules = find_violations(history, aftermath);
    for (std::string& rule : rules) rule.resize(rule.find(':'));
    return rules;
  }

  const TopicPartition offsets{std::string(kOffsetsTopic), 2};
  History history;
  Aftermath aftermath;
};

TEST_CASE_METHOD(Run, "the checker allows unacknowledged records and repeated deliveries") {
  CHECK(broken_rules().empty());
  store({"a:0", "b:0", "a:1", "b:1"});
  history.delivered.push_back({0, 2, "a:1"});
  CHECK(broken_rules().empty());
}

TEST_CASE_METHOD(Run, "the checker finds records that are lost or moved or repeated or out of order") {
  store({"a:0", "b:0"});
  CHECK(find_violations(history, aftermath) ==
        Names{"lost record: a:1 at offset 2 of partition 0, which holds nothing"});
  store({"b:0", "a:0", "a:1"});
  CHECK(find_violations(history, aftermath) ==
        Names{"lost record: a:0 at offset 0 of partition 0, which holds b:0 (and 1 more)"});
  store({"a:0", "b:0", "a:1", "a:1"});
  CHECK(broken_rules() == Names{"repeated record"});
  store({"a:0", "b:0", "a:1", "b:2", "b:1"});
  CHECK(broken_rules() == Names{"reordered record"});
}

TEST_CASE_METHOD(Run, "the checker finds what the group saw wrongly or not at all") {
  history.delivered[1].value = "c:0";
  CHECK(broken_rules() == Names{"changed record"});
  history.delivered.erase(history.delivered.begin() + 1);
  CHECK(broken_rules() == Names{"skipped record"});
  history.errors = {"timed out"};
  CHECK(broken_rules() == Names{"client error", "skipped record"});
}

TEST_CASE_METHOD(Run, "the checker finds a lost commit") {
  SECTION("that a later one hides") { store_commits({history.commits.back()}); }
  SECTION("that the coordinator has forgotten") { aftermath.committed = {{0, 1}}; }
  SECTION("of a group that is gone") { aftermath.committed.clear(); }
  SECTION("that a new owner did not resume from") { history.resumptions.back().offset = 0; }
  CHECK(broken_rules() == Names{"lost commit"});
}

TEST_CASE_METHOD(Run, "the checker finds replicas that differ") {
  SECTION("in an epoch") { stamp_position(aftermath.nodes[3][{kTopic, 0}], 0, 7); }
  SECTION("in length") { aftermath.nodes[2][offsets].pop_back(); }
  SECTION("by a missing partition") { aftermath.nodes[2].erase(offsets); }
  SECTION("by an extra partition") { aftermath.nodes[2][{kTopic, 1}] = batch_at(0, std::nullopt, "c:0"); }
  CHECK(broken_rules() == Names{"unequal replicas"});
}

TEST_CASE_METHOD(Run, "the checker finds damage that all replicas share") {
  std::string tail = batch_at(3, std::nullopt, "a:2");
  SECTION("a flipped bit") { tail.back() ^= 1; }
  SECTION("a torn batch") { tail.pop_back(); }
  SECTION("a gap") { stamp_position(tail, 4, 0); }
  replicate({kTopic, 0}, aftermath.nodes[1][{kTopic, 0}] + tail);
  CHECK(broken_rules() == Names{"damaged log"});
}

TEST_CASE("a schedule follows from its seed and has every kind of fault and one wipe") {
  const int seed = GENERATE(1, 2, 3);
  const Millis length = GENERATE(1s, 25s, 600s);
  const std::vector<Fault> schedule = make_schedule(seed, length);
  CHECK((schedule == make_schedule(seed, length)));
  CHECK((schedule != make_schedule(seed + 1, length)));
  std::set<FaultKind> kinds;
  for (const Fault& fault : schedule) kinds.insert(fault.kind);
  CHECK(std::ssize(kinds) == kFaultKinds);
  CHECK(std::ranges::count(schedule, FaultKind::kWipeNode, &Fault::kind) == 1);
}

}  // namespace
}  // namespace baton::test
