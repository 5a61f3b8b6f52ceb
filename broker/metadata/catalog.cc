#include "broker/metadata/catalog.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/server/uptime.h"
#include "base/text.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr std::chrono::seconds kLongestLag{20};

bool is_view(const TopicPtr& topic) { return topic->view.has_value(); }

// A view needs its source. Internal topics come last, since a state machine that loads takes the topics that
// it does not find for deleted.
int turn_to_publish(const TopicInfo* topic) {
  if (is_internal_topic(topic->name)) return 2;
  return topic->view ? 1 : 0;
}

Status apply_quota(const Entry& entry, QuotaTable& quotas) {
  if (!entry.value) {
    std::erase_if(quotas, [&](const auto& quota) { return schema::quota_key(quota.first) == entry.key; });
    return {};
  }
  BATON_ASSIGN(Quota quota, schema::decode_quota(*entry.value));
  quotas[quota.entity] = {std::move(quota.limits), entry.revision};
  return {};
}

}  // namespace

// What one transaction does.
struct Catalog::Update {
  std::map<std::string, std::optional<TopicInfo>> topics;  // Nothing for one that was deleted.
  std::unordered_set<TopicId> repaged;
  std::optional<Roster> roster;
  std::optional<ProducerIdBlocks> producer_ids;
  std::optional<QuotaTable> quotas;
  Summary summary;
};

Catalog::Catalog(MetadataStore& store, Scheduler& threads, std::function<void(const Entries&)> record)
    : record_(std::move(record)),
      timeouts_(threads),
      subscription_(store, threads, std::bind_front(&Catalog::apply, this)) {}

void Catalog::observe(Observer* observer) {
  const std::scoped_lock applying(applying_);
  observer_ = observer;
  if (observer == nullptr) return;
  std::vector<TopicPtr> all = topics();
  std::ranges::stable_sort(all, {}, [](const TopicPtr& topic) { return turn_to_publish(topic.get()); });
  for (const TopicPtr& topic : all) observer->on_topic_changed(topic);
}

void Catalog::when_applied(Revision revision, Callback<Status> done) const {
  std::unique_lock lock(mutex_);
  if (revision_ >= revision) {
    lock.unlock();
    return done({});
  }
  const Waiters::key_type key{revision, ++waiters_added_};
  const auto give_up = [this, key] {
    std::unique_lock relock(mutex_);
    const auto late = waiters_.extract(key);
    relock.unlock();
    if (late)
      late.mapped().done(fail(ErrorCode::kRequestTimedOut,
                              "the metadata has changed, but this node has not seen the change yet"));
  };
  waiters_.emplace(key, Waiter{timeouts_.post_after(kLongestLag, give_up), std::move(done)});
}

Revision Catalog::revision() const {
  const std::scoped_lock lock(mutex_);
  return revision_;
}

ProducerIdBlocks Catalog::producer_ids() const {
  const std::scoped_lock lock(mutex_);
  return producer_ids_;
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
  const auto topics = std::views::values(topics_);
  return {topics.begin(), topics.end()};
}

std::vector<TopicPtr> Catalog::stored_topics() const {
  std::vector<TopicPtr> stored = topics();
  std::erase_if(stored, is_view);
  return stored;
}

std::vector<TopicPtr> Catalog::views_of(std::string_view source) const {
  const std::scoped_lock lock(mutex_);
  std::vector<TopicPtr> views;
  if (const auto found = views_by_source_.find(source); found != views_by_source_.end()) {
    for (const std::string& name : found->second) views.push_back(topics_.at(name));
  }
  return views;
}

std::int64_t Catalog::partition_count() const {
  const std::scoped_lock lock(mutex_);
  return partition_count_;
}

NodeId Catalog::leader_of(const TopicPartition& where) const {
  const Result<TopicPtr> topic = find(where.topic);
  if (!topic || !(*topic)->has_partition(where.partition)) return kNoNode;
  return roster()->working_leader((*topic)->partition(where.partition));
}

GroupPtr Catalog::find_group(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = groups_.find(name);
  return found == groups_.end() ? nullptr : found->second;
}

Result<GroupPtr> Catalog::find_queue(std::string_view name) const {
  GroupPtr group = find_group(name);
  if (!group || !group->queue) return no_such_queue(name);
  return group;
}

std::vector<GroupPtr> Catalog::queues() const {
  const std::scoped_lock lock(mutex_);
  std::vector<GroupPtr> found;
  for (const auto& [name, group] : groups_) {
    if (group->queue) found.push_back(group);
  }
  return found;
}

std::size_t Catalog::group_count() const {
  const std::scoped_lock lock(mutex_);
  return groups_.size();
}

std::vector<std::string> Catalog::group_names() const {
  const std::scoped_lock lock(mutex_);
  const auto names = std::views::keys(groups_);
  return {names.begin(), names.end()};
}

std::shared_ptr<const QuotaTable> Catalog::quotas() const {
  const std::scoped_lock lock(mutex_);
  return quotas_;
}

std::shared_ptr<const Roster> Catalog::roster() const {
  const std::scoped_lock lock(mutex_);
  return roster_;
}

std::vector<Leftovers> Catalog::leftovers_of(NodeId node) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Leftovers> found;
  for (const auto& [id, leftovers] : leftovers_) {
    if (has_node(leftovers.nodes, node)) found.push_back(leftovers);
  }
  return found;
}

std::optional<Leftovers> Catalog::find_leftovers(const TopicId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = leftovers_.find(id);
  return found == leftovers_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::int32_t> Catalog::page_numbers(const TopicId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pages_.find(id);
  if (found == pages_.end()) return {};
  const auto numbers = std::views::keys(found->second);
  return {numbers.begin(), numbers.end()};
}

std::optional<AutoCreationBan> Catalog::find_ban(std::string_view topic) const {
  const std::scoped_lock lock(mutex_);
  const auto found = bans_.find(topic);
  return found == bans_.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, AutoCreationBan, std::less<>> Catalog::bans() const {
  const std::scoped_lock lock(mutex_);
  return bans_;
}

std::size_t Catalog::ban_count() const {
  const std::scoped_lock lock(mutex_);
  return bans_.size();
}

Result<MirrorPtr> Catalog::find_mirror(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = mirrors_.find(name); found != mirrors_.end()) return found->second;
  return fail(ErrorCode::kResourceNotFound, "there is no mirror {}", quote(name));
}

std::vector<MirrorPtr> Catalog::mirrors() const {
  const std::scoped_lock lock(mutex_);
  const auto all = std::views::values(mirrors_);
  return {all.begin(), all.end()};
}

std::vector<TopicPtr> Catalog::topics_of(const MirrorInfo& mirror) const {
  std::vector<TopicPtr> made = stored_topics();
  std::erase_if(
      made, [&](const TopicPtr& topic) { return !topic->mirror || topic->mirror->mirror_id != mirror.id; });
  return made;
}

std::map<NodeId, ClockReport> Catalog::clock_offsets() const {
  const std::scoped_lock lock(mutex_);
  return clock_offsets_;
}

Status Catalog::apply(const Entries& changes) {
  const std::scoped_lock applying(applying_);
  for (const Entry& entry : changes.entries) {
    if (entry.key == schema::kClusterKey) BATON_TRY(check_cluster(entry));
  }
  if (record_) record_(changes);
  BATON_TRY(access_.apply(changes));
  Update update;
  for (const Entry& entry : changes.entries) BATON_TRY(stage(entry, update));
  include_dependents(update);

  update.summary.roster = update.roster.has_value();
  if (update.roster) {
    const std::scoped_lock lock(mutex_);
    roster_ = std::make_shared<const Roster>(std::move(*update.roster));
  }
  if (update.quotas) {
    const std::scoped_lock lock(mutex_);
    quotas_ = std::make_shared<const QuotaTable>(std::move(*update.quotas));
    has_quotas_ = !quotas_->empty();
  }

  for (const auto& [name, topic] : update.topics) update.summary.topics.push_back(name);
  BATON_TRY(apply_topics(update));
  finish_applying(changes.revision, update);
  if (observer_ != nullptr) observer_->on_applied(update.summary);
  return {};
}

// The cluster's key changes only to raise the feature level. Otherwise the store no longer holds this
// cluster.
Status Catalog::check_cluster(const Entry& entry) {
  if (entry.value) {
    BATON_ASSIGN(const ClusterRecord cluster, schema::decode_cluster(*entry.value));
    const ClusterRecord known = cluster_id_.is_nil() ? cluster : roster()->cluster;
    if (cluster_id_.is_nil()) cluster_id_ = cluster.id;
    if (known.is_continued_by(cluster)) return {};
    if (cluster.id == known.id && cluster.recovery_count > known.recovery_count)
      return fail(ErrorCode::kInvalidConfig, "etcd was recovered while this node ran; restart the node");
  }
  return metadata_is_behind(fmt::format("it no longer holds cluster {}", cluster_id_.to_string()));
}

// Applies at once what no observer needs to hear of, and leaves the rest in `update`.
Status Catalog::stage(const Entry& entry, Update& update) {
  const schema::Key key = schema::parse_key(entry.key);
  if (entry.key.starts_with(schema::kAclsPrefix)) update.summary.rules = true;
  if (schema::is_definition(entry.key)) update.summary.definitions = true;
  const std::scoped_lock lock(mutex_);

  if (key.kind == schema::Key::Kind::kTopic) {
    std::optional<TopicInfo>& staged = update.topics[key.topic];
    if (!entry.value) return {};
    BATON_ASSIGN(staged, schema::decode_topic(*entry.value));
    staged->name = key.topic;
    staged->revision = entry.revision;
  } else if (key.kind == schema::Key::Kind::kPage) {
    update.repaged.insert(key.topic_id);
    auto& pages = pages_[key.topic_id];
    if (!entry.value) {
      pages.erase(key.page);
      if (pages.empty()) pages_.erase(key.topic_id);
      return {};
    }
    BATON_ASSIGN(auto partitions, schema::decode_page(*entry.value));
    pages[key.page] =
        std::make_shared<const PartitionPage>(PartitionPage{std::move(partitions), entry.revision});
  } else if (key.kind == schema::Key::Kind::kLeftovers) {
    update.summary.leftovers = true;
    leftovers_.erase(key.topic_id);
    if (!entry.value) return {};
    BATON_ASSIGN(leftovers_[key.topic_id], schema::decode_leftovers(key.topic_id, entry));
  } else if (key.kind == schema::Key::Kind::kBan) {
    bans_.erase(key.topic);
    if (!entry.value) return {};
    BATON_ASSIGN(bans_[key.topic], schema::decode_ban(entry));
  } else if (key.kind == schema::Key::Kind::kClock) {
    update.summary.clocks = true;
    clock_offsets_.erase(key.node);
    if (!entry.value) return {};
    BATON_ASSIGN(const ClockReport report, schema::decode_clock(*entry.value));
    clock_offsets_[key.node] = {report.sure - uptime_now(), report.wall - uptime_now()};
  } else if (entry.key.starts_with(schema::kGroupsPrefix)) {
    update.summary.groups = true;
    const std::string name = entry.key.substr(schema::kGroupsPrefix.size());
    groups_.erase(name);
    if (!entry.value) return {};
    BATON_ASSIGN(GroupInfo group, schema::decode_group(entry));
    groups_[name] = std::make_shared<const GroupInfo>(std::move(group));
  } else if (entry.key.starts_with(schema::kMirrorsPrefix)) {
    update.summary.mirrors = true;
    mirrors_.erase(entry.key.substr(schema::kMirrorsPrefix.size()));
    if (!entry.value) return {};
    BATON_ASSIGN(const MirrorInfo mirror, schema::decode_mirror(entry));
    mirrors_[mirror.definition.name] = std::make_shared<const MirrorInfo>(mirror);
  } else if (entry.key == schema::kProducerIdsKey) {
    BATON_ASSIGN(const ProducerId next, schema::decode_producer_ids(entry.value.value_or("")));
    update.producer_ids = {next, entry.value ? entry.revision : kAbsent};
  } else if (entry.key.starts_with(schema::kQuotasPrefix)) {
    if (!update.quotas) update.quotas = *quotas_;
    return apply_quota(entry, *update.quotas);
  } else if (Roster::is_changed_by(entry)) {
    if (entry.key == schema::kSettingsKey) update.summary.settings = true;
    if (!update.roster) update.roster = *roster_;
    return update.roster->apply(entry);
  }
  return {};
}

// A topic changes with its pages and with the cluster's defaults, and a view with its source.
void Catalog::include_dependents(Update& update) const {
  if (update.summary.settings) {
    for (const TopicPtr& topic : stored_topics()) update.topics.try_emplace(topic->name, *topic);
  }
  for (const TopicId& id : update.repaged) {
    if (const auto topic = find(id)) update.topics.try_emplace((*topic)->name, **topic);
  }
  std::vector<TopicPtr> views;
  for (const auto& [name, topic] : update.topics)
    std::ranges::move(views_of(name), std::back_inserter(views));
  for (const TopicPtr& view : views) update.topics.try_emplace(view->name, *view);
}

Status Catalog::apply_topics(Update& update) {
  std::vector<TopicPtr> gone;
  std::vector<TopicInfo*> present;
  for (auto& [name, topic] : update.topics) {
    if (const auto old = find(name); old && (!topic || topic->id != (*old)->id)) gone.push_back(*old);
    if (topic) present.push_back(&*topic);
  }
  std::ranges::stable_partition(gone, is_view);
  for (const TopicPtr& topic : gone) withdraw(topic);

  std::ranges::stable_sort(present, {}, turn_to_publish);
  for (TopicInfo* topic : present) {
    BATON_TRY(topic->view ? attach_source(*topic) : attach_pages(*topic));
    publish(std::make_shared<const TopicInfo>(std::move(*topic)));
  }
  return {};
}

Status Catalog::attach_source(TopicInfo& view) const {
  const Result<TopicPtr> source = find(view.view->source);
  if (!source) {
    return fail(ErrorCode::kKafkaStorageError, "the metadata lacks the source of view {}", quote(view.name));
  }
  view.follow(**source);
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

void Catalog::finish_applying(Revision revision, const Update& update) {
  Waiters satisfied;
  std::unique_lock lock(mutex_);
  producer_ids_ = update.producer_ids.value_or(producer_ids_);
  revision_ = revision;
  while (!waiters_.empty() && waiters_.begin()->first.first <= revision)
    satisfied.insert(waiters_.extract(waiters_.begin()));
  lock.unlock();
  for (auto& [key, waiter] : satisfied) {
    timeouts_.cancel(waiter.timeout);
    waiter.done({});
  }
}

void Catalog::withdraw(const TopicPtr& topic) {
  {
    const std::scoped_lock lock(mutex_);
    partition_count_ -= topic->partition_count;
    topics_by_id_.erase(topic->id);
    topics_.erase(topic->name);
    views_by_source_.erase(topic->name);
    if (topic->view) views_by_source_[topic->view->source].erase(topic->name);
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
  if (topic->view) views_by_source_[topic->view->source].insert(topic->name);
}

}  // namespace baton::broker
