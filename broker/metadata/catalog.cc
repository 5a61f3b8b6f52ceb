#include "broker/metadata/catalog.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"
#include "proto/server/log.h"
#include "proto/support/text.h"

namespace baton::broker {
namespace {

constexpr std::chrono::seconds kLongestLag{60};

template <typename Map>
auto values_of(const Map& map) {
  const auto values = std::views::values(map);
  return std::vector(values.begin(), values.end());
}

}  // namespace

// What one transaction does to topics.
struct Catalog::Update {
  std::map<std::string, std::optional<TopicInfo>> topics;  // Nothing for one that was deleted.
  std::unordered_set<TopicId> repaged;
};

Result<std::unique_ptr<Catalog>> Catalog::load(MetadataStore& store) {
  std::unique_ptr<Catalog> catalog(new Catalog(store));
  BATON_ASSIGN(const Entries all, await(store, &MetadataStore::read, ""));
  BATON_TRY(catalog->apply(all));

  catalog->watch_ = store.watch("", all.revision, [self = catalog.get()](const Result<Entries>& changes) {
    const Status applied = changes ? self->apply(*changes) : std::unexpected(changes.error());
    if (applied) return;
    log::error("cannot follow the metadata: {}", applied.error().message);
    const std::scoped_lock lock(self->mutex_);
    self->health_ = applied;
    self->advanced_.notify_all();
  });
  return catalog;
}

Catalog::~Catalog() {
  if (watch_) await(store_, &MetadataStore::cancel, *watch_);
}

void Catalog::observe(Observer* observer) {
  const std::scoped_lock applying(applying_);
  observer_ = observer;
  if (observer == nullptr) return;
  for (const TopicPtr& topic : topics()) observer->on_topic_changed(topic);
}

Status Catalog::wait_for(Revision revision) const {
  std::unique_lock lock(mutex_);
  if (!advanced_.wait_for(lock, kLongestLag, [&] { return revision_ >= revision || !health_; })) {
    return fail(ErrorCode::kRequestTimedOut, "the change was stored, but this node has not seen it yet");
  }
  return health_;
}

Result<TopicPtr> Catalog::find(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = topics_.find(name);
  if (found == topics_.end()) return no_such_topic(name);
  return found->second;
}

Result<TopicPtr> Catalog::find(const TopicId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = topics_by_id_.find(id);
  if (found == topics_by_id_.end())
    return fail(ErrorCode::kUnknownTopicId, "no topic has id {}", id.to_string());
  return found->second;
}

std::vector<TopicPtr> Catalog::topics() const {
  const std::scoped_lock lock(mutex_);
  return values_of(topics_);
}

std::int64_t Catalog::partition_count() const {
  const std::scoped_lock lock(mutex_);
  return partition_count_;
}

std::vector<NodeInfo> Catalog::nodes() const {
  const std::scoped_lock lock(mutex_);
  return values_of(nodes_);
}

std::vector<Leftovers> Catalog::leftovers() const {
  const std::scoped_lock lock(mutex_);
  return values_of(leftovers_);
}

std::vector<std::int32_t> Catalog::page_numbers(const TopicId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pages_.find(id);
  if (found == pages_.end()) return {};
  const auto numbers = std::views::keys(found->second);
  return {numbers.begin(), numbers.end()};
}

Status Catalog::apply(const Entries& changes) {
  const std::scoped_lock applying(applying_);
  Update update;
  for (const Entry& entry : changes.entries) BATON_TRY(stage(entry, update));
  for (const TopicId& id : update.repaged) {
    if (const auto topic = find(id)) update.topics.try_emplace((*topic)->name, **topic);
  }

  for (auto& [name, topic] : update.topics) {
    if (const auto old = find(name); old && (!topic || topic->id != (*old)->id)) withdraw(*old);
    if (!topic) continue;
    BATON_TRY(attach_pages(*topic));
    publish(std::make_shared<const TopicInfo>(std::move(*topic)));
  }

  const std::scoped_lock lock(mutex_);
  revision_ = changes.revision;
  advanced_.notify_all();
  return {};
}

// Applies at once what no observer needs to hear of, and leaves the rest in `update`.
Status Catalog::stage(const Entry& entry, Update& update) {
  const schema::Key key = schema::parse_key(entry.key);
  const std::scoped_lock lock(mutex_);

  if (const auto* topic = std::get_if<schema::TopicKey>(&key)) {
    std::optional<TopicInfo>& staged = update.topics[topic->name];
    if (!entry.value) return {};
    BATON_ASSIGN(staged, schema::decode_topic(*entry.value));
    staged->name = topic->name;
    staged->revision = entry.revision;
  } else if (const auto* page = std::get_if<schema::PageKey>(&key)) {
    update.repaged.insert(page->topic);
    auto& pages = pages_[page->topic];
    if (!entry.value) {
      pages.erase(page->page);
      if (pages.empty()) pages_.erase(page->topic);
      return {};
    }
    BATON_ASSIGN(auto partitions, schema::decode_page(*entry.value));
    pages[page->page] =
        std::make_shared<const PartitionPage>(PartitionPage{std::move(partitions), entry.revision});
  } else if (const auto* node = std::get_if<schema::NodeKey>(&key)) {
    nodes_.erase(node->node);
    if (!entry.value) return {};
    BATON_ASSIGN(auto endpoints, schema::decode_node(*entry.value));
    nodes_[node->node] = {node->node, std::move(endpoints)};
  } else if (const auto* leftovers = std::get_if<schema::LeftoversKey>(&key)) {
    leftovers_.erase(leftovers->topic);
    if (!entry.value) return {};
    BATON_ASSIGN(std::string name, schema::decode_leftovers(*entry.value));
    leftovers_[leftovers->topic] = {leftovers->topic, std::move(name)};
  }
  return {};
}

Status Catalog::attach_pages(TopicInfo& topic) const {
  const std::scoped_lock lock(mutex_);
  const auto stored = pages_.find(topic.id);
  topic.pages.clear();
  for (std::int32_t first = 0; first < topic.partition_count; first += PartitionPage::kCapacity) {
    const std::int32_t number = first / PartitionPage::kCapacity;
    const std::int32_t needed = std::min(PartitionPage::kCapacity, topic.partition_count - first);
    if (stored == pages_.end() || !stored->second.contains(number) ||
        std::ssize(stored->second.at(number)->partitions) < needed) {
      return fail(ErrorCode::kKafkaStorageError, "the metadata lacks partitions of topic {}",
                  quote(topic.name));
    }
    topic.pages.push_back(stored->second.at(number));
  }
  return {};
}

void Catalog::withdraw(const TopicPtr& topic) {
  {
    const std::scoped_lock lock(mutex_);
    partition_count_ -= topic->partition_count;
    topics_by_id_.erase(topic->id);
    topics_.erase(topic->name);
  }
  if (observer_ != nullptr) observer_->on_topic_removed(*topic);
}

void Catalog::publish(const TopicPtr& topic) {
  if (observer_ != nullptr) observer_->on_topic_changed(topic);
  const std::scoped_lock lock(mutex_);
  TopicPtr& current = topics_[topic->name];
  partition_count_ += topic->partition_count - (current ? current->partition_count : 0);
  current = topic;
  topics_by_id_[topic->id] = topic;
}

}  // namespace baton::broker
