#include "broker/queues/queue_survey.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "broker/peers/ask_nodes.h"
#include "broker/queues/queue_messages.h"

namespace baton::broker {

void QueueSurvey::ask(QueueQuestion question, Callback<QueueReports> done) const {
  std::vector<GroupPtr> queues;
  if (question.queue.empty()) {
    queues = catalog_.queues();
  } else if (const Result<GroupPtr> queue = catalog_.find_queue(question.queue)) {
    queues.push_back(*queue);
    question.revision = (*queue)->revision;
  }
  if (queues.empty()) return done({});
  const auto ask_node = [&](NodeId node, Callback<Result<QueueReports>> answered) {
    if (node == self_) return answer(question, std::move(answered));
    peers_.call(node, encode_question(question), Rights::unlimited(),
                [answered = std::move(answered)](const NodeReply& reply) mutable {
                  if (!reply) return answered(std::unexpected(reply.error()));
                  answered(decode_reports(static_cast<const peer::AskQueuesResponse&>(**reply)));
                });
  };
  ask_nodes<QueueReports>(self_and_serving(*catalog_.roster(), self_), ask_node,
                          [this, queues = std::move(queues), done = std::move(done)](auto answers) mutable {
                            QueueReports all;
                            for (const GroupPtr& queue : queues) all[queue->name] = merge(queue, answers);
                            done(std::move(all));
                          });
}

void QueueSurvey::answer(QueueQuestion question, Callback<Result<QueueReports>> done) const {
  const Revision revision = question.revision;
  auto ask_table = [this, question = std::move(question),
                    done = std::move(done)](const Status& applied) mutable {
    if (is_refused(applied, done)) return;
    table_.answer(question, [this, done = std::move(done)](QueueReports reports) mutable {
      for (auto& [name, report] : reports) report.members = members_.of(name);
      done(std::move(reports));
    });
  };
  catalog_.when_applied(revision, std::move(ask_table));
}

QueueReport QueueSurvey::merge(GroupPtr queue, std::map<NodeId, Result<QueueReports>>& answers) const {
  std::map<TopicPartition, QueuePartitionReport> partitions;
  for (const auto& [name, subscription] : queue->queue->topics) {
    const Result<TopicPtr> topic = catalog_.find(name);
    for (PartitionIndex index = 0; topic && index < (*topic)->partition_count; ++index) {
      const TopicPartition where{name, index};
      partitions[where] = {where,
                           fail(ErrorCode::kLeaderNotAvailable, "no leader of {} answers", to_string(where))};
    }
  }
  std::map<std::string, QueueMember> members;
  for (auto& [node, answer] : answers) {
    if (!answer) continue;
    QueueReport& share = (*answer)[queue->name];
    for (QueueMember& member : share.members) members[member.id] = member;
    for (QueuePartitionReport& report : share.partitions) {
      const auto known = partitions.find(report.where);
      if (known != partitions.end() && report.leader_epoch >= known->second.leader_epoch)
        known->second = std::move(report);
    }
  }
  const NodeId coordinator = members_.coordinator_of(queue->name);
  QueueReport merged{std::move(queue)};
  merged.may_lack_members = !answers.contains(coordinator) ||
                            std::ranges::any_of(answers, [](const auto& answer) { return !answer.second; });
  std::ranges::move(std::views::values(partitions), std::back_inserter(merged.partitions));
  std::ranges::move(std::views::values(members), std::back_inserter(merged.members));
  return merged;
}

}  // namespace baton::broker
