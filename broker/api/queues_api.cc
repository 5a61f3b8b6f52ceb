#include "broker/api/queues_api.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/queues/queues.h"
#include "coordinator/groups/request_checks.h"

namespace baton::broker {
namespace {

Status check_worker(const Rights& rights, const std::string& queue, const QueueMember& member,
                    AclOperation on_topics) {
  BATON_TRY(coordinator::check_group_id(queue));
  BATON_TRY(rights.on_group(AclOperation::kRead, queue));
  BATON_TRY(coordinator::check_member_id(member.id));
  for (const std::string& topic : member.topics) BATON_TRY(rights.on_topic(on_topics, topic));
  return {};
}

void hide_from(const Rights& rights, QueueReport& report) {
  const auto is_hidden = [&](const std::string& topic) {
    return !rights.allows(AclOperation::kDescribe, ResourceType::kTopic, topic);
  };
  std::erase_if(report.partitions,
                [&](const QueuePartitionReport& each) { return is_hidden(each.where.topic); });
  for (QueueMember& member : report.members) std::erase_if(member.topics, is_hidden);
  GroupInfo visible = *report.queue;
  if (std::erase_if(visible.queue->topics, [&](const auto& topic) { return is_hidden(topic.first); }) > 0)
    report.queue = std::make_shared<const GroupInfo>(std::move(visible));
  for (QueuePartitionReport& partition : report.partitions) {
    if (rights.allows(AclOperation::kRead, ResourceType::kTopic, partition.where.topic)) continue;
    for (coordinator::BlockedKey& blocked : partition.blocked_keys) {
      blocked.key.reset();
      blocked.reason.clear();
    }
  }
}

Each<void> outcomes_of_seeks(const std::vector<std::pair<TopicPartition, Offset>>& positions,
                             const QueueReport& report) {
  Each<void> outcomes;
  for (const auto& [where, offset] : positions) {
    const auto found = std::ranges::lower_bound(report.partitions, where, {}, &QueuePartitionReport::where);
    const bool is_listed = found != report.partitions.end() && found->where == where;
    outcomes.push_back(is_listed ? found->status : no_such_topic(where.topic));
  }
  return outcomes;
}

}  // namespace

void QueuesApi::heartbeat(ShareHeartbeat heartbeat, Callback<Result<ShareHeartbeatReply>> done) const {
  Queues& queues = services_.queues;
  const QueueMember& member = heartbeat.member;
  if (is_refused(check_worker(rights_, heartbeat.queue, member, AclOperation::kDescribe), done) ||
      is_refused(queues.members.check_coordinates(heartbeat.queue), done)) {
    return;
  }
  if (member.epoch < ShareHeartbeat::kLeaving ||
      (member.epoch == ShareHeartbeat::kJoining && !heartbeat.names_topics))
    return done(fail(ErrorCode::kInvalidRequest,
                     "a member joins with the epoch 0 and its topics, and leaves with -1"));
  if (!heartbeat.names_topics || member.epoch == ShareHeartbeat::kLeaving)
    return done(queues.members.heartbeat(std::move(heartbeat)));
  NewQueue wanted{heartbeat.queue, member.topics};
  queues.admin.create_queue(
      std::move(wanted), rights_,
      [&queues, heartbeat = std::move(heartbeat), done = std::move(done)](const Status& created) mutable {
        if (!is_refused(created, done)) done(queues.members.heartbeat(std::move(heartbeat)));
      });
}

void QueuesApi::join(std::string queue, QueueMember member,
                     Callback<Result<std::shared_ptr<const void>>> done) const {
  if (is_refused(check_worker(rights_, queue, member, AclOperation::kRead), done)) return;
  if (member.topics.empty())
    return done(fail(ErrorCode::kInvalidRequest, "a worker needs at least one topic"));
  NewQueue wanted{queue, member.topics};
  auto attach = [&members = services_.queues.members, queue = std::move(queue), member = std::move(member)] {
    return members.attach(queue, member);
  };
  services_.queues.admin.create_queue(std::move(wanted), rights_,
                                      answer_with(std::move(done), std::move(attach)));
}

Result<std::unique_ptr<QueueSession>> QueuesApi::open_session(std::string queue, std::string member,
                                                              bool follows_leader, bool is_detached) const {
  BATON_TRY(check_worker(rights_, queue, {member}, AclOperation::kRead));
  QueueTable& table = services_.queues.table;
  return std::make_unique<QueueSession>(
      table, table.new_worker({std::move(queue), std::move(member), rights_, follows_leader, is_detached}));
}

Result<std::vector<std::string>> QueuesApi::topics_of(const std::string& queue) const {
  BATON_TRY(rights_.on_group(AclOperation::kRead, queue));
  BATON_ASSIGN(const GroupPtr found, services_.catalog.find_queue(queue));
  std::vector<std::string> topics;
  for (const auto& [topic, subscription] : found->queue->topics) {
    if (rights_.allows(AclOperation::kRead, ResourceType::kTopic, topic)) topics.push_back(topic);
  }
  if (!topics.empty() || found->queue->topics.empty()) return topics;
  return fail(ErrorCode::kTopicAuthorizationFailed, "this user may read no topic of queue {}", quote(queue));
}

Millis QueuesApi::lock_duration(std::string_view queue) const {
  const GroupPtr group = services_.catalog.find_group(queue);
  return (group ? group->config.policy : coordinator::QueuePolicy()).lock_duration;
}

bool QueuesApi::exists(std::string_view queue) const {
  const GroupPtr group = services_.catalog.find_group(queue);
  return group && group->queue;
}

void QueuesApi::create(NewQueue queue, Callback<Status> done) const {
  if (is_refused(rights_.on_group(AclOperation::kRead, queue.name), done)) return;
  for (const std::string& topic : queue.topics) {
    if (is_refused(rights_.on_topic(AclOperation::kRead, topic), done)) return;
  }
  if (!queue.settings.empty() && is_refused(rights_.on_group(AclOperation::kAlterConfigs, queue.name), done))
    return;
  if (queue.topics.empty()) return done(fail(ErrorCode::kInvalidRequest, "a queue needs at least one topic"));
  queue.is_explicit = true;
  Callback<Status> then = after_leaders(queue.name, std::move(done));
  services_.queues.admin.create_queue(std::move(queue), rights_, std::move(then));
}

void QueuesApi::list(Callback<QueueReports> done) const {
  services_.queues.survey.ask({}, [rights = rights_, done = std::move(done)](QueueReports reports) mutable {
    std::erase_if(reports, [&](const auto& report) { return !rights.may_list_group(report.first); });
    for (auto& [name, report] : reports) hide_from(rights, report);
    done(std::move(reports));
  });
}

void QueuesApi::describe(std::string queue, bool lists_blocked_keys,
                         Callback<Result<QueueReport>> done) const {
  if (is_refused(rights_.on_group(AclOperation::kDescribe, queue), done)) return;
  survey({.queue = std::move(queue), .lists_blocked_keys = lists_blocked_keys},
         [rights = rights_, done = std::move(done)](Result<QueueReport> report) mutable {
           if (report) hide_from(rights, *report);
           done(std::move(report));
         });
}

std::vector<QueueReport> QueuesApi::list_coordinated() const {
  const QueueMembers& members = services_.queues.members;
  std::vector<QueueReport> reports;
  for (const GroupPtr& queue : services_.catalog.queues()) {
    if (members.check_coordinates(queue->name) && rights_.may_list_group(queue->name))
      hide_from(rights_,
                reports.emplace_back(QueueReport{.queue = queue, .members = members.of(queue->name)}));
  }
  return reports;
}

Result<QueueReport> QueuesApi::describe_coordinated(const std::string& queue) const {
  BATON_TRY(rights_.on_group(AclOperation::kDescribe, queue));
  BATON_TRY(services_.queues.members.check_coordinates(queue));
  QueueReport report{.members = services_.queues.members.of(queue)};
  BATON_ASSIGN(report.queue, services_.catalog.find_queue(queue));
  hide_from(rights_, report);
  return report;
}

void QueuesApi::seek(std::string queue, std::vector<std::pair<TopicPartition, Offset>> positions,
                     bool must_be_idle, Callback<Result<Each<void>>> done) const {
  if (is_refused(rights_.on_group(AclOperation::kRead, queue), done)) return;
  const auto may_seek = [this](const auto& position) -> Status {
    BATON_TRY(rights_.on_topic(AclOperation::kRead, position.first.topic));
    BATON_ASSIGN(const TopicPtr topic, services_.catalog.find(position.first.topic));
    return check_partition(*topic, position.first.partition);
  };
  done = Refusals(positions, may_seek).before(std::move(done));
  if (positions.empty()) return done(Each<void>());
  NewQueue wanted{queue};
  for (const auto& [where, offset] : positions) wanted.topics.push_back(where.topic);

  auto move = [api = api_, queue, positions = std::move(positions),
               done = std::move(done)](const Status& defined) mutable {
    if (is_refused(defined, done)) return;
    QueueQuestion question{.queue = std::move(queue), .seeks = {positions.begin(), positions.end()}};
    api.queues().survey(std::move(question), [positions = std::move(positions), done = std::move(done)](
                                                 const Result<QueueReport>& report) mutable {
      report ? done(outcomes_of_seeks(positions, *report)) : done(std::unexpected(report.error()));
    });
  };
  auto define = [&admin = services_.queues.admin, rights = rights_, wanted = std::move(wanted),
                 move = std::move(move)](const Status& idle) mutable {
    if (!idle && idle.error().code != ErrorCode::kGroupIdNotFound) return move(idle);
    admin.create_queue(std::move(wanted), rights, std::move(move));
  };
  must_be_idle ? when_idle(queue, std::move(define)) : define({});
}

void QueuesApi::pause(std::string queue, bool is_paused, Callback<Status> done) const {
  if (is_refused(rights_.on_group(AclOperation::kRead, queue), done)) return;
  services_.queues.admin.pause_queue(queue, is_paused, after_leaders(queue, std::move(done)));
}

void QueuesApi::redrive(std::string queue, Callback<Result<std::int64_t>> done) const {
  if (is_refused(rights_.on_group(AclOperation::kRead, queue), done)) return;
  const GroupPtr group = services_.catalog.find_group(queue);
  const GroupConfig config = group ? group->config : read_group_config(queue, {});
  if (is_refused(rights_.on_topic(AclOperation::kRead, config.dead_letter_topic), done)) return;
  survey({.queue = std::move(queue), .redrives = true},
         [done = std::move(done)](const Result<QueueReport>& report) mutable {
           if (!report) return done(std::unexpected(report.error()));
           std::int64_t count = 0;
           for (const QueuePartitionReport& partition : report->partitions) count += partition.redriven;
           for (const QueuePartitionReport& partition : report->partitions) {
             if (partition.status) continue;
             // Not a code that clients retry, since a repeat would redrive jobs that have failed again.
             return done(fail(ErrorCode::kUnknownServerError,
                              "{} dead letters were redriven, but perhaps not all: {}", count,
                              partition.status.error().message));
           }
           done(count);
         });
}

void QueuesApi::remove_topics(std::string queue, std::vector<std::string> topics,
                              Callback<Result<Each<void>>> done) const {
  if (is_refused(rights_.on_group(AclOperation::kDelete, queue), done)) return;
  const auto may_remove = [this](const std::string& topic) {
    return rights_.on_topic(AclOperation::kRead, topic);
  };
  done = Refusals(topics, may_remove).before(std::move(done));
  when_idle(queue, [&admin = services_.queues.admin, queue, topics = std::move(topics),
                    done = std::move(done)](const Status& idle) mutable {
    if (is_refused(idle, done)) return;
    const auto all_removed = [count = topics.size()] { return Each<void>(count); };
    admin.remove_topics(std::move(queue), std::move(topics), answer_with(std::move(done), all_removed));
  });
}

void QueuesApi::remove(std::string queue, bool keeps_settings, Callback<Status> done) const {
  if (is_refused(rights_.on_group(AclOperation::kDelete, queue), done)) return;
  when_idle(queue, [&admin = services_.queues.admin, queue, keeps_settings,
                    done = std::move(done)](const Status& idle) mutable {
    if (!is_refused(idle, done)) admin.delete_queue(std::move(queue), keeps_settings, std::move(done));
  });
}

void QueuesApi::keep_state(coordinator::StateRequest request,
                           Callback<Result<coordinator::StateReply>> done) const {
  if (is_refused(rights_.to_replicate(), done)) return;
  services_.queues.keeper->submit_here(std::make_shared<const coordinator::StateRequest>(std::move(request)),
                                       std::move(done));
}

void QueuesApi::answer(QueueQuestion question, Callback<Result<QueueReports>> done) const {
  if (!is_refused(rights_.to_replicate(), done))
    services_.queues.survey.answer(std::move(question), std::move(done));
}

void QueuesApi::survey(QueueQuestion question, Callback<Result<QueueReport>> done) const {
  const std::string name = question.queue;
  auto ask = [&queues = services_.queues, question = std::move(question),
              done = std::move(done)](const Result<GroupPtr>& queue) mutable {
    if (!queue) return done(std::unexpected(queue.error()));
    queues.survey.ask(
        std::move(question), [queue = *queue, done = std::move(done)](QueueReports reports) mutable {
          reports.empty() ? done(no_such_queue(queue->name)) : done(std::move(reports.begin()->second));
        });
  };
  services_.queues.admin.find_queue(name, std::move(ask));
}

void QueuesApi::when_idle(const std::string& queue, Callback<Status> done) const {
  survey({.queue = queue}, [done = std::move(done)](const Result<QueueReport>& report) mutable {
    if (!report) return done(std::unexpected(report.error()));
    const std::size_t count = report->members.size();
    if (count == 0 && report->may_lack_members)
      return done(fail(ErrorCode::kCoordinatorNotAvailable,
                       "a node that may know workers of queue {} does not answer",
                       quote(report->queue->name)));
    if (count == 0) return done({});
    done(fail(ErrorCode::kNonEmptyGroup, "queue {} still has {} worker{}", quote(report->queue->name), count,
              count == 1 ? "" : "s"));
  });
}

Callback<Status> QueuesApi::after_leaders(std::string queue, Callback<Status> done) const {
  return [&survey = services_.queues.survey, queue = std::move(queue),
          done = std::move(done)](const Status& changed) mutable {
    if (is_refused(changed, done)) return;
    survey.ask({.queue = std::move(queue)},
               [done = std::move(done)](const QueueReports&) mutable { done({}); });
  };
}

}  // namespace baton::broker
