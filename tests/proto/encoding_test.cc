#include <limits>
#include <string>
#include <vector>

#include "proto/bytes.h"
#include "proto/consumer_protocol.h"
#include "proto/crc32c.h"
#include "proto/partitioner.h"
#include "tests/proto/batches.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

template <typename Read>
bool refuses(std::string_view hex, Read read) {
  const std::string bytes = from_hex(hex);
  ByteReader in(bytes);
  (in.*read)();
  return !in.ok();
}

TEST_CASE("Every primitive has Kafka's bytes and reads back") {
  std::string bytes;
  ByteWriter out(bytes);
  out.boolean(true);
  out.int8(-2);
  out.int16(0x0102);
  out.int32(-2);
  out.int64(0x0102030405060708);
  out.uint32(0xfffefdfc);
  out.unsigned_varint(300);
  out.varint(-65);
  out.string("a");
  out.bytes("b");
  out.compact_bytes("c");
  out.varint_bytes("d");
  out.array_length(1);
  out.compact_array_length(1);
  out.raw("e");
  CHECK(bytes ==
        from_hex("01fe0102fffffffe0102030405060708fffefdfcac028101000161000000016202630264000000010265"));

  ByteReader in(bytes);
  CHECK(in.boolean());
  CHECK(in.int8() == -2);
  CHECK(in.int16() == 0x0102);
  CHECK(in.int32() == -2);
  CHECK(in.int64() == 0x0102030405060708);
  CHECK(in.uint32() == 0xfffefdfc);
  CHECK(in.unsigned_varint() == 300);
  CHECK(in.varint() == -65);
  CHECK(in.string() == "a");
  CHECK(in.bytes() == "b");
  CHECK(in.compact_bytes() == "c");
  CHECK(in.varint_bytes() == "d");
  CHECK(in.array_length() == 1);
  CHECK(in.compact_array_length() == 1);
  CHECK(in.raw(1) == "e");
  CHECK(in.done());
}

TEST_CASE("Null and empty bytes stay distinct behind every kind of length") {
  for (const NullableBytes value : {NullableBytes{}, NullableBytes{""}}) {
    std::string bytes;
    ByteWriter out(bytes);
    out.nullable_string(value);
    out.nullable_bytes(value);
    out.compact_nullable_bytes(value);
    out.varint_nullable_bytes(value);
    CHECK(bytes == from_hex(value ? "0000000000000100" : "ffffffffffff0001"));

    ByteReader in(bytes);
    CHECK(in.nullable_string() == value);
    CHECK(in.nullable_bytes() == value);
    CHECK(in.compact_nullable_bytes() == value);
    CHECK(in.varint_nullable_bytes() == value);
    CHECK(in.done());
  }
}

TEST_CASE("Varints of every width read back and have the predicted size") {
  for (int shift = 0; shift < 64; ++shift) {
    const std::int64_t largest = std::numeric_limits<std::int64_t>::max() >> shift;
    for (const std::int64_t value : {largest, -largest, -largest - 1}) {
      std::string bytes;
      ByteWriter(bytes).varint(value);
      CHECK(bytes.size() == varint_size(value));
      CHECK(ByteReader(bytes).varlong() == value);
      CHECK(ByteReader(bytes).varint() == (shift >= 32 ? value : 0));
    }
  }
}

TEST_CASE("The reader refuses overlong varints and lying lengths") {
  CHECK(refuses("80", &ByteReader::varint));
  CHECK(refuses("ffffffff1f", &ByteReader::varint));
  CHECK(refuses("808080808000", &ByteReader::unsigned_varint));
  CHECK(refuses("ffffffffffffffffff03", &ByteReader::varlong));
  CHECK(refuses("000261", &ByteReader::string));
  CHECK(refuses("ffff", &ByteReader::string));
  CHECK(refuses("fffe", &ByteReader::nullable_string));
  CHECK(refuses("7fffffff61", &ByteReader::bytes));
  CHECK(refuses("ffffffff0f61", &ByteReader::compact_bytes));
  CHECK(refuses("0000000261", &ByteReader::array_length));
  CHECK(refuses("fffffffe61", &ByteReader::array_length));
  CHECK_FALSE(refuses("ffffffff", &ByteReader::array_length));
}

TEST_CASE("After a failure the reader yields nothing more") {
  ByteReader in("abc");
  CHECK(in.int32() == 0);
  CHECK(in.int8() == 0);
  CHECK(in.nullable_string() == std::nullopt);
  CHECK(in.remaining() == 0);
  CHECK_FALSE(in.ok());
  CHECK_FALSE(in.done());
}

TEST_CASE("CRC-32C gives the standard check value whole or in pieces") {
  CHECK(crc32c("") == 0);
  CHECK(crc32c("123456789") == 0xe3069283);
  CHECK(crc32c("6789", crc32c("12345")) == 0xe3069283);
}

// Expected values in the rest of this file come from the Java client of Kafka 4.4.
TEST_CASE("Keys and groups get the partitions that Java gives them") {
  struct Case {
    std::string_view text;
    std::int32_t murmur;
    PartitionIndex key_partition_of_12;
    std::int32_t string_hash;
    PartitionIndex group_partition_of_50;
  };
  const std::vector<Case> cases{
      {"", 275646681, 9, 0, 0},
      {"a", -1563381124, 4, 97, 47},
      {"ab", 316155434, 2, 3105, 5},
      {"abc", 479470107, 3, 96354, 4},
      {"abcd", -1323649548, 8, 2987074, 24},
      {"user-7", 696778364, 8, -836031819, 19},
      {"billing", -1672664447, 9, -109829509, 9},
      {"polygenelubricants", 342343466, 2, std::numeric_limits<std::int32_t>::min(), 0},
      {"grüße", 1943707148, 8, 98768023, 23},
      {"日本語", 1431860170, 10, 25921943, 43},
      {"a😀z", 1920402054, 6, 57849718, 18},
      {"a-rather-long-key-of-many-words", -523856089, 7, -1868098397, 47},
  };
  for (const Case& expected : cases) {
    CAPTURE(expected.text);
    CHECK(murmur2(expected.text) == expected.murmur);
    CHECK(partition_for_key(expected.text, 12) == expected.key_partition_of_12);
    CHECK(java_string_hash(expected.text) == expected.string_hash);
    CHECK(partition_for_group(expected.text, 50) == expected.group_partition_of_50);
  }
  CHECK(java_string_hash("\xff") == 0xfffd);
}

constexpr std::string_view kTopicsAndUserDataHex = "0000000200016100026263000000026869";
constexpr std::string_view kPartitionsHex = "00000002000161000000020000000000000002000262630000000100000001";

std::vector<TopicPartitions> sample_partitions() { return {{"a", {0, 2}}, {"bc", {1}}}; }

ConsumerSubscription sample_subscription() {
  return {
      .topics = {"a", "bc"}, .user_data = "hi", .owned = sample_partitions(), .generation = 7, .rack = "r1"};
}

TEST_CASE("A subscription has Java's bytes in every version") {
  ConsumerSubscription known{.topics = {"a", "bc"}, .user_data = "hi"};
  std::string fields = from_hex(kTopicsAndUserDataHex);
  const auto check_version = [&](std::int16_t version) {
    CAPTURE(version);
    const std::string bytes = std::string{'\0', static_cast<char>(version)} + fields;
    CHECK(encode_subscription(sample_subscription(), version) == bytes);
    CHECK(ok(decode_subscription(bytes)) == known);
  };
  check_version(0);
  known.owned = sample_partitions();
  fields += from_hex(kPartitionsHex);
  check_version(1);
  known.generation = 7;
  fields += from_hex("00000007");
  check_version(2);
  known.rack = "r1";
  fields += from_hex("00027231");
  check_version(3);
}

TEST_CASE("An assignment has Java's bytes and no bytes mean no partitions") {
  const ConsumerAssignment assignment{.partitions = sample_partitions()};
  const std::string bytes = from_hex("0003") + from_hex(kPartitionsHex) + from_hex("ffffffff");
  CHECK(encode_assignment(assignment) == bytes);
  CHECK(ok(decode_assignment(bytes)) == assignment);
  CHECK(ok(decode_assignment("")) == ConsumerAssignment{});
}

TEST_CASE("Newer subscriptions and assignments yield the fields that are known") {
  const ConsumerAssignment assignment{.partitions = sample_partitions(), .user_data = ""};
  CHECK(ok(decode_subscription(encode_subscription(sample_subscription(), 9) + "more")) ==
        sample_subscription());
  CHECK(ok(decode_assignment(encode_assignment(assignment, 9) + "more")) == assignment);
}

TEST_CASE("A subscription or assignment that is cut short or lies is refused") {
  const std::string subscription = encode_subscription(sample_subscription());
  for (std::size_t size = 0; size < subscription.size(); ++size) {
    CHECK(code_of(decode_subscription(subscription.substr(0, size))) == ErrorCode::kInvalidRequest);
  }
  const std::string assignment = encode_assignment({.partitions = sample_partitions()});
  for (std::size_t size = 1; size < assignment.size(); ++size) {
    CHECK(code_of(decode_assignment(assignment.substr(0, size))) == ErrorCode::kInvalidRequest);
  }
  CHECK(code_of(decode_subscription(from_hex("00007fffffff000161"))) == ErrorCode::kInvalidRequest);
  CHECK(code_of(decode_assignment(from_hex("ffff00000000ffffffff"))) == ErrorCode::kInvalidRequest);
}

TEST_CASE("A subscription of version 1 may lack its partitions as kafka-go's does") {
  CHECK(ok(decode_subscription(from_hex("000100000001000161ffffffff"))) ==
        ConsumerSubscription{.topics = {"a"}});
}

TEST_CASE("Sticky user data has Java's bytes") {
  const StickyUserData data{.partitions = {{"bc", {1}}, {"a", {0, 2}}}, .generation = 7};
  const std::string bytes =
      from_hex("0000000200026263000000010000000100016100000002000000000000000200000007");
  CHECK(encode_sticky_user_data(data) == bytes);
  CHECK(ok(decode_sticky_user_data(bytes)) == data);
  CHECK(ok(decode_sticky_user_data(from_hex(kPartitionsHex))) ==
        StickyUserData{sample_partitions(), kNoGeneration});

  CHECK(encode_cooperative_user_data(7) == from_hex("00000007"));
  CHECK(ok(decode_cooperative_user_data(from_hex("00000007"))) == 7);
  CHECK(code_of(decode_cooperative_user_data(bytes)) == ErrorCode::kInvalidRequest);
}

TEST_CASE("Partitions are grouped by topic in order and without repeats") {
  CHECK(group_by_topic({{"bc", 1}, {"a", 2}, {"a", 0}, {"a", 2}}) == sample_partitions());
  CHECK(flatten(sample_partitions()) == std::vector<TopicPartition>{{"a", 0}, {"a", 2}, {"bc", 1}});
}

}  // namespace
}  // namespace baton::test
