#include <algorithm>
#include <array>
#include <cstdlib>

#include "tests/simulator/members.h"
#include "tests/support/catch.h"

namespace baton::test::simulator {
namespace {

constexpr Millis kTick{100};
constexpr int kTicksWithFaults = 80;
constexpr int kMostTicksToSettle = 300;
constexpr int kTicksAtRest = 5;

const std::array<std::string, 3> kTopics{"a", "b", "c"};
const std::array<std::string, 5> kAssignors{"", "", "range", "roundrobin", "load"};
const std::array<std::string_view, 5> kImposedAssignors{"", "sticky", "sticky", "range", "load"};
const std::array kKinds{make_stream_member, make_heartbeat_member, make_classic_member};

// Up to six members of one to three kinds, of which the first two are static, and what befalls them.
class History {
 public:
  enum class Cast : std::uint8_t { kAny, kLiars, kOnlyClassic };

  explicit History(unsigned seed, Cast cast = Cast::kAny)
      : world_(seed), cast_(cast), assignor_(kAssignors[world_.pick(kAssignors.size())]) {
    for (const auto kind : kKinds) {
      if (world_.one_in(2)) kinds_.push_back(kind);
    }
    if (kinds_.empty()) kinds_.push_back(make_stream_member);
    if (cast == Cast::kOnlyClassic) {
      kinds_ = {make_classic_member};
      assignor_.clear();
    }
    world_.change_topic("a");
    world_.change_topic("b");
    for (std::size_t slot = 0; slot < 3; ++slot) start(slot);
  }

  // What went wrong.
  std::set<std::string> run() {
    for (int tick = 0; tick < kTicksWithFaults; ++tick) {
      if (world_.one_in(3)) inject_fault();
      run_tick();
    }
    world_.calm_down();
    set_paused(false);
    naps_.fill(0);
    int ticks_at_rest = 0;
    for (int tick = 0; tick < kMostTicksToSettle && ticks_at_rest < kTicksAtRest; ++tick) {
      run_tick();
      ticks_at_rest = unrest().empty() ? ticks_at_rest + 1 : 0;
    }
    std::set<std::string> problems = world_.violations();
    if (ticks_at_rest < kTicksAtRest) problems.insert("never settled: " + unrest());
    return problems;
  }

  World& world() { return world_; }

 private:
  std::vector<std::string> some_topics() {
    if (!world_.one_in(3)) return {"a", "b"};
    return {kTopics[world_.pick(kTopics.size())]};
  }

  void start(std::size_t slot) {
    members_[slot].reset();
    members_[slot] = kinds_[world_.pick(kinds_.size())](
        world_, {.name = fmt::format("m{}", ++started_),
                 .instance_id = slot < 2 ? fmt::format("static{}", slot) : "",
                 .assignor = assignor_,
                 .topics = some_topics(),
                 .lies = cast_ == Cast::kLiars});
  }

  void set_paused(bool paused) {
    world_.run([paused](Shard& shard, Step& step) {
      std::ignore = shard.handle(coordinator::PauseRequest{kGroup, paused}, step);
    });
  }

  void inject_fault() {
    const std::size_t slot = world_.pick(members_.size());
    std::unique_ptr<Member>& member = members_[slot];
    if (!member) return start(slot);
    switch (world_.pick(14)) {
      case 0:
        return member.reset();
      case 1:
        member->leave();
        return member.reset();
      case 2:
        member->leave();
        return start(slot);
      case 3:
        return start(slot);
      case 4:
        naps_[slot] = static_cast<int>(world_.pick(35));
        return;
      case 5:
        return member->subscribe(some_topics());
      case 6:
        return world_.fail_over();
      case 7:
        return world_.change_topic(kTopics[world_.pick(kTopics.size())]);
      case 8:
        return world_.run([&](Shard& shard, Step& step) {
          shard.handle(coordinator::LeaveRequest{kGroup, {{member->id()}}, true}, step);
        });
      case 9:
        return set_paused(world_.one_in(3));
      case 10:
        return world_.run([](Shard& shard, Step& step) {
          std::ignore = shard.handle(
              coordinator::CommitRequest{
                  .group_id = kGroup, .offsets = {{.where = {"a", 0}, .offset = 0}}, .is_seek = true},
              step);
        });
      case 11:
        world_.settings().assignor = kImposedAssignors[world_.pick(kImposedAssignors.size())];
        return;
      default:
        return member->lose_connection();
    }
  }

  void run_tick() {
    for (std::size_t slot = 0; slot < members_.size(); ++slot) {
      if (members_[slot] && naps_[slot]-- <= 0) members_[slot]->tick();
    }
    world_.advance(kTick);
  }

  // Empty once the group is exactly the running members, and each wanted partition has a consumer that wants
  // it.
  std::string unrest() {
    std::set<std::string> running;
    std::multiset<TopicPartition> consumed;
    std::set<TopicPartition> wanted;
    auto counts = world_.partition_counts();
    for (const std::unique_ptr<Member>& member : members_) {
      if (!member) continue;
      running.insert(member->id());
      for (const TopicPartition& where : member->consumed()) {
        if (std::ranges::count(member->topics(), where.topic) == 0)
          return member->id() + " has an unwanted partition";
        consumed.insert(where);
      }
      for (const std::string& topic : member->topics()) {
        for (PartitionIndex index = 0; index < counts[topic]; ++index) wanted.insert({topic, index});
      }
    }
    if (!std::ranges::equal(consumed, wanted))
      return fmt::format("{} of {} partitions are consumed", consumed.size(), wanted.size());

    coordinator::GroupDescription group;
    world_.run([&](Shard& shard, Step& step) {
      group = shard.handle(coordinator::DescribeGroupRequest{kGroup}, step).value_or(group);
    });
    if (!std::ranges::equal(running, group.members, {}, {}, &coordinator::MemberDescription::member_id))
      return "the members differ";
    return running.empty() || group.state == GroupState::kStable ? "" : std::string(to_string(group.state));
  }

  World world_;
  Cast cast_;
  std::string assignor_;
  std::vector<decltype(&make_stream_member)> kinds_;
  std::array<std::unique_ptr<Member>, 6> members_;
  std::array<int, 6> naps_{};  // In ticks.
  int started_ = 0;
};

unsigned number_from(const char* variable, unsigned otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : static_cast<unsigned>(std::stoul(text));
}

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr unsigned kUsualCount = 200;  // Instrumented and unoptimised, each takes ten times as long.
#else
constexpr unsigned kUsualCount = 2000;
#endif

TEST_CASE(
    "in thousands of histories no partition has two owners and no stale commit lands and the group settles") {
  const unsigned first = number_from("BATON_SIMULATOR_SEED", 1);
  const unsigned count = number_from("BATON_SIMULATOR_SEEDS", kUsualCount);
  std::size_t turns = 0;
  std::size_t commits = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    History history(seed);
    for (const std::string& problem : history.run()) FAIL_CHECK("seed " << seed << ": " << problem);
    turns += history.world().turn_count();
    commits += history.world().commit_count();
  }
  CHECK(turns > count);
  CHECK(commits > count);
}

TEST_CASE("the same holds for groups of only classic members whose syncs are held") {
  const unsigned first = number_from("BATON_SIMULATOR_SEED", 1);
  const unsigned count = number_from("BATON_SIMULATOR_SEEDS", kUsualCount);
  std::size_t kept_generations = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    History history(seed, History::Cast::kOnlyClassic);
    for (const std::string& problem : history.run()) FAIL_CHECK("seed " << seed << ": " << problem);
    kept_generations += history.world().kept_generation_count();
  }
  CHECK(kept_generations > count / 4);
}

TEST_CASE("after every step a replay of an incremental group's records gives the live group") {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    History history(seed);
    history.world().compare_with_replay();
    CAPTURE(seed);
    CHECK(history.run() == std::set<std::string>{});
  }
}

TEST_CASE("the simulator catches members that go on consuming what they have released") {
  std::string problems;
  for (unsigned seed = 1; seed <= 10; ++seed) {
    for (const std::string& problem : History(seed, History::Cast::kLiars).run()) problems += problem;
  }
  CHECK(contains(problems, "two owners"));
}

TEST_CASE("a seed gives the same history every time") {
  History once(7);
  History again(7);
  CHECK(once.run() == again.run());
  CHECK(once.world().turn_count() == again.world().turn_count());
  CHECK(once.world().commit_count() == again.world().commit_count());
}

}  // namespace
}  // namespace baton::test::simulator
