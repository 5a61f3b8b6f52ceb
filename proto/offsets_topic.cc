#include "proto/offsets_topic.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <tuple>
#include <type_traits>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton::offsets_topic {
namespace {

// In the order of Record's alternatives.
constexpr std::array<std::int16_t, std::variant_size_v<Record>> kKeyVersions{1,    1000, 1001, 1002, 1003,
                                                                             1004, 1005, 1006, 1007, 1008};

// Kafka's for a commit, and 0 for all the records that are Baton's own.
template <typename Kind>
constexpr std::int16_t kValueVersion = std::same_as<Kind, OffsetRecord> ? 4 : 0;

// A member's record has this version only if it ends with a kept generation, which release 0.1 cannot read.
constexpr std::int16_t kVersionWithKeptGeneration = 1;
// Likewise for one that ends with its pattern's user. Such a member is never classic, so keeps no generation.
constexpr std::int16_t kVersionWithPatternUser = 2;

constexpr std::uint32_t kTopicIdTag = 0;

// Const or not.
template <typename T, typename... Kinds>
concept OneOf = (std::same_as<std::remove_const_t<T>, Kinds> || ...);

// The layouts, which serve for both reading and writing. A field's type decides how it is stored.

auto key_fields(OneOf<GroupRecord, IncrementalGroupRecord> auto& record) { return std::tie(record.group_id); }

auto key_fields(OneOf<OffsetRecord, GrantRecord> auto& record) {
  return std::tie(record.group_id, record.where);
}

auto key_fields(OneOf<MemberRecord, ParticipantRecord> auto& record) {
  return std::tie(record.group_id, record.member_id);
}

auto key_fields(OneOf<TopicRecord> auto& record) { return std::tie(record.group_id, record.topic); }

auto key_fields(OneOf<RebalanceRecord> auto& record) { return std::tie(record.group_id, record.number); }

auto key_fields(OneOf<PendingOffsetRecord> auto& record) {
  return std::tie(record.group_id, record.where, record.producer_id);
}

auto key_fields(OneOf<ProducerRecord> auto& record) { return std::tie(record.producer_id); }

auto fields(OneOf<TopicPartition> auto& where) { return std::tie(where.topic, where.partition); }

auto fields(OneOf<GroupProtocol> auto& protocol) { return std::tie(protocol.name, protocol.metadata); }

// Tagged fields follow.
auto fields(OneOf<CommittedOffset> auto& commit) {
  return std::tie(commit.offset, commit.leader_epoch, commit.metadata, commit.commit_time);
}

auto fields(OneOf<PendingOffset> auto& pending) {
  return std::tuple_cat(fields(pending.committed), std::tie(pending.committed.topic_id, pending.serial));
}

auto fields(OneOf<LastTransaction> auto& last) { return std::tie(last.number, last.end_time); }

auto fields(OneOf<StoredGroup> auto& group) {
  return std::tie(group.state, group.state_time, group.generation, group.protocol_type, group.protocol_name,
                  group.leader_id);
}

auto profile_fields(OneOf<StoredMember> auto& member) {
  return std::tie(member.instance_id, member.client_id, member.client_host, member.session_timeout,
                  member.rebalance_timeout, member.protocols);
}

auto fields(OneOf<StoredMember> auto& member) {
  return std::tuple_cat(profile_fields(member), std::tie(member.assignment));
}

auto fields(OneOf<FirstSight> auto& sight) {
  return std::tie(sight.topic_id, sight.partition_count, sight.time);
}

auto fields(OneOf<StoredIncrementalGroup> auto& group) {
  return std::tie(group.epoch, group.classic_generation, group.empty_since, group.paused);
}

auto fields(OneOf<StoredParticipant> auto& member) {
  return std::tuple_cat(std::tie(member.kind), profile_fields(member.profile),
                        std::tie(member.topics, member.pattern, member.assignor, member.epoch,
                                 member.previous_epoch, member.parked));
}

auto fields(OneOf<StoredGrant> auto& grant) {
  return std::tie(grant.member_id, grant.epoch, grant.topic_id, grant.revoked, grant.superseded);
}

auto fields(OneOf<PartitionMove> auto& move) { return std::tie(move.where, move.from, move.to, move.waited); }

auto fields(OneOf<Rebalance> auto& rebalance) {
  return std::tie(rebalance.number, rebalance.type, rebalance.start_time, rebalance.duration,
                  rebalance.member_count, rebalance.causes, rebalance.cause_count, rebalance.moves,
                  rebalance.move_count, rebalance.longest_wait);
}

auto& kept_generation_of(OneOf<StoredMember> auto& member) { return member.kept_generation; }
auto& kept_generation_of(OneOf<StoredParticipant> auto& member) { return member.profile.kept_generation; }

// What a layout alone does not rule out.
bool is_valid(const auto& /*value*/) { return true; }
bool is_valid(const StoredGroup& group) { return group.state <= GroupState::kStable; }
bool is_valid(const StoredMember& member) { return !member.protocols.empty(); }
bool is_valid(const Rebalance& rebalance) { return rebalance.type <= GroupType::kIncremental; }
bool is_valid(const StoredParticipant& member) {
  using enum StoredParticipant::Kind;
  return member.kind <= kClassic && (member.kind == kClassic) != member.profile.protocols.empty();
}

template <typename T>
concept Enum = std::is_enum_v<T>;

struct FieldWriter {
  void write_all(const auto& tied) {
    std::apply([this](const auto&... field) { (this->write(field), ...); }, tied);
  }

  void write(bool flag) { out.boolean(flag); }
  void write(Enum auto choice) { out.int8(static_cast<std::int8_t>(choice)); }
  void write(std::int32_t number) { out.int32(number); }
  void write(std::int64_t number) { out.int64(number); }
  void write(Millis time) { out.int64(time.count()); }
  void write(std::optional<Millis> time) { write(time.value_or(Millis(-1))); }
  void write(const TopicId& id) { out.raw(id.raw()); }
  void write(const std::string& text) { is_key ? out.string(text) : out.compact_bytes(text); }
  void write(const OneOf<TopicPartition, GroupProtocol, PartitionMove> auto& part) {
    write_all(fields(part));
  }
  template <typename T>
  void write(const std::vector<T>& items) {
    out.compact_array_length(items.size());
    for (const T& item : items) write(item);
  }

  void write_tags(const CommittedOffset& commit) {
    if (commit.topic_id.is_nil()) return out.unsigned_varint(0);
    out.unsigned_varint(1);
    out.unsigned_varint(kTopicIdTag);
    out.unsigned_varint(commit.topic_id.raw().size());
    write(commit.topic_id);
  }

  ByteWriter out;
  bool is_key = false;
};

struct FieldReader {
  void read_all(const auto& tied) {
    std::apply([this](auto&... field) { (this->read(field), ...); }, tied);
  }

  void read(bool& flag) { flag = in.boolean(); }
  template <Enum T>
  void read(T& choice) {
    choice = static_cast<T>(in.int8());
  }
  void read(std::int32_t& number) { number = in.int32(); }
  void read(std::int64_t& number) { number = in.int64(); }
  void read(Millis& time) { time = Millis(in.int64()); }
  void read(std::optional<Millis>& time) {
    if (const Millis stored(in.int64()); stored >= Millis::zero()) time = stored;
  }
  void read(TopicId& id) { id = Uuid::from_bytes(in.raw(id.bytes.size())).value_or(TopicId{}); }
  void read(std::string& text) { text = is_key ? in.string() : in.compact_bytes(); }
  void read(OneOf<TopicPartition, GroupProtocol, PartitionMove> auto& part) { read_all(fields(part)); }
  template <typename T>
  void read(std::vector<T>& items) {
    for (std::size_t left = in.compact_array_length(); left > 0 && in.ok(); --left)
      read(items.emplace_back());
  }

  void read_tags(CommittedOffset& commit) {
    for (std::uint32_t tags = in.unsigned_varint(); tags > 0 && in.ok(); --tags) {
      const std::uint32_t tag = in.unsigned_varint();
      const std::string_view field = in.raw(in.unsigned_varint());
      if (tag != kTopicIdTag) continue;
      const std::optional<TopicId> id = Uuid::from_bytes(field);
      if (!id) in.fail();
      commit.topic_id = id.value_or(TopicId{});
    }
  }

  ByteReader in;
  bool is_key = false;
};

std::string owner_of(const auto& record) { return "group " + quote(record.group_id); }
std::string owner_of(const ProducerRecord& record) { return fmt::format("producer {}", record.producer_id); }

// `key` is past its version.
template <typename Kind>
Result<Record> decode_as(FieldReader key, NullableBytes value) {
  Kind record;
  key.read_all(key_fields(record));
  if (!key.in.done())
    return fail(ErrorCode::kCorruptMessage, "a record of {} has a malformed key", kOffsetsTopic);
  if (!value) return record;

  FieldReader reader{ByteReader(*value)};
  constexpr bool kIsMember = OneOf<Kind, MemberRecord, ParticipantRecord>;
  const std::int16_t version = reader.in.int16();
  const bool has_kept_generation = kIsMember && version == kVersionWithKeptGeneration;
  const bool has_pattern_user = std::same_as<Kind, ParticipantRecord> && version == kVersionWithPatternUser;
  if (reader.in.ok() && version != kValueVersion<Kind> && !has_kept_generation && !has_pattern_user) {
    return fail(ErrorCode::kUnsupportedVersion, "a record of {} has value version {}, not {}",
                owner_of(record), version, kValueVersion<Kind>);
  }
  reader.read_all(fields(record.value.emplace()));
  if constexpr (kIsMember) {
    if (has_kept_generation) reader.read(kept_generation_of(*record.value).emplace());
  }
  if constexpr (std::same_as<Kind, ParticipantRecord>) {
    if (has_pattern_user) reader.read(record.value->pattern_user);
  }
  if constexpr (std::same_as<Kind, OffsetRecord>) reader.read_tags(*record.value);
  if (!reader.in.done() || !is_valid(*record.value)) {
    return fail(ErrorCode::kCorruptMessage, "a record of {} has a malformed value", owner_of(record));
  }
  return record;
}

template <typename... Kinds>
constexpr auto decoders_of(std::type_identity<std::variant<Kinds...>> /*record*/) {
  return std::array{&decode_as<Kinds>...};
}

}  // namespace

EncodedRecord encode(const Record& record) {
  EncodedRecord encoded;
  FieldWriter key{.out = ByteWriter(encoded.key), .is_key = true};
  key.out.int16(kKeyVersions.at(record.index()));
  const auto write_kind = [&]<typename Kind>(const Kind& kind) {
    key.write_all(key_fields(kind));
    if (!kind.value) return;
    FieldWriter value{ByteWriter(encoded.value.emplace())};
    std::optional<Generation> kept;
    if constexpr (OneOf<Kind, MemberRecord, ParticipantRecord>) kept = kept_generation_of(*kind.value);
    std::string user;
    if constexpr (std::same_as<Kind, ParticipantRecord>) user = kind.value->pattern_user;
    BATON_CHECK(!kept || user.empty());
    const std::int16_t version = user.empty() ? kValueVersion<Kind> : kVersionWithPatternUser;
    value.out.int16(kept ? kVersionWithKeptGeneration : version);
    value.write_all(fields(*kind.value));
    if (kept) value.write(*kept);
    if (!user.empty()) value.write(user);
    if constexpr (std::same_as<Kind, OffsetRecord>) value.write_tags(*kind.value);
  };
  std::visit(write_kind, record);
  return encoded;
}

Result<Record> decode(std::string_view key, NullableBytes value) {
  ByteReader in(key);
  const std::int16_t version = in.int16();
  if (!in.ok()) return fail(ErrorCode::kCorruptMessage, "a record of {} has no key version", kOffsetsTopic);
  const auto* const known = std::ranges::find(kKeyVersions, version);
  if (known == kKeyVersions.end()) {
    return fail(ErrorCode::kUnsupportedVersion, "a record of {} has the unknown key version {}",
                kOffsetsTopic, version);
  }
  constexpr auto kDecoders = decoders_of(std::type_identity<Record>());
  return kDecoders.at(known - kKeyVersions.begin())({.in = in, .is_key = true}, value);
}

}  // namespace baton::offsets_topic
