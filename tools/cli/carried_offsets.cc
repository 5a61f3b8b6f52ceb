#include "tools/cli/carried_offsets.h"

#include <numeric>

#include "base/text.h"
#include "tools/cli/console.h"

namespace baton::cli {
namespace {

// A stored topic is as a view of itself.
ViewDefinition shape_of(Admin& admin, const std::string& topic) {
  return admin.describe_topic(topic).view.value_or(ViewDefinition{.source = topic});
}

void check_related(const std::string& from_topic, const ViewDefinition& from, const std::string& to_topic,
                   const ViewDefinition& to) {
  if (from.source != to.source) {
    fail_command("offsets carry over only among a topic and its views, but {} reads {} and {} reads {}",
                 quote(from_topic), quote(from.source), quote(to_topic), quote(to.source));
  }
  if (!from.match.empty() && !std::ranges::is_permutation(from.match, to.match)) {
    print_warning(fmt::format("earlier records that {} has and {} has not will stay unread", quote(to_topic),
                              quote(from_topic)));
  }
}

}  // namespace

// A record's lane is one number modulo the count of lanes. So two lanes can hold the same record only if they
// are equal modulo the counts' greatest common divisor, and a lane starts at the least commit among those.
PartitionOffsets carry_offsets(Admin& admin, const Commits& commits, const std::string& from_topic,
                               const OffsetRanges& targets) {
  const ViewDefinition from = shape_of(admin, from_topic);
  if (const auto first = commits.lower_bound({from_topic, 0});
      first == commits.end() || first->first.topic != from_topic) {
    fail_command("the group has no offsets in {}", quote(from_topic));
  }
  std::map<std::string, ViewDefinition> shapes;
  PartitionOffsets offsets;
  for (const auto& [where, range] : targets) {
    if (!shapes.contains(where.topic)) {
      check_related(from_topic, from, where.topic, shapes[where.topic] = shape_of(admin, where.topic));
    }
    const std::int32_t lanes = shapes[where.topic].lanes;
    const std::int32_t step = std::gcd(from.lanes, lanes);
    const PartitionIndex first_lane = where.partition / lanes * from.lanes;
    Offset least = range.end;
    for (std::int32_t lane = where.partition % step; lane < from.lanes; lane += step) {
      least = std::min(least, committed_offset(commits, {from_topic, first_lane + lane}).value_or(0));
    }
    offsets[where] = std::max(least, range.start);
  }
  return offsets;
}

}  // namespace baton::cli
