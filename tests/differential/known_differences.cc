#include "tests/differential/known_differences.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

namespace baton::test::differential {

std::span<const KnownDifference> known_differences() {
  constexpr bool kStored = true;
  constexpr std::string_view kTwoFaults = "A request with two faults may be refused for the other one";
  static const std::vector<KnownDifference> known{
      {kTwoFaults,
       {"^OffsetCommit", "UNKNOWN_TOPIC|METADATA_TOO_LARGE",
        "ILLEGAL_GENERATION|UNKNOWN_MEMBER|STALE_MEMBER"}},
      {kTwoFaults, {"^OffsetDelete", "UNKNOWN_TOPIC", "GROUP_SUBSCRIBED"}},
      {kTwoFaults, {"^IncrementalAlterConfigs", "INVALID_CONFIG", "UNKNOWN_TOPIC"}},
      {kTwoFaults, {"^CreateTopics", "INVALID_|ALREADY_EXISTS", "INVALID_|ALREADY_EXISTS"}},
      {kTwoFaults, {"^Produce.* null=", "INVALID_(RECORD|TIMESTAMP)", "INVALID_(RECORD|TIMESTAMP)"}},
      {"If an idempotent producer's first batch in a new partition does not have sequence 0",
       {"^Produce.*producer=", "NONE", "NOT_LEADER"},
       kStored},
      {"DeleteRecords also works on a topic that is only compacted",
       {"^DeleteRecords", R"(\(44\))", ""},
       kStored},
      {"A member's call to a group that does not exist gets",
       {"^(OffsetCommit|Leave)", "^empt.*(ILLEGAL_GENERATION|GROUP_ID_NOT_FOUND)", "UNKNOWN_MEMBER"}},
      {"A member's commit for its own partition is taken under any epoch since it got that",
       {"^OffsetCommit.*from='member' generation=next", "^consumer:STALE_MEMBER", "NONE|METADATA_TOO_LARGE"},
       kStored},
      {"So is its commit in a topic that the group does not consume",
       {"^OffsetCommit.*from='member'", "^consumer:STALE_MEMBER", "NONE|METADATA_TOO_LARGE"},
       kStored},
      {"A group that never had a member ends with its last offset",
       {"^(DescribeGroups|DeleteGroups|OffsetDelete)", "Empty|^NONE|UNKNOWN_TOPIC",
        "Dead|GROUP_ID_NOT_FOUND"}},
      {"OffsetCommit is accepted in any version",
       {"^OffsetCommit v[2-8]", "^consumer:UNSUPPORTED_VERSION", ""},
       kStored},
      {"DescribeGroups describes such a group too",
       {"^DescribeGroups", "consumer:.* Dead", "Stable|Empty|CompletingRebalance"}},
  };
  return known;
}

const KnownDifference* find_known_difference(const Answers& answers) {
  const auto found = std::ranges::find_if(known_differences(), [&](const KnownDifference& known) {
    return RE2::PartialMatch(answers.call, known.pattern.call) &&
           RE2::PartialMatch(answers.kafka, known.pattern.kafka) &&
           RE2::PartialMatch(answers.baton, known.pattern.baton);
  });
  return found == known_differences().end() ? nullptr : &*found;
}

}  // namespace baton::test::differential
