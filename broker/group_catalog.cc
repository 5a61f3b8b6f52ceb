#include "broker/group_catalog.h"

#include <utility>

namespace baton::broker {

std::optional<coordinator::CatalogTopic> GroupCatalog::find(std::string_view name) const {
  const Result<TopicPtr> topic = catalog_.find(name);
  if (!topic) return std::nullopt;
  return coordinator::CatalogTopic{(*topic)->id, (*topic)->partition_count, (*topic)->view.has_value()};
}

std::vector<std::string> GroupCatalog::names() const {
  std::vector<std::string> names;
  for (const TopicPtr& topic : catalog_.stored_topics()) names.push_back(topic->name);
  return names;
}

bool GroupCatalog::may_describe(const std::string& user, const std::string& host,
                                std::string_view topic) const {
  return catalog_.access().allows({.user = user, .host = host}, AclOperation::kDescribe, ResourceType::kTopic,
                                  topic);
}

coordinator::ConsumerGroupSettings GroupCatalog::settings_of(std::string_view group_id) const {
  const GroupPtr group = catalog_.find_group(group_id);
  return group ? group->config.consumer : coordinator::ConsumerGroupSettings{};
}

bool GroupCatalog::is_queue(std::string_view group_id) const {
  return catalog_.find_queue(group_id).has_value();
}

// The caller runs many groups, and must not wait for work that grows with the partitions.
void GroupCatalog::find_ends(std::vector<std::string> topics,
                             Callback<coordinator::PartitionEnds> done) const {
  strand_.post([this, topics = std::move(topics), done = std::move(done)]() mutable {
    coordinator::PartitionEnds ends;
    std::vector<TopicPartition> partitions;
    for (const std::string& name : topics) {
      const std::optional<coordinator::CatalogTopic> topic = find(name);
      for (PartitionIndex index = 0; topic && index < topic->partition_count; ++index) {
        ends[name].push_back(kNoOffset);
        partitions.push_back({name, index});
      }
    }
    auto fill_in = [ends = std::move(ends),
                    done = std::move(done)](const LeaderQueries::Answers<Offset>& found) mutable {
      for (const auto& [where, end] : found) ends[where.topic][where.partition] = end;
      done(std::move(ends));
    };
    leaders_.find_offsets(partitions, OffsetQuery::Target::kLatest, std::move(fill_in));
  });
}

}  // namespace baton::broker
