#include "tests/cli/harness.h"

namespace baton::test {
namespace {

// Topic t, with ten records in one partition.
struct Group : Cli {
  Group() {
    admin().create_topic({.name = "t", .partitions = 1});
    out({"produce", "t"}, numbered_lines(0, 10));
  }

  std::unique_ptr<Process> join(const std::string& client_id) const {
    return start({"consume", "t", "-g", "g", "-X", "client.id=" + client_id, "-X",
                  "heartbeat.interval.ms=100", "-X", "session.timeout.ms=300000"});
  }

  std::string describe() const { return out({"group", "describe", "g"}); }
};

TEST_CASE_METHOD(Group, "A group without members shows its offsets and lag") {
  out({"consume", "t", "-g", "g", "-n", "4"});
  out({"consume", "t", "-g", "odd\tname", "-n", "1"});
  CHECK(out({"group", "list"}) ==
        "GROUP        STATE  MEMBERS\n"
        "g            Empty        0\n"
        "odd\\x09name  Empty        0\n");
  CHECK(json_at(out({"group", "list", "--json"}), "/1/group") == R"("odd\tname")");

  CHECK(describe().starts_with("Group g: Empty, 0 members, lag 6, "));
  CHECK(
      describe().ends_with("TOPIC  PARTITION  OFFSET  END  LAG  OWNER\n"
                           "t              0       4   10    6  -\n"));
  out({"topic", "trim", "t", "--before", "7"});
  CHECK(json_at(out({"group", "describe", "g", "--json"}), "/partitions") ==
        R"([{"end_offset":10,"lag":3,"offset":4,"owner":null,"partition":0,"start_offset":7,"topic":"t"}])");
  CHECK(contains(failure({"group", "describe", "nobody"}), "nobody"));
}

TEST_CASE_METHOD(Group, "Describe shows owners and says who is idle") {
  const auto alice = join("alice");
  REQUIRE(eventually([&] { return committed("g") == 10; }));
  const auto bob = join("bob");
  REQUIRE(eventually([&] { return has_settled("g", 2, 1); }));

  const std::string text = describe();
  CAPTURE(text);
  CHECK(text.starts_with("Group g: Stable, 2 members, lag 0, "));
  CHECK(contains(text, "127.0.0.1"));
  CHECK(contains(text, "t              0      10   10    0  alice\n"));
  CHECK(text.ends_with("\nbob is idle: no partition is left for it.\n"));

  const std::string json = out({"group", "describe", "g", "--json"});
  CHECK(json_at(json, "/members/0/client_id") == R"("alice")");
  CHECK(json_at(json, "/members/0/member_id") == json_at(json, "/partitions/0/owner"));
  CHECK(json_at(json, "/members/0/last_heartbeat") != "null");
  CHECK(json_at(json, "/members/0/last_commit") != "null");
  CHECK(json_at(json, "/members/1/last_commit") == "null");
  CHECK(json_at(json, "/members/1/idle") == "true");
}

TEST_CASE_METHOD(Group, "Describe says who holds up a rebalance and evict ends the wait") {
  const auto stuck = join("stuck");
  REQUIRE(eventually([&] { return has_settled("g", 1, 1); }));
  stuck->stop(SIGKILL);
  const auto waiting = join("waiting");
  REQUIRE(eventually([&] { return contains(describe(), "stuck is holding up the rebalance"); }));

  CHECK(contains(failure({"group", "evict", "g", "stuck", "nobody"}), "no member 'nobody'"));
  CHECK(json_at(out({"group", "evict", "g", "stuck", "--json"}), "/evicted/0/client_id") == R"("stuck")");
  out({"produce", "t"}, "new\n");
  CHECK(waiting->wait_for_out("new\n"));
}

TEST_CASE_METHOD(Group, "Evict refuses a name that several members share") {
  const auto first = join("twin");
  const auto second = join("twin");
  REQUIRE(eventually([&] { return has_settled("g", 2, 1); }));
  first->stop(SIGKILL);
  second->stop(SIGKILL);
  CHECK(contains(failure({"group", "evict", "g", "twin"}), "2 members are called 'twin'"));
  CHECK(lines_of(out({"group", "evict", "g", "--all"})).size() == 2);
  CHECK(admin().describe_consumer_group("g").members.empty());
}

TEST_CASE_METHOD(Group, "Watching follows a group from before it exists and across a restart") {
  const auto watcher = start({"group", "describe", "g", "--watch"});
  REQUIRE(watcher->wait_for_err("'g'"));
  out({"consume", "t", "-g", "g", "-n", "4"});
  REQUIRE(watcher->wait_for_out("lag 6"));
  broker().kill();
  REQUIRE(watcher->wait_for_err(has_lines(2)));
  broker().start();
  out({"consume", "t", "-g", "g", "-n", "1"});
  REQUIRE(watcher->wait_for_out("lag 5"));
  CHECK(watcher->stop(SIGINT).exit_code == 0);
}

TEST_CASE_METHOD(Group, "Seek moves the chosen offsets unless it is a dry run") {
  CHECK(contains(failure({"group", "seek", "g", "--to", "latest"}), "--topic"));
  admin().create_topic({.name = "u", .partitions = 3});
  out({"group", "seek", "g", "--to", "latest", "-t", "t"});
  CHECK(out({"group", "seek", "g", "--to", "8", "--dry-run"}) ==
        "TOPIC  PARTITION  OLD  NEW\n"
        "t              0   10    8\n"
        "\nThis was a dry run: nothing has changed.\n");
  CHECK(committed("g") == 10);

  out({"group", "seek", "g", "--to", "8"});
  CHECK(out({"consume", "t", "-g", "g", "--until-end"}) == "8:8\n9:9\n");
  CHECK(json_at(out({"group", "seek", "g", "--to", "1d", "-t", "u", "-p", "2", "--json"}), "/partitions") ==
        R"([{"new_offset":0,"old_offset":null,"partition":2,"topic":"u"}])");
  CHECK(committed("g") == 10);
  out({"group", "seek", "g", "--to", "1d"});
  CHECK(committed("g") == 0);
}

TEST_CASE_METHOD(Group, "Seek and delete explain why they leave a live group alone") {
  const auto alice = join("alice");
  REQUIRE(eventually([&] { return committed("g") == 10; }));
  CHECK(contains(failure({"group", "seek", "g", "--to", "earliest"}), "is live with 1 member ('alice'"));
  CHECK(contains(failure({"group", "delete", "g"}), "stop its consumers"));
  const Outcome dry_run = run({"group", "seek", "g", "--to", "earliest", "--dry-run"});
  CHECK(dry_run.exit_code == 0);
  CHECK(contains(dry_run.err, "is live"));
  CHECK(committed("g") == 10);
}

TEST_CASE_METHOD(Group, "A group or its offsets in one topic are deleted") {
  out({"produce", "u"}, "a\n");
  out({"consume", "t", "u", "-g", "g", "--until-end"});
  CHECK(out({"group", "delete", "g", "-t", "t"}) == "Deleted 1 offset of group g.\n");
  CHECK(committed("g") == 1);
  CHECK(contains(failure({"group", "delete", "g", "-t", "t"}), "no offsets in topic 't'"));
  CHECK(out({"group", "delete", "g"}) == "Deleted group g.\n");
  CHECK(out({"group", "list", "--json"}) == "[]\n");
  CHECK(contains(failure({"group", "delete", "g"}), "'g'"));
}

}  // namespace
}  // namespace baton::test
