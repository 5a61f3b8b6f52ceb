#include "proto/consumer_protocol.h"
#include "tests/differential/subject.h"

namespace baton::test::differential {
namespace {

constexpr std::int32_t kLongSessionMs = 600'000;

// Whom a call claims to come from.
struct Caller {
  static Caller draw(Dice& dice) {
    return {dice.pick<std::string>({"member", "member", "member", "stranger", ""}),
            dice.pick<std::string>({"current", "current", "current", "next", "-1", "-1"})};
  }

  Subject::Member on(const Subject& broker, int group) const {
    Subject::Member member = broker.members.at(group);
    if (who != "member") member.id = who;
    if (generation != "current") member.generation = generation == "next" ? member.generation + 50 : -1;
    return member;
  }

  std::string describe() const { return fmt::format("from='{}' generation={}", who, generation); }

  std::string who;
  std::string generation;
};

// The answers say what kind of member the group had, which the known differences depend on.
std::string state_of(const Subject& broker, int group) {
  const Subject::Member& member = broker.members.at(group);
  if (member.id.empty()) return member.is_classic ? "empty:" : "emptied consumer:";
  return member.is_classic ? "classic:" : "consumer:";
}

Call join_classic(Dice& dice, int group) {
  const int topic = dice.any_number();
  const kafka::Version version = dice.version(2, 9);
  return {fmt::format("JoinGroup v{} and SyncGroup g{} t{}", version, group, topic),
          [=](Subject& broker) -> std::string {
            Subject::Member& member = broker.members.at(group);
            if (!member.id.empty() && !member.is_classic) return "skipped";
            kafka::JoinGroupRequest join{broker.group(group),
                                         kLongSessionMs,
                                         kLongSessionMs,
                                         member.id,
                                         std::nullopt,
                                         "consumer",
                                         {{"range", encode_subscription({.topics = {broker.topic(topic)}})}}};
            auto joined = broker.call(join, version);
            if (joined.error_code == ErrorCode::kMemberIdRequired) {
              join.member_id = joined.member_id;
              joined = broker.call(join, version);
            }
            if (joined.error_code != ErrorCode::kNone) return text_of(joined.error_code);
            member = {joined.member_id, joined.generation_id};
            const kafka::SyncGroupRequest sync{.group_id = join.group_id,
                                               .generation_id = member.generation,
                                               .member_id = member.id,
                                               .assignments = {{member.id, "share"}}};
            const auto synced = broker.call(sync, 4);
            return fmt::format("{} leads={} {}", text_of(synced.error_code), joined.leader == member.id,
                               synced.assignment);
          }};
}

Call join_by_heartbeat(Dice& dice, int group) {
  const int topic = dice.any_number();
  return {fmt::format("ConsumerGroupHeartbeat g{} joins t{}", group, topic),
          [=](Subject& broker) -> std::string {
            Subject::Member& member = broker.members.at(group);
            if (!member.id.empty()) return "skipped";
            const auto joined = broker.call(kafka::ConsumerGroupHeartbeatRequest{
                .group_id = broker.group(group),
                .member_id = "consumer-1",
                .rebalance_timeout_ms = kLongSessionMs,
                .subscribed_topic_names = std::vector{broker.topic(topic)},
                .topic_partitions = std::vector<kafka::HeartbeatPartitions>()});
            if (joined.error_code == ErrorCode::kNone)
              member = {"consumer-1", joined.member_epoch, /*is_classic=*/false};
            return text_of(joined.error_code);
          }};
}

Call leave(Dice& dice, int group) {
  const Caller caller{dice.one_in(4) ? "stranger" : "member", "current"};
  const kafka::Version version = dice.version(0, 5);
  return {fmt::format("Leave v{} g{} {}", version, group, caller.describe()), [=](Subject& broker) {
            const std::string state = state_of(broker, group);
            const Subject::Member member = caller.on(broker, group);
            ErrorCode code = ErrorCode::kNone;
            if (member.is_classic) {
              const auto left = broker.call(
                  kafka::LeaveGroupRequest{broker.group(group), member.id, {{member.id}}}, version);
              code = left.members.empty() ? left.error_code : left.members[0].error_code;
            } else {
              code = broker.call(kafka::ConsumerGroupHeartbeatRequest{broker.group(group), member.id, -1})
                         .error_code;
            }
            if (code == ErrorCode::kNone) broker.members.at(group) = {.is_classic = member.is_classic};
            return state + text_of(code);
          }};
}

Call classic_heartbeat(Dice& dice, int group) {
  const Caller caller = Caller::draw(dice);
  const bool syncs = dice.one_in(2);
  const kafka::Version version = dice.version(0, 4);
  return {
      fmt::format("{} v{} g{} {}", syncs ? "SyncGroup" : "Heartbeat", version, group, caller.describe()),
      [=](Subject& broker) {
        const auto [id, generation, is_classic] = caller.on(broker, group);
        return state_of(broker, group) +
               text_of(
                   syncs ? broker.call(kafka::SyncGroupRequest{broker.group(group), generation, id}, version)
                               .error_code
                         : broker.call(kafka::HeartbeatRequest{broker.group(group), generation, id}, version)
                               .error_code);
      }};
}

Call commit(Dice& dice, int group) {
  const Caller caller = Caller::draw(dice);
  const int topic = dice.any_number();
  const kafka::OffsetCommitRequestPartition offset{
      dice.between(0, 1), dice.between(-1, 9), kNoEpoch,
      dice.pick<kafka::NullableString>({"", "", "note", std::nullopt, std::string(4097, 'x')})};
  const kafka::Version version = dice.one_in(2) ? kafka::Version{9} : dice.version(2, 8);
  return {fmt::format("OffsetCommit v{} g{} {} t{}/{}={} metadata of {}", version, group, caller.describe(),
                      topic, offset.partition_index, offset.committed_offset,
                      offset.committed_metadata.value_or("").size()),
          [=](Subject& broker) {
            const Subject::Member member = caller.on(broker, group);
            const kafka::OffsetCommitRequest request{.group_id = broker.group(group),
                                                     .generation_id_or_member_epoch = member.generation,
                                                     .member_id = member.id,
                                                     .topics = {{broker.topic(topic), {offset}}}};
            return state_of(broker, group) +
                   text_of(broker.call(request, version).topics.at(0).partitions.at(0).error_code);
          }};
}

Call fetch_commits(Dice& dice, int group) {
  const kafka::Version version = dice.version(2, 7);
  return {fmt::format("OffsetFetch v{} g{}", version, group),
          [=](Subject& broker) { return broker.commits(group, version); }};
}

Call delete_commit(Dice& dice, int group) {
  const int topic = dice.any_number();
  return {fmt::format("OffsetDelete g{} t{}/0", group, topic), [=](Subject& broker) {
            const auto response =
                broker.call(kafka::OffsetDeleteRequest{broker.group(group), {{broker.topic(topic), {{0}}}}});
            return text_of(response.topics.empty() ? response.error_code
                                                   : response.topics[0].partitions.at(0).error_code);
          }};
}

Call delete_group(Dice& /*dice*/, int group) {
  return {fmt::format("DeleteGroups g{}", group), [=](Subject& broker) {
            return text_of(
                broker.call(kafka::DeleteGroupsRequest{{broker.group(group)}}).results.at(0).error_code);
          }};
}

Call describe_group(Dice& dice, int group) {
  const kafka::Version version = dice.version(0, 5);
  return {fmt::format("DescribeGroups v{} g{}", version, group), [=](Subject& broker) {
            const auto found =
                broker.call(kafka::DescribeGroupsRequest{{broker.group(group)}}, version).groups.at(0);
            return fmt::format("{}{} {} members={}", state_of(broker, group), text_of(found.error_code),
                               found.group_state, found.members.size());
          }};
}

}  // namespace

Call draw_group_call(Dice& dice) {
  const auto draw = dice.pick<Call (*)(Dice&, int)>(
      {join_classic, join_by_heartbeat, leave, leave, leave, classic_heartbeat, commit, commit, commit,
       commit, commit, fetch_commits, fetch_commits, delete_commit, delete_group, describe_group});
  return draw(dice, dice.any_number());
}

}  // namespace baton::test::differential
