#include "broker/mirrors/plan.h"

#include <algorithm>

#include "base/text.h"

namespace baton::broker {
namespace {

// A figure that the source does not give is left out.
void add_sizes(MirrorPlan& plan, SourceCluster& source, const SourceLayout& layout) {
  std::vector<TopicPartition> partitions;
  for (const PlannedTopic& topic : plan.topics) {
    if (!topic.is_view && topic.problem.empty())
      std::ranges::move(layout.partitions_of(topic.name), std::back_inserter(partitions));
  }
  const auto starts = source.find_offsets(layout, partitions, SourceCluster::Position::kStart);
  const auto ends = source.find_offsets(layout, partitions, SourceCluster::Position::kEnd);
  auto sizes = source.sizes(layout);
  for (PlannedTopic& topic : plan.topics) {
    if (topic.is_view || !topic.problem.empty()) continue;
    if (sizes && !sizes->empty()) topic.bytes = (*sizes)[topic.name];
    if (!starts || !ends) continue;
    topic.records = 0;
    for (const TopicPartition& where : layout.partitions_of(topic.name))
      *topic.records += ends->at(where) - starts->at(where);
  }
}

}  // namespace

std::string share_group_note(const SourceGroup& group) {
  return fmt::format("the progress of share group {} is not copied", quote(group.id));
}

Result<MirrorPlan> plan_mirror(const MirrorDefinition& mirror, SourceCluster& source,
                               const SourceLayout& layout, const Catalog& catalog,
                               const SettingMap& defaults) {
  BATON_ASSIGN(const Selection selection, Selection::of(mirror));
  MirrorPlan plan;
  BATON_ASSIGN(const auto settings, source.settings(selection.topics_in(layout)));
  for (const auto& [name, at_source] : settings) {
    if (!layout.topics.contains(name)) continue;
    const auto copied = copy_settings(name, layout, at_source, defaults);
    if (copied && !*copied) continue;
    const Status is_free = copied ? check_name_is_free(catalog, Uuid::random(), name, **copied)
                                  : std::unexpected(copied.error());
    plan.topics.push_back(
        {.name = name,
         .partition_count = static_cast<std::int32_t>(layout.topics.at(name).leaders.size()),
         .is_view = copied && (*copied)->is_view(),
         .problem = is_free ? "" : is_free.error().message});
    if (is_free) std::ranges::copy((*copied)->notes, std::back_inserter(plan.notes));
  }
  add_sizes(plan, source, layout);

  const auto [groups, is_complete] = source.groups(layout);
  if (!is_complete) plan.notes.push_back(is_complete.error().message);
  for (const SourceGroup& group : groups) {
    if (!selection.takes_group(group.id)) continue;
    group.is_share_group ? plan.notes.push_back(share_group_note(group)) : plan.groups.push_back(group.id);
  }
  std::ranges::sort(plan.groups);

  if (mirror.copies_acls) {
    BATON_ASSIGN(const SourceRules rules, source.rules());
    plan.acl_count = std::ssize(rules.acls);
    std::ranges::copy(rules.notes, std::back_inserter(plan.notes));
  }
  return plan;
}

}  // namespace baton::broker
