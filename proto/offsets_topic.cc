#include "proto/offsets_topic.h"

#include "proto/bytes.h"
#include "proto/support/text.h"

namespace baton::offsets_topic {
namespace {

constexpr std::int16_t kOffsetKey = 1;
constexpr std::int16_t kGroupKey = 1000;
constexpr std::int16_t kMemberKey = 1001;
constexpr std::int16_t kTopicKey = 1002;

constexpr std::int16_t kOffsetValueVersion = 4;
constexpr std::int16_t kGroupValueVersion = 0;
constexpr std::int16_t kMemberValueVersion = 0;
constexpr std::int16_t kTopicValueVersion = 0;

constexpr std::uint32_t kTopicIdTag = 0;

void write_key(ByteWriter out, const OffsetRecord& record) {
  out.int16(kOffsetKey);
  out.string(record.group_id);
  out.string(record.where.topic);
  out.int32(record.where.partition);
}

void write_key(ByteWriter out, const GroupRecord& record) {
  out.int16(kGroupKey);
  out.string(record.group_id);
}

void write_key(ByteWriter out, const MemberRecord& record) {
  out.int16(kMemberKey);
  out.string(record.group_id);
  out.string(record.member_id);
}

void write_key(ByteWriter out, const TopicRecord& record) {
  out.int16(kTopicKey);
  out.string(record.group_id);
  out.string(record.topic);
}

void write_value(ByteWriter out, const CommittedOffset& committed) {
  out.int16(kOffsetValueVersion);
  out.int64(committed.offset);
  out.int32(committed.leader_epoch);
  out.compact_bytes(committed.metadata);
  out.int64(committed.commit_time);
  if (committed.topic_id.is_nil()) {
    out.unsigned_varint(0);
    return;
  }
  out.unsigned_varint(1);
  out.unsigned_varint(kTopicIdTag);
  out.unsigned_varint(committed.topic_id.raw().size());
  out.raw(committed.topic_id.raw());
}

void write_value(ByteWriter out, const StoredGroup& group) {
  out.int16(kGroupValueVersion);
  out.int8(static_cast<std::int8_t>(group.state));
  out.int64(group.state_time);
  out.int32(group.generation);
  out.compact_bytes(group.protocol_type);
  out.compact_bytes(group.protocol_name);
  out.compact_bytes(group.leader_id);
}

void write_value(ByteWriter out, const StoredMember& member) {
  out.int16(kMemberValueVersion);
  out.compact_bytes(member.instance_id);
  out.compact_bytes(member.client_id);
  out.compact_bytes(member.client_host);
  out.int64(member.session_timeout.count());
  out.int64(member.rebalance_timeout.count());
  out.compact_array_length(member.protocols.size());
  for (const GroupProtocol& protocol : member.protocols) {
    out.compact_bytes(protocol.name);
    out.compact_bytes(protocol.metadata);
  }
  out.compact_bytes(member.assignment);
}

void write_value(ByteWriter out, const FirstSight& sight) {
  out.int16(kTopicValueVersion);
  out.raw(sight.topic_id.raw());
  out.int32(sight.partition_count);
  out.int64(sight.time);
}

void read_fields(ByteReader& in, CommittedOffset& committed) {
  committed.offset = in.int64();
  committed.leader_epoch = in.int32();
  committed.metadata = in.compact_bytes();
  committed.commit_time = in.int64();
  for (std::uint32_t tags = in.unsigned_varint(); tags > 0 && in.ok(); --tags) {
    const std::uint32_t tag = in.unsigned_varint();
    const std::string_view field = in.raw(in.unsigned_varint());
    if (tag != kTopicIdTag) continue;
    const std::optional<TopicId> id = Uuid::from_bytes(field);
    if (!id) in.fail();
    committed.topic_id = id.value_or(TopicId{});
  }
}

void read_fields(ByteReader& in, StoredGroup& group) {
  group.state = static_cast<GroupState>(in.int8());
  if (group.state > GroupState::kStable) in.fail();
  group.state_time = in.int64();
  group.generation = in.int32();
  group.protocol_type = in.compact_bytes();
  group.protocol_name = in.compact_bytes();
  group.leader_id = in.compact_bytes();
}

void read_fields(ByteReader& in, StoredMember& member) {
  member.instance_id = in.compact_bytes();
  member.client_id = in.compact_bytes();
  member.client_host = in.compact_bytes();
  member.session_timeout = Millis(in.int64());
  member.rebalance_timeout = Millis(in.int64());
  for (std::size_t left = in.compact_array_length(); left > 0 && in.ok(); --left) {
    member.protocols.push_back({std::string(in.compact_bytes()), std::string(in.compact_bytes())});
  }
  if (member.protocols.empty()) in.fail();
  member.assignment = in.compact_bytes();
}

void read_fields(ByteReader& in, FirstSight& sight) {
  sight.topic_id = Uuid::from_bytes(in.raw(sight.topic_id.bytes.size())).value_or(TopicId{});
  sight.partition_count = in.int32();
  sight.time = in.int64();
}

// Completes a record whose fields came from `key`.
template <typename Kind>
Result<Record> with_value(Kind record, const ByteReader& key, NullableBytes value, std::int16_t version) {
  if (!key.done())
    return fail(ErrorCode::kCorruptMessage, "a record of {} has a malformed key", kOffsetsTopic);
  if (!value) return record;
  ByteReader in(*value);
  if (const std::int16_t found = in.int16(); in.ok() && found != version) {
    return fail(ErrorCode::kUnsupportedVersion, "a record of group {} has value version {}, not {}",
                quote(record.group_id), found, version);
  }
  read_fields(in, record.value.emplace());
  if (!in.done()) {
    return fail(ErrorCode::kCorruptMessage, "a record of group {} has a malformed value",
                quote(record.group_id));
  }
  return record;
}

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

}  // namespace

std::string_view to_string(GroupState state) {
  switch (state) {
    case GroupState::kEmpty:
      return "Empty";
    case GroupState::kPreparingRebalance:
      return "PreparingRebalance";
    case GroupState::kCompletingRebalance:
      return "CompletingRebalance";
    case GroupState::kStable:
      return "Stable";
  }
  return "Unknown";
}

EncodedRecord encode(const Record& record) {
  EncodedRecord encoded;
  std::visit(
      [&](const auto& kind) {
        write_key(ByteWriter(encoded.key), kind);
        if (kind.value) write_value(ByteWriter(encoded.value.emplace()), *kind.value);
      },
      record);
  return encoded;
}

Result<Record> decode(std::string_view key, NullableBytes value) {
  ByteReader in(key);
  const std::int16_t version = in.int16();
  if (!in.ok()) return fail(ErrorCode::kCorruptMessage, "a record of {} has no key version", kOffsetsTopic);
  const auto text = [&in] { return std::string(in.string()); };
  switch (version) {
    case kOffsetKey:
      return with_value(OffsetRecord{text(), {text(), in.int32()}}, in, value, kOffsetValueVersion);
    case kGroupKey:
      return with_value(GroupRecord{text()}, in, value, kGroupValueVersion);
    case kMemberKey:
      return with_value(MemberRecord{text(), text()}, in, value, kMemberValueVersion);
    case kTopicKey:
      return with_value(TopicRecord{text(), text()}, in, value, kTopicValueVersion);
    default:
      return fail(ErrorCode::kUnsupportedVersion, "a record of {} has the unknown key version {}",
                  kOffsetsTopic, version);
  }
}

std::string to_string(const Record& record) {
  return printable(std::visit(
      [](const auto& kind) {
        return key_text(kind) + " " + (kind.value ? value_text(*kind.value) : "deleted");
      },
      record));
}

}  // namespace baton::offsets_topic
