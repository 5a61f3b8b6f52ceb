#include <set>
#include <vector>

#include "proto/kafka/codec_templates.h"
#include "proto/kafka/group_messages.h"
#include "tests/kafka_protocol/samples.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::kafka {
namespace {

enum class Mistake {
  kNone,
  kLateField,
  kMissingField,
  kSwappedFields,
  kWrongDefault,
  kNullTooEarly,
  kWrongWidth
};

// JoinGroupResponse, described with one mistake.
template <Mistake kMistake>
struct Planted : JoinGroupResponse {
  Planted() {
    if (kMistake == Mistake::kWrongDefault) generation_id = 0;
  }

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 2);
    BATON_FIELD(error_code);
    BATON_FIELD(generation_id);
    BATON_FIELD(protocol_type, .from = 7);
    BATON_FIELD(protocol_name, .nullable_from = kMistake == Mistake::kNullTooEarly ? 6 : 7);
    if (kMistake == Mistake::kSwappedFields) BATON_FIELD(member_id);
    if (kMistake != Mistake::kSwappedFields) BATON_FIELD(leader, .binary = kMistake == Mistake::kWrongWidth);
    BATON_FIELD(skip_assignment, .from = kMistake == Mistake::kLateField ? 10 : 9);
    if (kMistake == Mistake::kSwappedFields) BATON_FIELD(leader);
    if (kMistake != Mistake::kSwappedFields) BATON_FIELD(member_id);
    if (kMistake != Mistake::kMissingField) BATON_FIELD(members);
  }
};

template <Mistake kMistake>
std::set<int> versions_that_disagree(const std::vector<Sample>& samples) {
  std::set<int> versions;
  for (const Sample& sample : samples) {
    if (!sample.is_request && !disagreement<Planted<kMistake>>(sample).empty())
      versions.insert(sample.version);
  }
  return versions;
}

TEST_CASE("the comparison with the Java client catches planted mistakes") {
  SKIP_UNLESS(has_java(), "a JDK and Maven");
  const std::vector<Sample> samples = samples_from(kCurrentKafka, order_for(ApiKey::kJoinGroup, 0, 9));
  const std::set<int> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

  CHECK(versions_that_disagree<Mistake::kNone>(samples).empty());
  CHECK(versions_that_disagree<Mistake::kLateField>(samples) == std::set{9});
  CHECK(versions_that_disagree<Mistake::kMissingField>(samples) == all);
  CHECK(versions_that_disagree<Mistake::kSwappedFields>(samples) == all);
  CHECK(versions_that_disagree<Mistake::kWrongDefault>(samples) == all);
  CHECK(versions_that_disagree<Mistake::kNullTooEarly>(samples) == std::set{6});
  CHECK(versions_that_disagree<Mistake::kWrongWidth>(samples) == std::set{0, 1, 2, 3, 4, 5});
}

}  // namespace
}  // namespace baton::kafka
