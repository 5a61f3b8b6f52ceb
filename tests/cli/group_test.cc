#include <baton/producer.h>

#include "tests/cli/harness.h"

namespace baton::test {
namespace {

// Topic t, with ten records in one partition.
struct Group : Cli {
  Group() {
    admin().create_topic({.name = "t", .partitions = 1});
    out({"produce", "t"}, numbered_lines(0, 10));
  }

  std::unique_ptr<Process> join(const std::string& client_id,
                                const std::string& protocol = "incremental") const {
    return start({"consume", "t", "-g", "g", "-X", "client.id=" + client_id, "-X",
                  "group.protocol=" + protocol, "-X", "heartbeat.interval.ms=100", "-X",
                  "session.timeout.ms=300000"});
  }

  std::string describe() const { return out({"group", "describe", "g"}); }
};

TEST_CASE_METHOD(Group, "A group without members shows its offsets and lag") {
  out({"consume", "t", "-g", "g", "-n", "4"});
  out({"consume", "t", "-g", "odd\tname", "-n", "1"});
  CHECK_THAT(out({"group", "list"}), Catch::Matches("GROUP        STATE  MEMBERS  LAG  BEHIND\n"
                                                    "g            Empty        0    6 +[0-9.]+s\n"
                                                    "odd.x09name  Empty        0    9 +[0-9.]+s\n"));
  CHECK(json_at(out({"group", "list", "--json"}), "/1/group") == R"("odd\tname")");

  CHECK(describe().starts_with("Group g: Empty, 0 members, lag 6, "));
  CHECK_THAT(
      describe(),
      Catch::Matchers::Matches(
          R"([^]*TOPIC  PARTITION  OFFSET  END  LAG  BEHIND  OWNER\nt              0       4   10    6 +\d+\.\ds  -\n)"));
  out({"topic", "trim", "t", "--before", "7"});
  CHECK(json_at(out({"group", "describe", "g", "--json"}), "/lag") == "3");
  out({"topic", "trim", "t", "--before", "10"});
  CHECK(
      json_at(out({"group", "describe", "g", "--json"}), "/partitions") ==
      R"([{"end_offset":10,"held_up_by":null,"lag":0,"lag_estimated":false,"lag_seconds":0.0,"offset":4,"owner":null,"partition":0,"start_offset":10,"topic":"t"}])");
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
  CHECK(contains(text, "t              0      10   10    0    0.0s  alice\n"));
  CHECK(contains(text, "\nbob is idle: no partition is left for it.\nTo use every member"));

  const std::string json = out({"group", "describe", "g", "--json"});
  CHECK(json_at(json, "/members/0/client_id") == R"("alice")");
  CHECK(json_at(json, "/members/0/member_id") == json_at(json, "/partitions/0/owner"));
  CHECK(json_at(json, "/members/0/last_heartbeat") != "null");
  CHECK(json_at(json, "/members/0/last_commit") != "null");
  CHECK(json_at(json, "/members/1/last_commit") == "null");
  CHECK(json_at(json, "/members/1/idle") == "true");
}

TEST_CASE_METHOD(Group, "Describe says who holds up a rebalance and evict ends the wait") {
  const auto stuck = join("stuck", "classic");
  REQUIRE(eventually([&] { return has_settled("g", 1, 1); }));
  stuck->stop(SIGKILL);
  const auto waiting = join("waiting", "classic");
  REQUIRE(eventually([&] { return contains(describe(), "stuck is holding up the rebalance"); }));

  CHECK(contains(failure({"group", "evict", "g", "stuck", "nobody"}), "no member 'nobody'"));
  CHECK(json_at(out({"group", "evict", "g", "stuck", "--json"}), "/evicted/0/client_id") == R"("stuck")");
  out({"produce", "t"}, "new\n");
  CHECK(waiting->wait_for_out("new\n"));
}

TEST_CASE_METHOD(Group, "Evict refuses a name that several members share") {
  const auto first = join("twin", "classic");
  const auto second = join("twin", "classic");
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

TEST_CASE_METHOD(Group, "Describe gives the age of the oldest record that is not committed") {
  Producer producer({.brokers = {broker().address()}});
  const TimestampMs began = wall_now();
  for (const int hours : {5, 3, 1}) {
    producer.send({.topic = "t", .value = "old", .timestamp = began - (hours * 3'600'000)});
  }
  producer.flush();
  out({"consume", "t", "-g", "g", "-n", "11"});
  CHECK(describe().starts_with("Group g: Empty, 0 members, lag 2, 3h0"));
  const double seconds = std::stod(json_at(out({"group", "describe", "g", "--json"}), "/lag_seconds"));
  CHECK(seconds >= 3 * 3600);
  CHECK(seconds <= (3 * 3600) + (static_cast<double>(wall_now() - began) / 1000));
}

TEST_CASE_METHOD(Group, "Describe names a member that holds up a hand-off and history tells how it ended") {
  admin().create_partitions("t", 2);
  const auto stuck = join("stuck");
  REQUIRE(eventually([&] { return has_settled("g", 1, 2); }));
  stuck->signal(SIGSTOP);
  const auto waiting = join("waiting");
  REQUIRE(eventually([&] { return contains(describe(), "stuck is holding up the hand-off of t/1: "); }));
  CHECK(contains(out({"group", "history", "g"}), ": incremental, unfinished"));
  out({"group", "evict", "g", "stuck", "--reason", "frozen\n"});
  REQUIRE(eventually([&] { return has_settled("g", 1, 2); }));

  const std::string text = out({"group", "history", "g"});
  CAPTURE(text);
  CHECK(contains(text, "\n\nRebalance 2 at "));
  CHECK(contains(text, "1 member, 2 partitions moved, longest wait "));
  CHECK(contains(text, "was evicted: 'frozen\\x0a'\n  TOPIC  PARTITION"));
  const std::string json = out({"group", "history", "g", "--json"});
  CHECK(json_at(json, "/0/hand_offs/0/from") == "null");
  CHECK(json_at(json, "/1/hand_offs/0/from").starts_with("\"stuck-"));
  CHECK(json_at(json, "/1/hand_offs/0/to").starts_with("\"waiting-"));
  CHECK(contains(failure({"group", "history", "nobody"}), "no group 'nobody'"));
}

TEST_CASE_METHOD(Group, "A running group is paused and sought and resumed") {
  const auto alice = join("alice");
  REQUIRE(eventually([&] { return committed("g") == 10; }));
  CHECK(out({"group", "pause", "g"}) == "Paused group g.\n");
  REQUIRE(eventually([&] { return has_settled("g", 1, 0); }));
  CHECK(describe().ends_with("\nThe group is paused. See `baton group resume`.\n"));
  out({"group", "seek", "g", "--to", "9"});
  CHECK(out({"group", "resume", "g", "--json"}) == "{\"group\":\"g\",\"paused\":false}\n");
  REQUIRE(alice->wait_for_out(has_lines(11)));
  out({"group", "seek", "g", "--to", "8"});
  REQUIRE(alice->wait_for_out(has_lines(13)));
  CHECK(alice->out() == numbered_lines(0, 10) + numbered_lines(9, 10) + numbered_lines(8, 10));
}

TEST_CASE_METHOD(Group, "The partitions of a killed member move on long before its session ends") {
  const auto doomed = join("doomed");
  REQUIRE(eventually([&] { return committed("g") == 10; }));
  const auto heir = join("heir");
  REQUIRE(eventually([&] { return has_settled("g", 2, 1); }));
  doomed->stop(SIGKILL);
  out({"produce", "t"}, "new\n");
  CHECK(heir->wait_for_out("new\n"));
  CHECK(contains(out({"group", "history", "g"}), "group.disconnect.grace.ms"));
}

TEST_CASE_METHOD(Group, "Seek and pause and delete explain why they leave a live classic group alone") {
  const auto alice = join("alice", "classic");
  REQUIRE(eventually([&] { return committed("g") == 10; }));
  CHECK(contains(failure({"group", "seek", "g", "--to", "earliest"}), "is live with 1 member ('alice'"));
  CHECK(contains(failure({"group", "pause", "g"}), "only an incremental group"));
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
