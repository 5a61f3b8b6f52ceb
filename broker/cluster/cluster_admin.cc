#include "broker/cluster/cluster_admin.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"
#include "broker/planning/placement.h"

namespace baton::broker {
namespace {

using moves::Replicas;

Result<Member> find_member(const Roster& roster, NodeId node) {
  if (const Member* member = roster.member(node)) return *member;
  return fail(ErrorCode::kInvalidRequest, "no node {} has joined the cluster", node);
}

std::int64_t count_newcomers(const Replicas& from, const Replicas& to) {
  return std::ranges::count_if(to, [&](NodeId node) { return !has_node(from, node); });
}

// A target that is among the replicas is only dropping copies: perhaps those of a move that was cancelled.
bool is_being_copied(const PartitionState& state) {
  return count_newcomers(state.origin(), state.target) > 0;
}

Result<std::vector<std::size_t>> select_topics(const moves::Layout& layout,
                                               const std::vector<std::string>& names) {
  std::set<std::string_view> unmatched(names.begin(), names.end());
  for (const std::string_view name : unmatched) BATON_TRY(refuse_internal_topic(name));
  std::vector<std::size_t> selected;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const std::string& name = layout[index].name;
    if (names.empty() ? !is_internal_topic(name) : unmatched.erase(name) > 0) selected.push_back(index);
  }
  if (!unmatched.empty()) return no_such_topic(*unmatched.begin());
  return selected;
}

MetadataWriter::Steps steps_to_move_rate(const Roster& roster, std::uint64_t bytes_per_second) {
  if (bytes_per_second == roster.move_bytes_per_second) return {};
  return {{.writes = {{std::string(schema::kMoveRateKey), schema::encode_move_rate(bytes_per_second)}}}};
}

Result<Replicas> destination_of(const Reassignment& wanted, const PartitionState& state,
                                const Roster& roster) {
  if (!wanted.replicas) {
    if (is_being_copied(state)) return state.origin();
    return fail(ErrorCode::kNoReassignmentInProgress, "{} is not being copied anywhere",
                to_string(wanted.where));
  }
  BATON_TRY(check_replicas(roster, *wanted.replicas));
  for (const NodeId node : *wanted.replicas) {
    if (roster.member(node)->draining && !state.is_held_by(node))
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "node {} is drained; `baton cluster drain {} --undo` lets it have replicas", node, node);
  }
  if (wanted.may_resize || wanted.replicas->size() == state.destination().size()) return *wanted.replicas;
  return fail(ErrorCode::kInvalidReplicationFactor, "{} has {} replicas, and the request does not allow {}",
              to_string(wanted.where), state.destination().size(), wanted.replicas->size());
}

}  // namespace

// Where every partition was going at one moment, and a layout to make of that.
class ClusterAdmin::Draft {
 public:
  explicit Draft(const Catalog& catalog) : topics_(catalog.stored_topics()) {
    for (const TopicPtr& topic : topics_) {
      indexes_.emplace(topic->id, layout.size());
      moves::TopicLayout& wanted = layout.emplace_back(topic->name);
      for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
        wanted.partitions.push_back(topic->partition(index).destination());
      }
    }
  }

  void turn_back() {
    for (std::size_t number = 0; number < topics_.size(); ++number) {
      for (PartitionIndex index = 0; index < topics_[number]->partition_count; ++index) {
        const PartitionState& state = topics_[number]->partition(index);
        if (is_being_copied(state))
          layout[number].partitions[static_cast<std::size_t>(index)] = state.origin();
      }
    }
  }

  Status reassign(const Reassignment& wanted, const Catalog& catalog) {
    BATON_ASSIGN(const TopicPtr found, catalog.find(wanted.where.topic));
    BATON_TRY(refuse_view(*found, ErrorCode::kInvalidRequest, "it has that topic's replicas"));
    const auto number = indexes_.find(found->id);
    if (number == indexes_.end()) return no_such_topic(found->name);
    const TopicInfo& topic = *topics_[number->second];
    const PartitionIndex index = wanted.where.partition;
    BATON_TRY(check_partition(topic, index));
    BATON_ASSIGN(Replicas replicas, destination_of(wanted, topic.partition(index), *catalog.roster()));
    layout[number->second].partitions[static_cast<std::size_t>(index)] = std::move(replicas);
    return {};
  }

  MovePlan summary() const {
    MovePlan plan;
    std::vector<PlannedMove> reorderings;
    for (const TopicPtr& topic : topics_) {
      for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
        const Replicas* to = change_for(topic->id, index);
        if (to == nullptr) continue;
        const PartitionState& state = topic->partition(index);
        const bool moves = !std::ranges::is_permutation(state.destination(), *to);
        ++(moves ? plan.moved : plan.reordered);
        plan.copies += count_newcomers(state.holders(), *to);
        std::vector<PlannedMove>& list = moves ? plan.listed : reorderings;
        if (list.size() < kMaxListedPartitions)
          list.push_back({{topic->name, index}, state.destination(), *to});
      }
    }
    reorderings.resize(std::min(reorderings.size(), kMaxListedPartitions - plan.listed.size()));
    std::ranges::move(reorderings, std::back_inserter(plan.listed));
    return plan;
  }

  // The controller rewrites pages all the time, so this is asked again after each lost race, for what is
  // left.
  MetadataWriter::Steps steps(const Catalog& catalog) const {
    const auto edit = [this](const TopicInfo& topic, PartitionIndex index,
                             Revision /*seen*/) -> std::optional<PartitionState> {
      const Replicas* to = change_for(topic.id, index);
      if (to == nullptr || *to == topic.partition(index).destination()) return std::nullopt;
      PartitionState state = topic.partition(index);
      state.move_to(*to);
      return state;
    };
    return changes::edit_partitions(catalog.stored_topics(), edit);
  }

  moves::Layout layout;

 private:
  // Null if the draft leaves the partition alone, or is older than it.
  const Replicas* change_for(const TopicId& id, PartitionIndex index) const {
    const auto found = indexes_.find(id);
    if (found == indexes_.end() || !topics_[found->second]->has_partition(index)) return nullptr;
    const Replicas& wanted = layout[found->second].partitions[static_cast<std::size_t>(index)];
    return wanted == topics_[found->second]->partition(index).destination() ? nullptr : &wanted;
  }

  std::vector<TopicPtr> topics_;
  std::unordered_map<TopicId, std::size_t> indexes_;
};

void ClusterAdmin::drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done) {
  writer_.catch_up([this, node, options, done = std::move(done)](const Status& caught_up) mutable {
    Result<Draft> draft = caught_up ? draft_drain(node) : std::unexpected(caught_up.error());
    if (!draft || options.validate_only) return carry_out(std::move(draft), options, std::move(done));
    // It is drafted again, since topics that were made until then may have replicas there.
    set_draining(node, true, [this, node, options, done = std::move(done)](const Status& marked) mutable {
      carry_out(marked ? draft_drain(node) : std::unexpected(marked.error()), options, std::move(done));
    });
  });
}

void ClusterAdmin::balance(Balancing request, Callback<Result<MovePlan>> done) {
  if (!request.replicas && !request.topics.empty())
    return done(fail(ErrorCode::kInvalidRequest, "topics are named only to give them a count of replicas"));
  writer_.catch_up(
      [this, request = std::move(request), done = std::move(done)](const Status& caught_up) mutable {
        carry_out(caught_up ? draft_balance(request) : std::unexpected(caught_up.error()), request.options,
                  std::move(done));
      });
}

void ClusterAdmin::cancel_moves(bool validate_only, Callback<Result<MovePlan>> done) {
  writer_.catch_up([this, validate_only, done = std::move(done)](const Status& caught_up) mutable {
    if (is_refused(caught_up, done)) return;
    Draft draft(catalog_);
    draft.turn_back();
    carry_out(std::move(draft), {catalog_.roster()->move_bytes_per_second, validate_only}, std::move(done));
  });
}

void ClusterAdmin::reassign(std::vector<Reassignment> wanted, Callback<Result<Each<void>>> done) {
  writer_.catch_up([this, wanted = std::move(wanted),
                    done = std::move(done)](const Status& caught_up) mutable {
    if (is_refused(caught_up, done)) return;
    Draft draft(catalog_);
    Each<void> outcomes;
    for (const Reassignment& each : wanted) outcomes.push_back(draft.reassign(each, catalog_));
    carry_out(std::move(draft), {catalog_.roster()->move_bytes_per_second},
              [outcomes = std::move(outcomes), done = std::move(done)](const Result<MovePlan>& plan) mutable {
                plan ? done(std::move(outcomes)) : done(std::unexpected(plan.error()));
              });
  });
}

void ClusterAdmin::list_moves(PartitionSelection selection, Callback<Result<MovingPartitions>> done) {
  writer_.catch_up(answer_with(std::move(done), [this, selection = std::move(selection)] {
    MovingPartitions moving;
    for (const TopicPtr& topic : catalog_.stored_topics()) {
      for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
        const PartitionState& state = topic->partition(index);
        if (!state.target.empty() && (!selection || selection->contains({topic->name, index})))
          moving.emplace(TopicPartition{topic->name, index}, state);
      }
    }
    return moving;
  }));
}

void ClusterAdmin::set_move_rate(std::uint64_t bytes_per_second, Callback<Status> done) {
  writer_.update_from_latest(
      [this, bytes_per_second] { return steps_to_move_rate(*catalog_.roster(), bytes_per_second); },
      std::move(done));
}

Result<ClusterAdmin::Draft> ClusterAdmin::draft_drain(NodeId node) const {
  const std::shared_ptr<const Roster> roster = catalog_.roster();
  BATON_TRY(find_member(*roster, node));
  Draft draft(catalog_);
  BATON_TRY(moves::drain(draft.layout, node, eligible_nodes(*roster), roster->racks()));
  return draft;
}

Result<ClusterAdmin::Draft> ClusterAdmin::draft_balance(const Balancing& request) const {
  const std::vector<NodeId> open = eligible_nodes(*catalog_.roster());
  const Racks racks = catalog_.roster()->racks();
  Draft draft(catalog_);
  if (request.replicas) {
    for (const std::string& name : request.topics) {
      BATON_ASSIGN(const TopicPtr topic, catalog_.find(name));
      BATON_TRY(refuse_view(*topic, ErrorCode::kInvalidRequest, "it has that topic's replicas"));
    }
    BATON_ASSIGN(const std::vector<std::size_t> topics, select_topics(draft.layout, request.topics));
    BATON_TRY(moves::resize(draft.layout, topics, *request.replicas, open, racks));
  }
  moves::balance(draft.layout, open, racks);
  return draft;
}

void ClusterAdmin::carry_out(Result<Draft> draft, const MoveOptions& options,
                             Callback<Result<MovePlan>> done) {
  if (!draft) return done(std::unexpected(draft.error()));
  auto answer = [this, options, plan = draft->summary()]() mutable {
    if (!options.validate_only && !plan.listed.empty())
      log::info("set {} partitions moving, and gave {} another preferred leader", plan.moved, plan.reordered);
    plan.revision = catalog_.revision();
    return plan;
  };
  auto plan_steps = [this, options, draft = std::move(*draft)]() -> MetadataWriter::Steps {
    if (options.validate_only) return {};
    MetadataWriter::Steps steps = steps_to_move_rate(*catalog_.roster(), options.bytes_per_second);
    std::ranges::move(draft.steps(catalog_), std::back_inserter(steps));
    return steps;
  };
  writer_.update(std::move(plan_steps), answer_with(std::move(done), std::move(answer)));
}

void ClusterAdmin::set_draining(NodeId node, bool draining, Callback<Status> done) {
  const auto plan = [this, node, draining]() -> Result<MetadataWriter::Steps> {
    BATON_ASSIGN(Member member, find_member(*catalog_.roster(), node));
    if (member.draining == draining) return MetadataWriter::Steps();
    member.draining = draining;
    const std::string key = schema::member_key(node);
    return MetadataWriter::Steps{
        {.guards = {{key, member.revision}}, .writes = {{key, schema::encode_member(member)}}}};
  };
  writer_.update_from_latest(plan, std::move(done));
}

}  // namespace baton::broker
