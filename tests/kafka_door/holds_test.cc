#include "broker/kafka/holds.h"

#include "proto/consumer_protocol.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/group_messages.h"
#include "tests/support/broker_process.h"
#include "tests/support/eventually.h"
#include "tests/support/kafka/raw_client.h"

namespace baton::test::holds {
namespace {

using broker::kafka_door::ClientTraits;
using broker::kafka_door::HeartbeatPace;
using broker::kafka_door::traits_of;
using kafka::ApiKey;
using kafka::HeartbeatRequest;

TEST_CASE("clients are recognised by their names and versions") {
  const ClientTraits librdkafka{true, true, true, true};
  CHECK(traits_of("librdkafka", "2.0.2") == librdkafka);
  CHECK(traits_of("confluent-kafka-python", "2.16.1-rdkafka-2.16.1") == librdkafka);
  CHECK(traits_of("confluent-kafka-javascript", "1.4.0-librdkafka-2.11.0") == librdkafka);
  CHECK(traits_of("apache-kafka-java", "3.10.0") == ClientTraits{true, true});
  CHECK(traits_of("kgo", "v1.22.3") == ClientTraits{.takes_held_syncs = true});
  const auto [name, version] = GENERATE(table<std::string, std::string>({{"librdkafka", "1.9.2"},
                                                                         {"apache-kafka-java", "3.4.0"},
                                                                         {"kgo", "unknown"},
                                                                         {"sarama", "v1.62.0"},
                                                                         {"kafka-python", "3.0.12"},
                                                                         {"librdkafka", "..."},
                                                                         {"", ""}}));
  CHECK(traits_of(name, version) == ClientTraits{});
}

// As librdkafka: a heartbeat at every tick, unless the last is still unanswered.
struct Ticker {
  // Sends one, has it held for as long as it may be, and waits for the next tick. Returns the hold.
  Millis beat() {
    pace.note_request(ApiKey::kHeartbeat, false, now);
    const Instant answered_at = std::max(now, pace.hold_until(session));
    pace.note_answer(answered_at > now, answered_at);
    const auto held = std::chrono::duration_cast<Millis>(answered_at - now);
    now += (held / interval + 1) * interval;
    return held;
  }
  void sync() { pace.note_request(ApiKey::kSyncGroup, false, now); }

  Millis interval{3000};
  Millis session{45'000};
  HeartbeatPace pace{Millis(10'000)};
  Instant now = Instant() + std::chrono::hours(1);
};

TEST_CASE("a heartbeat is held until just before the next is due") {
  Ticker client;
  const bool has_synced = GENERATE(true, false);
  if (has_synced) client.sync();
  CHECK(client.beat() == Millis(has_synced ? 2900 : 0));
  CHECK(client.beat() == Millis(2900));

  SECTION("after a long rebalance") {
    client.now += Millis(20'000);
    client.sync();
  }
  SECTION("after a heartbeat that came early") {
    client.now -= Millis(2000);
    client.beat();
    CHECK(client.beat() == Millis::zero());
  }
  SECTION("after a stall") {
    client.now += Millis(GENERATE(2000, 3000, 10'000));
    client.beat();
  }
  CHECK(client.beat() == Millis(2900));
}

TEST_CASE("at any interval and session no hold costs a session and soon none costs a heartbeat") {
  for (const int session_ms : {500, 1000, 6000, 10'000, 45'000, 1'800'000}) {
    for (const int percent : {1, 5, 20, 33, 50, 75, 99}) {
      Ticker client{.interval = Millis(session_ms * percent / 100), .session = Millis(session_ms)};
      CAPTURE(session_ms, percent);
      client.sync();
      Instant answered_at = client.now;
      for (int count = 0; count < 40; ++count) {
        const Instant sent_at = client.now;
        const Millis held = client.beat();
        CHECK(held <= std::min(client.session / 3, Millis(10'000)));
        CHECK(client.now - sent_at < client.session);
        CHECK(sent_at + held - std::exchange(answered_at, sent_at + held) < client.session);
        if (count > 25) CHECK(held < client.interval);
      }
    }
  }
}

TEST_CASE("nothing more is held for a client whose request seems to have waited for an answer") {
  Ticker client;
  client.sync();
  const Instant sent_at = client.now;
  const Instant answered_at = sent_at + client.beat();
  const bool is_pipelined = GENERATE(false, true);
  client.pace.note_request(ApiKey::kOffsetFetch, is_pipelined, answered_at + Millis(1));
  CHECK((client.beat() > Millis::zero()) == is_pipelined);
}

// The only member of a group. Its first heartbeat is held for about three seconds, if at all.
struct LoneMember {
  LoneMember(const BrokerProcess& broker, const std::string& name, const std::string& version)
      : client(broker.kafka_address()) {
    client.call(kafka::ApiVersionsRequest{name, version});
    const kafka::JoinGroupResponse joined = client.call(join, kVersionWithoutIds);
    heartbeat = {join.group_id, joined.generation_id, joined.member_id};
    sync();
  }

  void sync() {
    REQUIRE(client.call(kafka::SyncGroupRequest{join.group_id, heartbeat.generation_id, heartbeat.member_id})
                .error_code == ErrorCode::kNone);
  }
  // Whether a request that follows a heartbeat is answered before it.
  bool heartbeat_is_overtaken() {
    const std::string first = client.frame(heartbeat);
    REQUIRE(client.send_bytes(first + client.frame(kafka::FindCoordinatorRequest{.key = "any"}, 0)));
    return client.receive_frame().value().size() > kHeartbeatResponseBytes;
  }

  static constexpr std::size_t kHeartbeatResponseBytes = 12;
  static constexpr kafka::Version kVersionWithoutIds = 3;
  const kafka::JoinGroupRequest join{.group_id = Uuid::random().to_string(),
                                     .session_timeout_ms = 600'000,
                                     .rebalance_timeout_ms = 600'000,
                                     .protocol_type = "consumer",
                                     .protocols = {{"range", encode_subscription({})}}};
  RawClient client;
  HeartbeatRequest heartbeat;
};

struct HoldingNode {
  // A slow machine may miss the time for which a first heartbeat is held, so each try has a new member.
  template <typename Try>
  bool happens(const std::string& name, const Try& attempt) {
    return eventually([&] {
      LoneMember member(broker, name, "4.0.0");
      return attempt(member);
    });
  }

  BrokerProcess broker{{.settings = {{"group.initial.rebalance.delay.ms", "0"}}}};
};

TEST_CASE_METHOD(HoldingNode,
                 "a held heartbeat that has been overtaken tells of a rebalance that begins later") {
  CHECK(happens("librdkafka", [&](LoneMember& member) {
    if (!member.heartbeat_is_overtaken()) return false;
    RawClient newcomer(broker.kafka_address());
    newcomer.send(member.join, LoneMember::kVersionWithoutIds);
    return member.client.receive<HeartbeatRequest>().error_code == ErrorCode::kRebalanceInProgress;
  }));
}

TEST_CASE_METHOD(HoldingNode, "a held heartbeat is answered when its time is up or its member leaves") {
  const bool leaves = GENERATE(false, true);
  CHECK(happens("librdkafka", [&](LoneMember& member) {
    if (!member.heartbeat_is_overtaken()) return false;
    if (leaves)
      member.client.send(
          kafka::LeaveGroupRequest{.group_id = member.join.group_id, .member_id = member.heartbeat.member_id},
          0);
    CHECK(member.client.receive<HeartbeatRequest>().error_code == ErrorCode::kNone);
    if (leaves) CHECK(member.client.receive<kafka::LeaveGroupRequest>(0).error_code == ErrorCode::kNone);
    return true;
  }));
}

TEST_CASE_METHOD(HoldingNode, "a member that hangs up on a held heartbeat has no more of them held") {
  CHECK(happens("librdkafka", [&](LoneMember& member) {
    if (!member.heartbeat_is_overtaken()) return false;
    member.client.stop_sending();
    while (member.client.receive_frame()) {
    }
    member.client = RawClient(broker.kafka_address());
    member.client.call(kafka::ApiVersionsRequest{"librdkafka", "4.0.0"});
    member.sync();
    return !member.heartbeat_is_overtaken();
  }));
}

TEST_CASE_METHOD(HoldingNode, "answers keep their order for other clients and if holding is turned off") {
  CHECK_FALSE(
      LoneMember(broker, GENERATE("apache-kafka-java", "kgo", "sarama"), "4.0.0").heartbeat_is_overtaken());
  const BrokerProcess plain({.settings = {{"group.max.hold.ms", "0"}}});
  CHECK_FALSE(LoneMember(plain, "librdkafka", "4.0.0").heartbeat_is_overtaken());
}

}  // namespace
}  // namespace baton::test::holds
