// The records of __consumer_offsets, for people.
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "proto/offsets_topic.h"

namespace baton::offsets_topic {
namespace {

std::string key_text(const OffsetRecord& record) {
  return fmt::format("offset group={} partition={}", record.group_id, baton::to_string(record.where));
}

std::string key_text(const GroupRecord& record) { return "state group=" + record.group_id; }

std::string key_text(const MemberRecord& record) {
  return fmt::format("member group={} member={}", record.group_id, record.member_id);
}

std::string key_text(const TopicRecord& record) {
  return fmt::format("topic group={} topic={}", record.group_id, record.topic);
}

std::string value_text(const FirstSight& sight) {
  return fmt::format("partitions={} since={} topic_id={}", sight.partition_count, sight.time,
                     sight.topic_id.to_string());
}

std::string value_text(const CommittedOffset& committed) {
  return fmt::format("offset={} leader_epoch={} metadata='{}' commit_time={} topic_id={}", committed.offset,
                     committed.leader_epoch, committed.metadata, committed.commit_time,
                     committed.topic_id.to_string());
}

std::string key_text(const PendingOffsetRecord& record) {
  return fmt::format("pending group={} partition={} producer={}", record.group_id,
                     baton::to_string(record.where), record.producer_id);
}

std::string value_text(const PendingOffset& pending) { return value_text(pending.committed); }

std::string key_text(const ProducerRecord& record) {
  return fmt::format("producer id={}", record.producer_id);
}

std::string value_text(const LastTransaction& last) {
  return fmt::format("last_transaction={} end_time={}", last.number, last.end_time);
}

std::string value_text(const StoredGroup& group) {
  return fmt::format("state={} since={} generation={} protocol_type={} protocol={} leader={}",
                     to_string(group.state), group.state_time, group.generation, group.protocol_type,
                     group.protocol_name, group.leader_id);
}

std::string value_text(const StoredMember& member) {
  std::string protocols;
  for (const GroupProtocol& protocol : member.protocols) {
    protocols += (protocols.empty() ? "" : ",") + protocol.name;
  }
  return fmt::format(
      "instance={} client={} host={} session_ms={} rebalance_ms={} protocols={} assignment_bytes={}",
      member.instance_id, member.client_id, member.client_host, member.session_timeout.count(),
      member.rebalance_timeout.count(), protocols, member.assignment.size());
}

std::string key_text(const IncrementalGroupRecord& record) { return "incremental group=" + record.group_id; }

std::string value_text(const StoredIncrementalGroup& group) {
  return fmt::format("epoch={} classic_generation={} empty_since={} paused={}", group.epoch,
                     group.classic_generation, group.empty_since, group.paused);
}

std::string key_text(const ParticipantRecord& record) {
  return fmt::format("participant group={} member={}", record.group_id, record.member_id);
}

std::string value_text(const StoredParticipant& member) {
  constexpr std::array kKinds{"stream", "heartbeat", "classic"};
  return fmt::format("kind={} epoch={} parked={} topics={} pattern={} assignor={} {}",
                     kKinds.at(std::to_underlying(member.kind)), member.epoch, member.parked,
                     fmt::join(member.topics, ","), member.pattern, member.assignor,
                     value_text(member.profile));
}

std::string key_text(const GrantRecord& record) {
  return fmt::format("grant group={} partition={}", record.group_id, baton::to_string(record.where));
}

std::string value_text(const StoredGrant& grant) {
  return fmt::format("member={} epoch={} revoked={} superseded={} topic_id={}", grant.member_id, grant.epoch,
                     grant.revoked, grant.superseded, grant.topic_id.to_string());
}

std::string key_text(const RebalanceRecord& record) {
  return fmt::format("rebalance group={} number={}", record.group_id, record.number);
}

std::string value_text(const Rebalance& rebalance) {
  return fmt::format("type={} start={} members={} moves={} longest_wait_ms={} causes='{}'",
                     to_string(rebalance.type), rebalance.start_time, rebalance.member_count,
                     rebalance.move_count, rebalance.longest_wait.count(), fmt::join(rebalance.causes, "; "));
}

}  // namespace

std::string_view to_string(GroupType type) { return type == GroupType::kClassic ? "classic" : "incremental"; }

std::string to_string(const Record& record) {
  return printable(std::visit(
      [](const auto& kind) {
        return key_text(kind) + " " + (kind.value ? value_text(*kind.value) : "deleted");
      },
      record));
}

}  // namespace baton::offsets_topic
