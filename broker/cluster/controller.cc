#include "broker/cluster/controller.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/server/gather.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"
#include "broker/planning/placement.h"

namespace baton::broker {
namespace {

constexpr Millis kRetryDelay{200};

}  // namespace

Controller::Controller(const Dependencies& dependencies)
    : dependencies_(dependencies),
      self_(dependencies.self),
      catalog_(dependencies.metadata.catalog),
      writer_(dependencies.metadata) {
  if (dependencies.metadata.is_shared && dependencies.settings.return_to_preferred_leaders)
    prefer_leaders_later();
}

void Controller::review(const Catalog::Summary& changed) {
  add({.everything = changed.roster, .topics = {changed.topics.begin(), changed.topics.end()}});
}

void Controller::add(Agenda more) {
  if (more.is_empty()) return;
  const std::scoped_lock lock(mutex_);
  if (agenda_.is_empty()) writer_.take_turn([this](const Status& /*turn*/) { run_agenda(); });
  agenda_.everything = agenda_.everything || more.everything;
  agenda_.return_to_preferred = agenda_.return_to_preferred || more.return_to_preferred;
  agenda_.topics.merge(more.topics);
  agenda_.log_ends.merge(more.log_ends);
}

void Controller::run_agenda() {
  std::unique_lock lock(mutex_);
  Agenda agenda = std::exchange(agenda_, {});
  lock.unlock();
  pass(std::move(agenda), [this](const Status& settled) {
    failures_.note(settled);
    if (!settled) writer_.strand().post_after(kRetryDelay, [this] { add({.everything = true}); });
  });
}

void Controller::prefer_leaders_later() {
  writer_.strand().post_after(dependencies_.settings.preferred_leader_interval, [this] {
    add({.everything = true, .return_to_preferred = true});
    prefer_leaders_later();
  });
}

void Controller::pass(Agenda agenda, Callback<Status> done) {
  auto settle_partitions = [this, agenda = std::move(agenda),
                            done = std::move(done)](const Status& elected) mutable {
    if (!elected) return done(elected);
    writer_.update([this, agenda = std::move(agenda)] { return plan_partitions(agenda); }, std::move(done));
  };
  writer_.update([this] { return plan_election(); }, std::move(settle_partitions));
}

// The key shares the node's lease, so if it names this node, it is this run's.
MetadataWriter::Steps Controller::plan_election() const {
  const auto roster = catalog_.roster();
  const LeaseId lease = dependencies_.lease();
  if (roster->controller != kNoNode || roster->node(self_) == nullptr) return {};
  const std::string key(schema::kControllerKey);
  return {{.guards = {{key, kAbsent}}, .writes = {{key, schema::encode_controller(self_), lease}}}};
}

MetadataWriter::Steps Controller::plan_partitions(const Agenda& agenda) {
  std::vector<std::shared_ptr<const HostedTopic>> hosted;
  if (agenda.everything) {
    hosted = dependencies_.partitions.topics();
  } else {
    for (const std::string& name : agenda.topics) {
      if (auto topic = dependencies_.partitions.find_topic(name)) hosted.push_back(std::move(*topic));
    }
  }
  // Taken after the topics, so that it knows every run and incarnation that they name.
  const auto roster = catalog_.roster();
  if (roster->controller != self_) return {};

  std::vector<TopicPtr> topics;
  std::map<TopicId, ElectionRules> rules;
  for (const auto& topic : hosted) {
    topics.push_back(topic->info);
    (rules[topic->info->id] = rules_for(*topic)).return_to_preferred = agenda.return_to_preferred;
  }
  LogQuestions questions;
  MetadataWriter::Steps steps = changes::edit_partitions(topics, [&](const TopicInfo& topic,
                                                                     PartitionIndex index,
                                                                     Revision /*seen*/) {
    const PartitionState& state = topic.partition(index);
    ElectionRules own_rules = rules.at(topic.id);
    if (const auto ends = agenda.log_ends.find({topic.id, index}); ends != agenda.log_ends.end()) {
      own_rules.log_ends = &ends->second;
    } else if (const auto candidates = unclean_candidates(state, *roster, own_rules); candidates.size() > 1) {
      for (const NodeId node : candidates) questions[node].push_back({{topic.name, index}, topic.id});
      own_rules.allow_unclean = false;
    }
    PartitionState next = next_partition_state(state, *roster, own_rules);
    if (is_internal_topic(topic.name))
      add_replicas(*roster, next, index, static_cast<std::size_t>(dependencies_.settings.offsets_replicas));
    return next != state ? std::optional(std::move(next)) : std::nullopt;
  });
  for (MetadataTxn& step : steps) {
    step.guards.push_back({std::string(schema::kControllerKey), roster->controller_revision});
  }
  if (questions.empty()) return steps;
  Agenda later;
  for (const auto& [node, partitions] : questions) {
    for (const PartitionRef& partition : partitions) later.topics.insert(partition.where.topic);
  }
  compare_logs(std::move(questions), [this, later = std::move(later)](EndsByPartition ends) mutable {
    later.log_ends = std::move(ends);
    add(std::move(later));
  });
  return steps;
}

void Controller::compare_logs(LogQuestions questions, Callback<EndsByPartition> done) {
  using Answer = Result<std::vector<LogEnd>>;
  const auto ask = [this](const auto& question, Callback<Answer> answered) {
    dependencies_.find_log_ends(question.first, question.second, std::move(answered));
  };
  auto collect = [questions, done = std::move(done)](const std::vector<Answer>& answers) mutable {
    EndsByPartition all;
    auto answer = answers.begin();
    for (const auto& [node, partitions] : questions) {
      for (std::size_t i = 0; i < partitions.size(); ++i) {
        LogEnds& ends = all[{partitions[i].topic_id, partitions[i].where.partition}];
        if (*answer && i < (*answer)->size()) ends[node] = (**answer)[i];
      }
      ++answer;
    }
    done(std::move(all));
  };
  gather<Answer>(questions, ask, writer_.strand().bind(std::move(collect)));
}

void Controller::elect(Election kind, PartitionSelection selection, Callback<Result<ElectionOutcomes>> done) {
  writer_.catch_up([this, kind, selection = std::move(selection),
                    done = std::move(done)](const Status& caught_up) mutable {
    if (is_refused(caught_up, done)) return;
    LogQuestions questions;
    ElectionOutcomes unused;
    plan_requested(kind, selection, nullptr, questions, unused);
    compare_logs(std::move(questions),
                 [this, kind, selection, done = std::move(done)](EndsByPartition ends) mutable {
                   const auto outcomes = std::make_shared<ElectionOutcomes>();
                   auto plan = [this, kind, selection, ends = std::move(ends), outcomes] {
                     LogQuestions late;
                     return plan_requested(kind, selection, &ends, late, *outcomes);
                   };
                   writer_.update(std::move(plan),
                                  answer_with(std::move(done), [outcomes] { return std::move(*outcomes); }));
                 });
  });
}

MetadataWriter::Steps Controller::plan_requested(Election kind, const PartitionSelection& selection,
                                                 const EndsByPartition* ends, LogQuestions& questions,
                                                 ElectionOutcomes& outcomes) const {
  std::vector<TopicPtr> topics;
  std::map<TopicId, ElectionRules> rules;
  for (const auto& topic : dependencies_.partitions.topics()) {
    topics.push_back(topic->info);
    rules[topic->info->id] = rules_for(*topic);
  }
  const auto roster = catalog_.roster();
  auto steps = changes::edit_partitions(
      topics,
      [&](const TopicInfo& topic, PartitionIndex index, Revision /*seen*/) -> std::optional<PartitionState> {
        const TopicPartition where{topic.name, index};
        if (selection && !selection->contains(where)) return std::nullopt;
        const PartitionState& state = topic.partition(index);
        ElectionRules own_rules = rules.at(topic.id);
        own_rules.allow_unclean = kind == Election::kUnclean;
        if (ends != nullptr && ends->contains({topic.id, index}))
          own_rules.log_ends = &ends->at({topic.id, index});
        if (const auto candidates = unclean_candidates(state, *roster, own_rules);
            candidates.size() > 1 && own_rules.log_ends == nullptr) {
          for (const NodeId node : candidates) questions[node].push_back({where, topic.id});
          own_rules.allow_unclean = false;
        }
        Result<PartitionState> next = kind == Election::kPreferred
                                          ? elect_preferred(state, *roster, own_rules)
                                          : elect_any(state, *roster, own_rules);
        // After a lost race it is planned again, and then finds its own earlier elections.
        const bool is_needless = !next && next.error().code == ErrorCode::kElectionNotNeeded;
        if (is_needless && (!selection || (outcomes.contains(where) && outcomes.at(where))))
          return std::nullopt;
        outcomes[where] = next ? Status() : std::unexpected(next.error());
        return next ? std::optional(std::move(*next)) : std::nullopt;
      });
  for (const TopicPartition& where : selection.value_or(std::set<TopicPartition>()))
    outcomes.try_emplace(where, fail(ErrorCode::kUnknownTopicOrPartition, "there is no stored partition {}",
                                     to_string(where)));
  return steps;
}

ElectionRules Controller::rules_for(const HostedTopic& topic) const {
  return {.min_in_sync_replicas = topic.min_in_sync_replicas,
          .allow_unclean = topic.unclean_election,
          .prefer_after_move = dependencies_.settings.return_to_preferred_leaders};
}

bool Controller::is_node_needed() const {
  const auto roster = catalog_.roster();
  const Replica own = roster->replica_on(self_);
  const auto is_needed_by = [&](const PartitionState& state, const ElectionRules& rules) {
    if (!state.is_in_sync(own)) return false;
    const PartitionState next = next_partition_state(state, *roster, rules);
    if (!next.is_in_sync(own) || (state.leader == self_ && next.leader != self_)) return true;
    // It counts towards the quorum, which another is catching up to join.
    return next.leader != kNoNode && std::ranges::any_of(state.replicas, [&](NodeId node) {
             return roster->is_serving(node) && !state.is_in_sync(roster->replica_on(node));
           });
  };
  for (const auto& topic : dependencies_.partitions.topics()) {
    for (PartitionIndex index = 0; index < topic->info->partition_count; ++index) {
      if (is_needed_by(topic->info->partition(index), rules_for(*topic))) return true;
    }
  }
  return false;
}

}  // namespace baton::broker
