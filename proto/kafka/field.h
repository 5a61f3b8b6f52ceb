#pragma once

#include <baton/error_code.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/ids.h"
#include "proto/bytes.h"
#include "proto/kafka/api.h"

// How a message is described. It is a plain struct with Kafka's field names and defaults, except that every
// `error_message` starts as null. Its describe() lists the fields in wire order, and that one table drives
// both reading and writing:
//
//   BATON_FIELD(index);                                  in every version
//   BATON_FIELD(topic, .to = 12);                        up to version 12
//   BATON_FIELD(name, .from = 2, .nullable_from = 6);    from version 2, and from 6 it may be null
//   BATON_TAGGED_FIELD(0, current_leader, .from = 10);   under tag 0, unless it has its default value
//
// A field that a version lacks is not written, whatever it holds, and is read as its default.
namespace baton::kafka {

struct FieldRule {
  Version from = 0;
  Version to = kNoVersion;
  // For a std::optional. In earlier versions null is written as empty, and refused when read.
  Version nullable_from = 0;
  // For a std::string that holds bytes, not text, and so has a wider length.
  bool binary = false;

  constexpr bool is_in(Version version) const { return version >= from && version <= to; }
};

using NullableString = std::optional<std::string>;

// A partition's batches in a fetch response. Never written as null, which librdkafka cannot parse.
struct FetchedRecords {
  std::string bytes;
  // How many more follow `bytes` on the wire. The encoder counts them but leaves a Gap, for the sender to
  // fill from a file or another buffer. Decoding puts everything in `bytes`.
  std::size_t external_bytes = 0;
};

// The value of an `authorized_operations` field that was not asked for.
inline constexpr std::int32_t kOperationsOmitted = std::numeric_limits<std::int32_t>::min();

// The struct that a table is being applied to.
template <typename Table>
using StructOf = typename std::remove_reference_t<Table>::Struct;

#define BATON_FIELD(member, ...) \
  table.field(#member, &StructOf<decltype(table)>::member, FieldRule{__VA_ARGS__})
// These come last in a table, by ascending tag.
#define BATON_TAGGED_FIELD(tag, member, ...) \
  table.tagged_field(tag, #member, &StructOf<decltype(table)>::member, FieldRule{__VA_ARGS__})

// A response that has only a result for each thing that was asked. Kafka names the list in one of two ways.
template <ApiKey Key, typename Result>
struct ResultsResponse {
  static constexpr Api kApi = api_of(Key);

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(results);
  }
};

template <ApiKey Key, typename Topic>
struct TopicsResponse {
  static constexpr Api kApi = api_of(Key);

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(topics);
  }
};

// How most messages list the partitions of one topic.
template <typename Partition>
struct NamedTopic {
  std::string name;
  std::vector<Partition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

}  // namespace baton::kafka
