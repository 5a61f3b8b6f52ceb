#include "broker/metadata/changes.h"

#include <utility>

#include "broker/metadata/schema.h"

namespace baton::broker::changes {
namespace {

// Packs writes, in order, into as few transactions as the store's limits allow.
class Steps {
 public:
  // `guard` goes into every transaction.
  explicit Steps(std::optional<MetadataTxn::Guard> guard = std::nullopt) : guard_(std::move(guard)) {}

  // With `expected`, the write is a compare-and-swap on its own key.
  void add(MetadataTxn::Write write, std::optional<Revision> expected = std::nullopt) {
    const std::size_t bytes = (2 * write.key.size()) + (write.value ? write.value->size() : 0);
    if (steps_.empty() || steps_.back().writes.size() >= kMaxWrites || bytes_ + bytes > kMaxBytes)
      begin_step();
    bytes_ += bytes;
    if (expected) steps_.back().guards.push_back({write.key, *expected});
    steps_.back().writes.push_back(std::move(write));
  }

  std::vector<MetadataTxn> take() && { return std::move(steps_); }

 private:
  // These leave room for the shared guard, the writer's, and what a caller adds to a step.
  static constexpr std::size_t kMaxWrites = MetadataTxn::kMaxOperations - kSpareGuards - 2;
  static constexpr std::size_t kMaxBytes = MetadataTxn::kMaxBytes - 8192;

  void begin_step() {
    steps_.emplace_back();
    bytes_ = 0;
    if (guard_) steps_.back().guards.push_back(*guard_);
  }

  std::optional<MetadataTxn::Guard> guard_;
  std::vector<MetadataTxn> steps_;
  std::size_t bytes_ = 0;
};

MetadataTxn::Write write_page(const TopicId& id, std::size_t number,
                              const std::vector<PartitionState>& partitions) {
  return {schema::page_key(id, static_cast<std::int32_t>(number)), schema::encode_page(partitions)};
}

MetadataTxn::Write write_leftovers(const Leftovers& leftovers) {
  return {schema::leftovers_key(leftovers.id), schema::encode_leftovers(leftovers)};
}

}  // namespace

TopicInfo with_partitions(const TopicInfo& topic, const std::vector<PartitionState>& added) {
  TopicInfo grown = topic;
  grown.partition_count += static_cast<std::int32_t>(added.size());
  grown.pages.resize(static_cast<std::size_t>(topic.partition_count / PartitionPage::kCapacity));

  PartitionPage page;
  auto next = added.begin();
  for (auto index = static_cast<PartitionIndex>(grown.pages.size()) * PartitionPage::kCapacity;
       index < grown.partition_count; ++index) {
    page.partitions.push_back(topic.has_partition(index) ? topic.partition(index) : *next++);
    if (std::ssize(page.partitions) == PartitionPage::kCapacity || index + 1 == grown.partition_count) {
      grown.pages.push_back(std::make_shared<const PartitionPage>(std::exchange(page, {})));
    }
  }
  return grown;
}

std::vector<MetadataTxn> create_topic(const TopicInfo& topic, NodeId creator) {
  std::vector<MetadataTxn> steps = update_topic({}, topic);
  if (steps.size() > 1) {
    steps.front().writes.push_back(write_leftovers({topic.id, topic.name, {creator}}));
    steps.back().writes.push_back({.key = schema::leftovers_key(topic.id)});
  }
  return steps;
}

std::vector<MetadataTxn> create_view(const TopicInfo& view, const TopicInfo& source) {
  const std::string key = schema::topic_key(view.name);
  const std::string source_key = schema::topic_key(source.name);
  return {{.guards = {{key, kAbsent}, {source_key, source.revision}},
           .writes = {{key, schema::encode_topic(view)}, {source_key, schema::encode_topic(source)}}}};
}

std::vector<MetadataTxn> update_topic(const TopicInfo& before, const TopicInfo& after) {
  const std::string key = schema::topic_key(after.name);
  Steps steps(MetadataTxn::Guard{key, before.revision});
  for (std::size_t number = 0; number < after.pages.size(); ++number) {
    const PartitionPage* old = number < before.pages.size() ? before.pages[number].get() : nullptr;
    if (old == after.pages[number].get()) continue;
    steps.add(write_page(after.id, number, after.pages[number]->partitions),
              old != nullptr ? std::optional(old->revision) : std::nullopt);
  }
  steps.add({key, schema::encode_topic(after)});
  return std::move(steps).take();
}

std::vector<MetadataTxn> edit_partitions(const std::vector<TopicPtr>& topics, const Edit& edit) {
  Steps steps;
  for (const TopicPtr& topic : topics) {
    for (std::size_t number = 0; number < topic->pages.size(); ++number) {
      const PartitionPage& page = *topic->pages[number];
      const auto first = static_cast<PartitionIndex>(number) * PartitionPage::kCapacity;
      std::vector<PartitionState> edited;
      for (PartitionIndex slot = 0; slot < PartitionPage::kCapacity && topic->has_partition(first + slot);
           ++slot) {
        std::optional<PartitionState> state = edit(*topic, first + slot, page.revision);
        if (!state) continue;
        if (edited.empty()) edited = page.partitions;
        edited[static_cast<std::size_t>(slot)] = std::move(*state);
      }
      if (!edited.empty()) steps.add(write_page(topic->id, number, edited), page.revision);
    }
  }
  return std::move(steps).take();
}

std::vector<MetadataTxn> delete_topic(const TopicInfo& topic, std::vector<NodeId> nodes) {
  const std::string key = schema::topic_key(topic.name);
  MetadataTxn removal{.guards = {{key, topic.revision}}, .writes = {{.key = key}}};
  if (!topic.view) removal.writes.push_back(write_leftovers({topic.id, topic.name, std::move(nodes)}));
  return {removal};
}

std::vector<MetadataTxn> clear_leftovers(const Leftovers& leftovers, NodeId node,
                                         const std::vector<std::int32_t>& page_numbers) {
  const std::string key = schema::leftovers_key(leftovers.id);
  Steps steps(MetadataTxn::Guard{key, leftovers.revision});
  for (const std::int32_t number : page_numbers) steps.add({.key = schema::page_key(leftovers.id, number)});
  Leftovers rest = leftovers;
  std::erase(rest.nodes, node);
  steps.add(rest.nodes.empty() ? MetadataTxn::Write{.key = key} : write_leftovers(rest));
  std::vector<MetadataTxn> all = std::move(steps).take();
  // The writer waits to see each step, so none may be without effect when another node has deleted the pages.
  for (MetadataTxn& step : all) step.writes.push_back({std::string(schema::kBarrierKey), ""});
  return all;
}

std::vector<MetadataTxn> copy(std::vector<Entry> entries) {
  Steps steps;
  for (Entry& entry : entries) steps.add({std::move(entry.key), std::move(entry.value)});
  return std::move(steps).take();
}

}  // namespace baton::broker::changes
