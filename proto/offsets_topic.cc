#include "proto/offsets_topic.h"

#include "base/text.h"
#include "proto/bytes.h"

namespace baton::offsets_topic {
namespace {

constexpr std::int16_t kOffsetKey = 1;
constexpr std::int16_t kGroupKey = 1000;
constexpr std::int16_t kMemberKey = 1001;
constexpr std::int16_t kTopicKey = 1002;
constexpr std::int16_t kIncrementalGroupKey = 1003;
constexpr std::int16_t kParticipantKey = 1004;
constexpr std::int16_t kGrantKey = 1005;
constexpr std::int16_t kRebalanceKey = 1006;

constexpr std::int16_t kOffsetValueVersion = 4;
// Of all the records that are Baton's own.
constexpr std::int16_t kOwnValueVersion = 0;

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

void write_key(ByteWriter out, const IncrementalGroupRecord& record) {
  out.int16(kIncrementalGroupKey);
  out.string(record.group_id);
}

void write_key(ByteWriter out, const ParticipantRecord& record) {
  out.int16(kParticipantKey);
  out.string(record.group_id);
  out.string(record.member_id);
}

void write_key(ByteWriter out, const GrantRecord& record) {
  out.int16(kGrantKey);
  out.string(record.group_id);
  out.string(record.where.topic);
  out.int32(record.where.partition);
}

void write_key(ByteWriter out, const RebalanceRecord& record) {
  out.int16(kRebalanceKey);
  out.string(record.group_id);
  out.int64(record.number);
}

void write_texts(ByteWriter& out, const std::vector<std::string>& texts) {
  out.compact_array_length(texts.size());
  for (const std::string& text : texts) out.compact_bytes(text);
}

std::vector<std::string> read_texts(ByteReader& in) {
  std::vector<std::string> texts;
  for (std::size_t left = in.compact_array_length(); left > 0 && in.ok(); --left)
    texts.emplace_back(in.compact_bytes());
  return texts;
}

TopicId read_topic_id(ByteReader& in) {
  return Uuid::from_bytes(in.raw(TopicId{}.bytes.size())).value_or(TopicId{});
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
  out.int16(kOwnValueVersion);
  out.int8(static_cast<std::int8_t>(group.state));
  out.int64(group.state_time);
  out.int32(group.generation);
  out.compact_bytes(group.protocol_type);
  out.compact_bytes(group.protocol_name);
  out.compact_bytes(group.leader_id);
}

void write_profile(ByteWriter& out, const StoredMember& member) {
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
}

void write_value(ByteWriter out, const StoredMember& member) {
  out.int16(kOwnValueVersion);
  write_profile(out, member);
  out.compact_bytes(member.assignment);
}

void write_value(ByteWriter out, const FirstSight& sight) {
  out.int16(kOwnValueVersion);
  out.raw(sight.topic_id.raw());
  out.int32(sight.partition_count);
  out.int64(sight.time);
}

void write_value(ByteWriter out, const StoredIncrementalGroup& group) {
  out.int16(kOwnValueVersion);
  out.int32(group.epoch);
  out.int32(group.classic_generation);
  out.int64(group.empty_since);
  out.int8(group.paused ? 1 : 0);
}

void write_value(ByteWriter out, const StoredParticipant& member) {
  out.int16(kOwnValueVersion);
  out.int8(static_cast<std::int8_t>(member.kind));
  write_profile(out, member.profile);
  write_texts(out, member.topics);
  out.compact_bytes(member.pattern);
  out.compact_bytes(member.assignor);
  out.int32(member.epoch);
  out.int32(member.previous_epoch);
  out.int8(member.parked ? 1 : 0);
}

void write_value(ByteWriter out, const StoredGrant& grant) {
  out.int16(kOwnValueVersion);
  out.compact_bytes(grant.member_id);
  out.int32(grant.epoch);
  out.raw(grant.topic_id.raw());
  out.int8(grant.revoked ? 1 : 0);
  out.int8(grant.superseded ? 1 : 0);
}

void write_value(ByteWriter out, const Rebalance& rebalance) {
  out.int16(kOwnValueVersion);
  out.int64(rebalance.number);
  out.int8(static_cast<std::int8_t>(rebalance.type));
  out.int64(rebalance.start_time);
  out.int64(rebalance.duration.value_or(Millis(-1)).count());
  out.int32(rebalance.member_count);
  write_texts(out, rebalance.causes);
  out.int32(rebalance.cause_count);
  out.compact_array_length(rebalance.moves.size());
  for (const PartitionMove& move : rebalance.moves) {
    out.compact_bytes(move.where.topic);
    out.int32(move.where.partition);
    out.compact_bytes(move.from);
    out.compact_bytes(move.to);
    out.int64(move.waited.count());
  }
  out.int32(rebalance.move_count);
  out.int64(rebalance.longest_wait.count());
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

void read_profile(ByteReader& in, StoredMember& member) {
  member.instance_id = in.compact_bytes();
  member.client_id = in.compact_bytes();
  member.client_host = in.compact_bytes();
  member.session_timeout = Millis(in.int64());
  member.rebalance_timeout = Millis(in.int64());
  for (std::size_t left = in.compact_array_length(); left > 0 && in.ok(); --left) {
    member.protocols.push_back({std::string(in.compact_bytes()), std::string(in.compact_bytes())});
  }
}

void read_fields(ByteReader& in, StoredMember& member) {
  read_profile(in, member);
  if (member.protocols.empty()) in.fail();
  member.assignment = in.compact_bytes();
}

void read_fields(ByteReader& in, FirstSight& sight) {
  sight.topic_id = read_topic_id(in);
  sight.partition_count = in.int32();
  sight.time = in.int64();
}

void read_fields(ByteReader& in, StoredIncrementalGroup& group) {
  group = {.epoch = in.int32(),
           .classic_generation = in.int32(),
           .empty_since = in.int64(),
           .paused = in.int8() != 0};
}

void read_fields(ByteReader& in, StoredParticipant& member) {
  using Kind = StoredParticipant::Kind;
  member.kind = static_cast<Kind>(in.int8());
  read_profile(in, member.profile);
  if (member.kind > Kind::kClassic || (member.kind == Kind::kClassic) == member.profile.protocols.empty())
    in.fail();
  member.topics = read_texts(in);
  member.pattern = in.compact_bytes();
  member.assignor = in.compact_bytes();
  member.epoch = in.int32();
  member.previous_epoch = in.int32();
  member.parked = in.int8() != 0;
}

void read_fields(ByteReader& in, StoredGrant& grant) {
  grant = {.member_id = std::string(in.compact_bytes()),
           .epoch = in.int32(),
           .topic_id = read_topic_id(in),
           .revoked = in.int8() != 0,
           .superseded = in.int8() != 0};
}

void read_fields(ByteReader& in, Rebalance& rebalance) {
  const auto text = [&in] { return std::string(in.compact_bytes()); };
  rebalance.number = in.int64();
  rebalance.type = static_cast<GroupType>(in.int8());
  if (rebalance.type > GroupType::kIncremental) in.fail();
  rebalance.start_time = in.int64();
  if (const Millis duration(in.int64()); duration >= Millis::zero()) rebalance.duration = duration;
  rebalance.member_count = in.int32();
  rebalance.causes = read_texts(in);
  rebalance.cause_count = in.int32();
  for (std::size_t left = in.compact_array_length(); left > 0 && in.ok(); --left) {
    rebalance.moves.push_back({{text(), in.int32()}, text(), text(), Millis(in.int64())});
  }
  rebalance.move_count = in.int32();
  rebalance.longest_wait = Millis(in.int64());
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

}  // namespace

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
      return with_value(GroupRecord{text()}, in, value, kOwnValueVersion);
    case kMemberKey:
      return with_value(MemberRecord{text(), text()}, in, value, kOwnValueVersion);
    case kTopicKey:
      return with_value(TopicRecord{text(), text()}, in, value, kOwnValueVersion);
    case kIncrementalGroupKey:
      return with_value(IncrementalGroupRecord{text()}, in, value, kOwnValueVersion);
    case kParticipantKey:
      return with_value(ParticipantRecord{text(), text()}, in, value, kOwnValueVersion);
    case kGrantKey:
      return with_value(GrantRecord{text(), {text(), in.int32()}}, in, value, kOwnValueVersion);
    case kRebalanceKey:
      return with_value(RebalanceRecord{text(), in.int64()}, in, value, kOwnValueVersion);
    default:
      return fail(ErrorCode::kUnsupportedVersion, "a record of {} has the unknown key version {}",
                  kOffsetsTopic, version);
  }
}

}  // namespace baton::offsets_topic
