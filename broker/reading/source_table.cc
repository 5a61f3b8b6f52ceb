#include "broker/reading/source_table.h"

#include <mutex>
#include <utility>

namespace baton::broker {
namespace {

// Bytes alone do not bound a turn on the threads: compressing many small parts of a batch is slow.
constexpr Millis kFetchTurn{25};
// A count or a search by time may scan as much as so many fetches.
constexpr std::size_t kFetchesPerQuery = 8;

}  // namespace

Result<std::shared_ptr<const RecordSource>> SourceTable::find(const PartitionRef& partition) {
  std::shared_lock lock(mutex_);
  const auto found = views_.find(partition.where.topic);
  if (found == views_.end()) {
    lock.unlock();
    BATON_ASSIGN(auto stored, partitions_.find(partition));
    return std::make_shared<StoredSource>(std::move(stored));
  }
  const TopicInfo& info = *found->second.info;
  const PartitionIndex index = partition.where.partition;
  BATON_TRY(check_topic_id(info, partition.topic_id));
  BATON_TRY(check_partition(info, index));
  BATON_ASSIGN(auto stored, partitions_.find({{info.view->source, index / info.view->lanes}}));
  return std::make_shared<LaneSource>(std::move(stored), found->second.view, index % info.view->lanes,
                                      cache_);
}

bool SourceTable::scans(std::string_view topic) const {
  const std::shared_lock lock(mutex_);
  return views_.contains(topic);
}

ScanBudget SourceTable::fetch_budget() const { return {scan_bytes_, kFetchTurn}; }

ScanBudget SourceTable::query_budget() const {
  return {scan_bytes_ * kFetchesPerQuery, kFetchTurn * kFetchesPerQuery};
}

void SourceTable::update(const TopicPtr& topic) {
  if (!topic->view) return;
  const std::scoped_lock lock(mutex_);
  HostedView& hosted = views_[topic->name];
  hosted.info = topic;
  if (!hosted.view) hosted.view = std::make_shared<View>(*topic);
}

void SourceTable::remove(const TopicInfo& topic) {
  if (!topic.view) return;
  std::unique_lock lock(mutex_);
  views_.extract(topic.name).mapped().view->mark_deleted();
  lock.unlock();
  const std::shared_ptr<const HostedTopic> source = partitions_.find_topic(topic.view->source).value();
  for (const auto& partition : *source->partitions) partition->wake_watchers();
}

}  // namespace baton::broker
