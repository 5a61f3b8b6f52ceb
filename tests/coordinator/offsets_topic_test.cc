#include "proto/offsets_topic.h"

#include "tests/support/catch.h"

namespace baton::offsets_topic {
namespace {

using std::string_literals::operator""s;
using test::code_of;
using test::ok;

const TopicId kTopicId = Uuid::from_bytes("0123456789abcdef").value();

std::vector<Record> samples() {
  return {
      OffsetRecord{"g", {"t", 3}, CommittedOffset{42, 7, "note", 1000, kTopicId}},
      OffsetRecord{"g", {"t", 3}, CommittedOffset{}},
      OffsetRecord{"g", {"t", 3}, std::nullopt},
      GroupRecord{"g", StoredGroup{GroupState::kStable, 1000, 5, "consumer", "range", "m"}},
      GroupRecord{"g", std::nullopt},
      MemberRecord{"g", "m",
                   StoredMember{"i", "c", "h", Millis(1), Millis(2), {{"a", "\0\xff"s}, {"b", ""}}, "xy"}},
      MemberRecord{"g", "m", std::nullopt},
      TopicRecord{"g", "t", FirstSight{kTopicId, 6, 1000}},
      TopicRecord{"g", "t", std::nullopt},
      IncrementalGroupRecord{"g", StoredIncrementalGroup{7, 5, 1000, true}},
      ParticipantRecord{"g", "m",
                        StoredParticipant{StoredParticipant::Kind::kHeartbeat,
                                          {"i", "c", "h", Millis(1), Millis(2)},
                                          {"t"},
                                          "p",
                                          "load",
                                          7,
                                          6,
                                          true}},
      GrantRecord{"g", {"t", 3}, StoredGrant{"m", 7, kTopicId, true, false}},
      RebalanceRecord{"g", 2,
                      Rebalance{2,
                                GroupType::kIncremental,
                                1000,
                                Millis(4),
                                1,
                                {"why"},
                                1,
                                {{{"t", 3}, "a", "b", Millis(4)}},
                                1,
                                Millis(4)}}};
}

TEST_CASE("A commit is stored in Kafka's layout") {
  const EncodedRecord encoded = encode(samples()[0]);
  CHECK(encoded.key == "\0\1"s + "\0\1g"s + "\0\1t"s + "\0\0\0\3"s);
  CHECK(encoded.value == "\0\4"s + "\0\0\0\0\0\0\0\x2a"s + "\0\0\0\7"s + "\5note" + "\0\0\0\0\0\0\x03\xe8"s +
                             "\1\0\x10"s + "0123456789abcdef");
}

TEST_CASE("Groups and members keep their stored layout") {
  const EncodedRecord group = encode(samples()[3]);
  CHECK(group.key == "\x03\xe8\0\1g"s);
  CHECK(group.value == "\0\0\3"s + "\0\0\0\0\0\0\x03\xe8"s + "\0\0\0\5"s + "\11consumer\6range\2m");
  const EncodedRecord member = encode(samples()[5]);
  CHECK(member.key == "\x03\xe9\0\1g\0\1m"s);
  CHECK(member.value ==
        "\0\0\2i\2c\2h"s + "\0\0\0\0\0\0\0\1"s + "\0\0\0\0\0\0\0\2"s + "\3\2a\3\0\xff\2b\1"s + "\3xy");
}

TEST_CASE("Incremental groups and histories keep their stored layout") {
  const auto int32 = [](char low) { return std::string(3, '\0') + low; };
  const auto int64 = [](char low) { return std::string(7, '\0') + low; };
  const auto layout_of = [](std::size_t index) {
    const EncodedRecord encoded = encode(samples()[index]);
    return encoded.key + "=" + encoded.value.value();
  };
  const std::string second = "\0\0\0\0\0\0\x03\xe8"s;
  CHECK(layout_of(9) == "\x03\xeb\0\1g=\0\0"s + int32(7) + int32(5) + second + "\1");
  CHECK(layout_of(10) == "\x03\xec\0\1g\0\1m=\0\0\1\2i\2c\2h"s + int64(1) + int64(2) + "\1\2\2t\2p\5load" +
                             int32(7) + int32(6) + "\1");
  CHECK(layout_of(11) == "\x03\xed\0\1g\0\1t"s + int32(3) + "=\0\0\2m"s + int32(7) + "0123456789abcdef\1\0"s);
  CHECK(layout_of(12) == "\x03\xee\0\1g"s + int64(2) + "=\0\0"s + int64(2) + "\1" + second + int64(4) +
                             int32(1) + "\2\4why" + int32(1) + "\2\2t" + int32(3) + "\2a\2b" + int64(4) +
                             int32(1) + int64(4));
}

TEST_CASE("Every kind of offsets record survives encoding and is refused when cut short") {
  for (const Record& record : samples()) {
    INFO(to_string(record));
    const auto [key, value] = encode(record);
    CHECK((ok(decode(key, value)) == record));
    for (std::size_t size = 0; size < key.size(); ++size) {
      CHECK(code_of(decode(key.substr(0, size), value)) == ErrorCode::kCorruptMessage);
    }
    for (std::size_t size = 0; value && size < value->size(); ++size) {
      CHECK(code_of(decode(key, value->substr(0, size))) == ErrorCode::kCorruptMessage);
    }
  }
}

TEST_CASE("Offsets records of a newer version are refused but unknown tags are skipped") {
  CHECK(code_of(decode("\x7f\xff\0\1g"s, "")) == ErrorCode::kUnsupportedVersion);
  auto [key, value] = encode(samples()[1]);
  CHECK(code_of(decode(key, "\0\5"s + value->substr(2))) == ErrorCode::kUnsupportedVersion);
  value->pop_back();
  CHECK((ok(decode(key, *value + "\1\7\2zz")) == samples()[1]));
}

TEST_CASE("An offsets record prints as one line") {
  CHECK(to_string(samples()[0]) ==
        "offset group=g partition=t/3 offset=42 leader_epoch=7 metadata='note' commit_time=1000 topic_id=" +
            kTopicId.to_string());
  CHECK(to_string(GroupRecord{"a\nb", std::nullopt}) == "state group=a\\x0ab deleted");
}

}  // namespace
}  // namespace baton::offsets_topic
