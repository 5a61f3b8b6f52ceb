#include "broker/mirrors/survey.h"

#include <algorithm>

#include "broker/peers/ask_nodes.h"
#include "broker/peers/peers.h"

namespace baton::broker {
namespace {

MirroredState state_of(const MirrorLink& link) {
  using enum MirrorLink::Phase;
  if (link.phase == kCopying) return MirroredState::kCopying;
  if (link.phase == kStopped) return MirroredState::kStopped;
  return link.phase == kPromoted ? MirroredState::kPromoted : MirroredState::kPromoting;
}

MirroredTopic describe_copy(const TopicInfo& topic, const MirrorReports& reports) {
  const MirrorLink& link = *topic.mirror;
  MirroredTopic described{.name = topic.name,
                          .state = state_of(link),
                          .partition_count = topic.partition_count,
                          .aborted = link.aborted};
  (link.phase == MirrorLink::Phase::kStopped ? described.problem : described.refusal) = link.cause;
  if (!topic.is_mirrored()) return described;

  described.lag = 0;
  described.time_left = Millis::zero();
  for (PartitionIndex index = 0; index < topic.partition_count; ++index) {
    const peer::MirroredPartition* partition = reports.find({topic.name, index});
    const std::string problem =
        partition != nullptr ? partition->problem() : "its leader here has not reported";
    if (described.problem.empty() && !problem.empty())
      described.problem = fmt::format("partition {}: {}", index, problem);
    if (partition != nullptr) described.copied += partition->end() - partition->start();
    if (partition == nullptr || !partition->has_lag()) described.lag.reset();
    if (partition == nullptr || !partition->has_time_left_ms()) described.time_left.reset();
    if (described.lag) *described.lag += partition->lag();
    if (described.time_left)
      described.time_left = std::max(*described.time_left, Millis(partition->time_left_ms()));
  }
  return described;
}

MirrorStatus describe_mirror(const MirrorInfo& mirror, const Catalog& catalog, const MirrorReports& reports) {
  MirrorStatus status{mirror.definition, mirror.is_paused};
  status.definition.source = {.brokers = mirror.definition.source.brokers};
  std::map<std::string, MirroredTopic> topics;
  for (const TopicPtr& topic : catalog.topics_of(mirror))
    topics[topic->name] = describe_copy(*topic, reports);

  if (const auto found = reports.supervisions.find(mirror.definition.name);
      found != reports.supervisions.end()) {
    const peer::Supervision& supervision = found->second;
    status.problem = supervision.problem();
    status.notes.assign(supervision.notes().begin(), supervision.notes().end());
    for (const auto& problem : supervision.topic_problems()) {
      MirroredTopic& topic =
          topics.try_emplace(problem.first, problem.first, MirroredState::kNotCopied).first->second;
      if (topic.problem.empty()) topic.problem = problem.second;
    }
    for (auto& [name, topic] : topics) {
      if (topic.state == MirroredState::kPromoting && topic.problem.empty())
        topic.problem = supervision.awaited();
    }
  } else {
    status.problem = "the controller has not reported";
  }
  for (auto& [name, topic] : topics) status.topics.push_back(std::move(topic));
  return status;
}

}  // namespace

const peer::MirroredPartition* MirrorReports::find(const TopicPartition& where) const {
  const auto found = partitions.find(where);
  return found == partitions.end() ? nullptr : &found->second;
}

void MirrorSurvey::ask(const std::string& mirror, Callback<MirrorReports> done) const {
  using Answer = peer::ReportMirrorsResponse;
  const NodeId self = context_.settings.node_id;
  const auto ask_one = [&](NodeId node, Callback<Result<Answer>> answered) {
    if (node == self) return answered(report_own_(mirror));
    peer::ReportMirrorsRequest request;
    request.set_mirror(mirror);
    context_.peers.call(node, request, Rights::unlimited(),
                        [answered = std::move(answered)](const NodeReply& reply) mutable {
                          reply ? answered(std::move(static_cast<Answer&>(**reply)))
                                : answered(std::unexpected(reply.error()));
                        });
  };
  auto merge = [&catalog = context_.catalog(),
                done = std::move(done)](std::map<NodeId, Result<Answer>> answers) mutable {
    MirrorReports reports;
    for (auto& [node, answer] : answers) {
      if (!answer) continue;
      for (peer::MirroredPartition& partition : *answer->mutable_partitions()) {
        const TopicPartition where{partition.topic(), partition.partition()};
        if (catalog.leader_of(where) == node) reports.partitions[where] = std::move(partition);
      }
      for (const peer::Supervision& each : answer->supervisions()) reports.supervisions[each.mirror()] = each;
    }
    done(std::move(reports));
  };
  ask_nodes<Answer>(self_and_serving(*context_.catalog().roster(), self), ask_one, std::move(merge));
}

void MirrorSurvey::describe(const std::string& mirror,
                            Callback<Result<std::vector<MirrorStatus>>> done) const {
  const Catalog& catalog = context_.catalog();
  if (const Result<MirrorPtr> found = catalog.find_mirror(mirror); !found && !mirror.empty())
    return done(std::unexpected(found.error()));
  if (catalog.mirrors().empty()) return done({});
  ask(mirror, [&catalog, mirror, done = std::move(done)](const MirrorReports& reports) mutable {
    std::vector<MirrorStatus> all;
    for (const MirrorPtr& each : catalog.mirrors()) {
      if (mirror.empty() || each->definition.name == mirror)
        all.push_back(describe_mirror(*each, catalog, reports));
    }
    done(std::move(all));
  });
}

}  // namespace baton::broker
