#include "broker/queues/queue_messages.h"

#include "base/text.h"
#include "broker/peers/messages.h"

namespace baton::broker {
namespace {

// A string field must be UTF-8.
std::string valid_text(const std::string& text) { return is_utf8(text) ? text : printable(text); }

template <typename T, typename Part>
void encode_outcome(const Result<T>& outcome, Part& out) {
  if (!outcome) encode_failure(outcome.error(), *out.mutable_error());
}

void encode_state(const coordinator::StateWrite& state, peer::QueuePartitionState& out) {
  out.set_subscription(std::string(state.key.subscription.raw()));
  out.set_topic_id(std::string(state.key.topic_id.raw()));
  out.set_partition(state.key.partition);
  out.set_leader_epoch(state.fence.leader_epoch);
  out.set_session(state.fence.session);
  out.set_write(state.fence.write);
  out.set_progress(state.jobs.progress);
  for (const auto& [first, page] : state.jobs.pages) (*out.mutable_pages())[first] = page;
}

coordinator::StateWrite decode_state(const peer::QueuePartitionState& state) {
  coordinator::StateWrite decoded{{Uuid::from_bytes(state.subscription()).value_or(Uuid{}),
                                   Uuid::from_bytes(state.topic_id()).value_or(Uuid{}), state.partition()},
                                  {state.leader_epoch(), state.session(), state.write()},
                                  {state.progress(), {}}};
  for (const auto& page : state.pages()) decoded.jobs.pages[page.first] = page.second;
  return decoded;
}

void encode_counts(const JobCounts& counts, v1::JobCounts& out) {
  out.set_waiting(counts.waiting);
  out.set_held(counts.held);
  out.set_retrying(counts.retrying);
  out.set_failed(counts.failed);
  out.set_dead(counts.dead);
  out.set_accepted(counts.accepted);
  out.set_removed(counts.removed);
  if (counts.oldest) out.set_oldest_timestamp_ms(*counts.oldest);
}

JobCounts decode_counts(const v1::JobCounts& told) {
  JobCounts counts{told.waiting(), told.held(),     told.retrying(), told.failed(),
                   told.dead(),    told.accepted(), told.removed()};
  if (told.has_oldest_timestamp_ms()) counts.oldest = told.oldest_timestamp_ms();
  return counts;
}

void encode_queue_partition(const QueuePartitionReport& report, v1::QueuePartition& out) {
  out.set_topic(report.where.topic);
  out.set_partition(report.where.partition);
  out.set_leader_epoch(report.leader_epoch);
  encode_outcome(report.status, out);
  out.set_start_offset(report.start);
  out.set_end_offset(report.end);
  encode_counts(report.counts, *out.mutable_jobs());
  out.set_redriven(report.redriven);
  out.set_stalled(report.is_stalled);
  out.set_problem(valid_text(report.problem));
  for (const coordinator::BlockedKey& blocked : report.blocked_keys) {
    v1::BlockedKey& added = *out.add_blocked_keys();
    if (blocked.key) added.set_key(*blocked.key);
    added.set_offset(blocked.offset);
    added.set_state(static_cast<v1::JobState>(blocked.state));
    added.set_delivery_count(blocked.deliveries);
    added.set_waiting(blocked.waiting);
    added.set_time_left_ms(blocked.time_left.count());
    added.set_worker(valid_text(blocked.holder));
    added.set_reason(valid_text(blocked.reason));
  }
}

QueuePartitionReport decode_queue_partition(const v1::QueuePartition& told) {
  QueuePartitionReport report{{told.topic(), told.partition()},
                              status_in(told),
                              told.leader_epoch(),
                              told.start_offset(),
                              told.end_offset(),
                              decode_counts(told.jobs()),
                              told.redriven(),
                              told.stalled(),
                              told.problem()};
  for (const v1::BlockedKey& blocked : told.blocked_keys()) {
    report.blocked_keys.push_back({blocked.offset(), static_cast<coordinator::JobState>(blocked.state()),
                                   static_cast<std::int16_t>(blocked.delivery_count()), blocked.waiting(),
                                   Millis(blocked.time_left_ms()), blocked.worker(), blocked.reason()});
    if (blocked.has_key()) report.blocked_keys.back().key = blocked.key();
  }
  return report;
}

}  // namespace

peer::KeepQueueStateRequest encode_state_request(const coordinator::StateRequest& request) {
  peer::KeepQueueStateRequest encoded;
  encoded.set_queue(request.queue);
  for (const coordinator::StateOpening& opening : request.openings)
    encode_state({opening.key, {opening.leader_epoch}, {}}, *encoded.add_openings());
  for (const coordinator::StateWrite& write : request.writes) encode_state(write, *encoded.add_writes());
  return encoded;
}

coordinator::StateRequest decode_state_request(const peer::KeepQueueStateRequest& request) {
  coordinator::StateRequest decoded{request.queue()};
  for (const peer::QueuePartitionState& opening : request.openings())
    decoded.openings.push_back({decode_state(opening).key, opening.leader_epoch()});
  for (const peer::QueuePartitionState& write : request.writes())
    decoded.writes.push_back(decode_state(write));
  return decoded;
}

void encode_state_reply(const coordinator::StateReply& reply, peer::KeepQueueStateResponse& out) {
  for (const Result<coordinator::StateWrite>& opened : reply.opened)
    opened ? encode_state(*opened, *out.add_opened()) : encode_outcome(opened, *out.add_opened());
  for (const Status& written : reply.written) encode_outcome(written, *out.add_written());
}

Result<coordinator::StateReply> decode_state_reply(const peer::KeepQueueStateResponse& response,
                                                   const coordinator::StateRequest& request) {
  if (response.opened_size() != std::ssize(request.openings) ||
      response.written_size() != std::ssize(request.writes))
    return fail(ErrorCode::kUnknownServerError, "the answer does not fit the request");
  coordinator::StateReply reply;
  for (const peer::QueuePartitionState& opened : response.opened()) {
    const Status status = status_in(opened);
    reply.opened.push_back(status ? Result<coordinator::StateWrite>(decode_state(opened))
                                  : std::unexpected(status.error()));
  }
  for (const peer::QueuePartitionState& written : response.written())
    reply.written.push_back(status_in(written));
  return reply;
}

peer::AskQueuesRequest encode_question(const QueueQuestion& question) {
  peer::AskQueuesRequest request;
  request.set_queue(question.queue);
  for (const auto& [where, offset] : question.seeks) {
    v1::QueuePosition& position = *request.add_seeks();
    position.set_topic(where.topic);
    position.set_partition(where.partition);
    position.set_offset(offset);
  }
  request.set_redrive(question.redrives);
  request.set_list_blocked_keys(question.lists_blocked_keys);
  request.set_revision(question.revision);
  return request;
}

QueueQuestion decode_question(const peer::AskQueuesRequest& request) {
  QueueQuestion question{
      request.queue(), {}, request.redrive(), request.list_blocked_keys(), request.revision()};
  for (const v1::QueuePosition& seek : request.seeks())
    question.seeks[{seek.topic(), seek.partition()}] = seek.offset();
  return question;
}

void encode_report(const QueueReport& report, bool is_summary, v1::Queue& out) {
  const GroupInfo& queue = *report.queue;
  out.set_name(queue.name);
  for (const auto& [topic, subscription] : queue.queue->topics) out.add_topics(topic);
  out.set_key_order(queue.config.policy.keeps_key_order);
  out.set_paused(queue.queue->is_paused);
  out.set_dead_letter_topic(queue.config.dead_letter_topic);
  out.set_worker_count(static_cast<std::int32_t>(report.members.size()));
  JobCounts total;
  for (const QueuePartitionReport& partition : report.partitions) {
    total += partition.counts;
    if (!partition.status || partition.is_stalled || !partition.problem.empty())
      out.set_troubled_partitions(out.troubled_partitions() + 1);
    if (!is_summary) encode_queue_partition(partition, *out.add_partitions());
  }
  encode_counts(total, *out.mutable_jobs());
  if (is_summary) return;
  for (const QueueMember& member : report.members) {
    v1::QueueWorker& worker = *out.add_workers();
    worker.set_id(valid_text(member.id));
    worker.set_client_id(valid_text(member.client_id));
    worker.set_host(member.host);
  }
}

QueueReports decode_reports(const peer::AskQueuesResponse& response) {
  QueueReports reports;
  for (const v1::Queue& queue : response.queues()) {
    QueueReport& report = reports[queue.name()];
    for (const v1::QueuePartition& each : queue.partitions())
      report.partitions.push_back(decode_queue_partition(each));
    for (const v1::QueueWorker& each : queue.workers())
      report.members.push_back({each.id(), each.client_id(), each.host()});
  }
  return reports;
}

}  // namespace baton::broker
