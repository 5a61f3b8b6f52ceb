#include "coordinator/groups/group_offsets.h"

#include <algorithm>

#include "base/text.h"

namespace baton::coordinator {
namespace {

// Asks the catalogue once for each run of partitions of one topic.
class TopicLookup {
 public:
  explicit TopicLookup(const TopicCatalog& topics) : topics_(topics) {}

  Result<TopicId> id_of(const TopicPartition& where) {
    if (name_ != where.topic) {
      name_ = where.topic;
      topic_ = topics_.find(where.topic);
    }
    if (!topic_) return fail(ErrorCode::kUnknownTopicOrPartition, "there is no topic {}", quote(where.topic));
    if (where.partition < 0 || where.partition >= topic_->partition_count) {
      return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} has no partition {}", quote(where.topic),
                  where.partition);
    }
    return topic_->id;
  }

  bool is_current(const TopicPartition& where, const CommittedOffset& committed) {
    return id_of(where) == committed.topic_id;
  }

 private:
  const TopicCatalog& topics_;
  std::optional<std::string> name_;
  std::optional<CatalogTopic> topic_;
};

Result<CommittedOffset> accept(PartitionCommit& commit, TopicLookup& lookup, std::size_t max_metadata_bytes,
                               TimestampMs wall_time) {
  BATON_ASSIGN(const TopicId topic_id, lookup.id_of(commit.where));
  if (!commit.topic_id.is_nil() && commit.topic_id != topic_id) {
    return fail(ErrorCode::kUnknownTopicId,
                "topic {} was deleted and created again; its id is now {}, not {}", quote(commit.where.topic),
                topic_id.to_string(), commit.topic_id.to_string());
  }
  if (commit.metadata.size() > max_metadata_bytes) {
    return fail(ErrorCode::kOffsetMetadataTooLarge,
                "the metadata has {} bytes; offset.metadata.max.bytes is {}", commit.metadata.size(),
                max_metadata_bytes);
  }
  return CommittedOffset{commit.offset, commit.leader_epoch, std::move(commit.metadata), wall_time, topic_id};
}

}  // namespace

void GroupOffsets::apply(const offsets_topic::OffsetRecord& record) {
  if (record.value) {
    offsets_.insert_or_assign(record.where, *record.value);
  } else {
    offsets_.erase(record.where);
  }
}

void GroupOffsets::apply(const offsets_topic::TopicRecord& record) {
  if (record.value) {
    first_sights_.insert_or_assign(record.topic, *record.value);
  } else {
    first_sights_.erase(record.topic);
  }
}

std::vector<TopicPartition> GroupOffsets::in_unseen_topics(
    const std::vector<TopicPartition>& partitions) const {
  std::vector<TopicPartition> unseen;
  std::ranges::copy_if(partitions, std::back_inserter(unseen),
                       [this](const TopicPartition& where) { return find_unseen(where.topic).has_value(); });
  return unseen;
}

void GroupOffsets::note_committed_topics(Step& step) {
  for (const auto& [where, committed] : offsets_) {
    if (!first_sights_.contains(where.topic)) note_sight(where.topic, committed.commit_time, step);
  }
}

void GroupOffsets::begin_consuming(const std::vector<TopicPartition>& partitions, Step& step) {
  for (const TopicPartition& where : partitions) note_sight(where.topic, step.wall_time, step);
}

std::optional<CatalogTopic> GroupOffsets::find_unseen(const std::string& topic) const {
  const std::optional<CatalogTopic> found = topics_.find(topic);
  const auto sight = first_sights_.find(topic);
  return found && sight != first_sights_.end() && sight->second.topic_id == found->id ? std::nullopt : found;
}

void GroupOffsets::note_sight(const std::string& topic, TimestampMs time, Step& step) {
  if (const std::optional<CatalogTopic> unseen = find_unseen(topic))
    write_sight(topic, {{unseen->id, unseen->partition_count, time}}, step);
}

Outcomes GroupOffsets::commit(std::vector<PartitionCommit> commits, Step& step, ProducerId producer) {
  TopicLookup lookup(topics_);
  Outcomes outcomes;
  outcomes.reserve(commits.size());
  for (PartitionCommit& commit : commits) {
    Result<CommittedOffset> committed = accept(commit, lookup, max_metadata_bytes_, step.wall_time);
    if (committed) {
      const auto sight = first_sights_.find(commit.where.topic);
      if (sight == first_sights_.end() || sight->second.topic_id != committed->topic_id)
        note_sight(commit.where.topic, step.wall_time, step);
      if (producer == kNoProducer) {
        pending.drop(commit.where, step);
        write(std::move(commit.where), std::move(*committed), step);
      } else {
        pending.add(commit.where, producer, std::move(*committed), step);
      }
      outcomes.emplace_back();
    } else {
      outcomes.emplace_back(std::unexpected(std::move(committed).error()));
    }
  }
  return outcomes;
}

void GroupOffsets::end_transaction(const Marker& marker, Step& step) {
  if (marker.is_commit) {
    TopicLookup lookup(topics_);
    for (auto& [where, committed] : pending.supersede_with(marker.producer_id, step)) {
      committed.commit_time = step.wall_time;
      if (lookup.is_current(where, committed)) write(where, std::move(committed), step);
    }
  }
  pending.drop(marker.producer_id, step);
}

void GroupOffsets::add_only_pending(FetchedOffsets& fetched) const {
  for (const TopicPartition& where : pending.partitions()) {
    if (!offsets_.contains(where))
      fetched.push_back({.where = where, .pending_for = pending.producer_of(where)});
  }
}

FetchedOffsets GroupOffsets::fetch(const std::optional<std::vector<TopicPartition>>& partitions) const {
  TopicLookup lookup(topics_);
  FetchedOffsets fetched;
  if (!partitions) {
    for (const auto& [where, committed] : offsets_) {
      if (lookup.is_current(where, committed))
        fetched.push_back(
            {.where = where, .committed = committed, .pending_for = pending.producer_of(where)});
    }
    return fetched;
  }
  for (const TopicPartition& where : *partitions) {
    const auto found = offsets_.find(where);
    if (found != offsets_.end() && lookup.is_current(where, found->second)) {
      fetched.push_back(
          {.where = where, .committed = found->second, .pending_for = pending.producer_of(where)});
      continue;
    }
    const auto sight = first_sights_.find(where.topic);
    const bool added_later = sight != first_sights_.end() &&
                             where.partition >= sight->second.partition_count &&
                             lookup.id_of(where) == sight->second.topic_id;
    fetched.push_back(
        {.where = where, .added_later = added_later, .pending_for = pending.producer_of(where)});
  }
  return fetched;
}

bool GroupOffsets::has_any_from(TimestampMs time) const {
  const auto is_old_commit = [time](const auto& entry) { return entry.second.commit_time <= time; };
  const auto is_old_sight = [&](const auto& entry) {
    return entry.second.time <= time && !has_commits_in(entry.first);
  };
  return std::ranges::any_of(offsets_, is_old_commit) || std::ranges::any_of(first_sights_, is_old_sight);
}

Status GroupOffsets::erase(const TopicPartition& where, Step& step) {
  BATON_TRY(TopicLookup(topics_).id_of(where));
  pending.drop(where, step);
  if (offsets_.contains(where)) write(where, std::nullopt, step);
  if (first_sights_.contains(where.topic) && !has_commits_in(where.topic))
    write_sight(where.topic, std::nullopt, step);
  return {};
}

void GroupOffsets::erase_if(const Predicate& doomed, Step& step) {
  for (auto next = offsets_.begin(); next != offsets_.end();) {
    const auto& [where, committed] = *next++;
    if (doomed(where.topic, committed.commit_time)) write(where, std::nullopt, step);
  }
  for (auto next = first_sights_.begin(); next != first_sights_.end();) {
    const auto& [topic, sight] = *next++;
    if (!has_commits_in(topic) && doomed(topic, sight.time)) write_sight(topic, std::nullopt, step);
  }
}

void GroupOffsets::erase_topic(const std::string& name, TopicId id, Step& step) {
  for (auto next = offsets_.lower_bound({name, 0}); next != offsets_.end() && next->first.topic == name;) {
    const auto& [where, committed] = *next++;
    if (committed.topic_id == id) write(where, std::nullopt, step);
  }
  const auto sight = first_sights_.find(name);
  if (sight != first_sights_.end() && sight->second.topic_id == id) write_sight(name, std::nullopt, step);
}

void GroupOffsets::erase_deleted_topics(Step& step) {
  TopicLookup lookup(topics_);
  for (auto next = offsets_.begin(); next != offsets_.end();) {
    const auto& [where, committed] = *next++;
    if (!lookup.is_current(where, committed)) write(where, std::nullopt, step);
  }
  for (auto next = first_sights_.begin(); next != first_sights_.end();) {
    const auto& [topic, sight] = *next++;
    if (lookup.id_of({topic, 0}) != sight.topic_id) write_sight(topic, std::nullopt, step);
  }
}

bool GroupOffsets::has_commits_in(const std::string& topic) const {
  const auto first = offsets_.lower_bound({topic, 0});
  return first != offsets_.end() && first->first.topic == topic;
}

void GroupOffsets::write_sight(std::string topic, std::optional<offsets_topic::FirstSight> value,
                               Step& step) {
  offsets_topic::TopicRecord record{group_id_, std::move(topic), value};
  apply(record);
  step.append(std::move(record));
}

void GroupOffsets::write(TopicPartition where, std::optional<CommittedOffset> value, Step& step) {
  offsets_topic::OffsetRecord record{group_id_, std::move(where), std::move(value)};
  apply(record);
  step.append(std::move(record));
}

}  // namespace baton::coordinator
