// Admin's calls about queues, and about the settings of groups.
#include <baton/admin.h>

#include <utility>

#include "client/admin/blocking_cluster.h"
#include "client/admin/settings.h"
#include "proto/queue_topic.h"

namespace baton {
namespace {

JobCounts job_counts_of(const v1::JobCounts& told) {
  JobCounts counts{told.waiting(), told.held(),     told.retrying(), told.failed(),
                   told.dead(),    told.accepted(), told.removed()};
  if (told.has_oldest_timestamp_ms()) counts.oldest = told.oldest_timestamp_ms();
  return counts;
}

QueueListing queue_listing_of(const v1::Queue& told) {
  return {told.name(),
          {told.topics().begin(), told.topics().end()},
          told.key_order(),
          told.paused(),
          told.dead_letter_topic(),
          job_counts_of(told.jobs()),
          told.worker_count(),
          told.troubled_partitions()};
}

QueuePartition queue_partition_of(const v1::QueuePartition& told) {
  QueuePartition partition{{told.topic(), told.partition()},
                           !told.has_error(),
                           told.start_offset(),
                           told.end_offset(),
                           job_counts_of(told.jobs()),
                           told.stalled(),
                           told.has_error() ? told.error().message() : told.problem()};
  for (const v1::BlockedKey& each : told.blocked_keys()) {
    partition.blocked_keys.push_back({each.has_key() ? std::optional(each.key()) : std::nullopt,
                                      each.waiting(), each.offset(), static_cast<JobState>(each.state()),
                                      each.delivery_count(), Millis(each.time_left_ms()), each.worker(),
                                      each.reason()});
  }
  return partition;
}

template <typename Request>
Request about_queue(const std::string& name) {
  Request request;
  request.set_name(client::checked_text("queue", name));
  return request;
}

void set_queue_paused(client::BlockingCluster& cluster, const std::string& queue, bool is_paused) {
  auto request = about_queue<v1::PauseQueueRequest>(queue);
  request.set_paused(is_paused);
  cluster.change_at_any(client::rpc::kPauseQueue, std::move(request), client::RetryPolicy::Repeats::kInTurn);
}

void configure_any_group(client::BlockingCluster& cluster, const std::string& group,
                         const ConfigChanges& changes, bool must_be_queue) {
  v1::ConfigureGroupRequest request;
  request.set_group(client::checked_text("group", group));
  request.set_must_be_queue(must_be_queue);
  client::copy_changes(changes, request);
  cluster.change_at_any(client::rpc::kConfigureGroup, std::move(request),
                        client::RetryPolicy::Repeats::kInTurn);
}

}  // namespace

std::string_view to_string(JobState state) {
  return queue_topic::to_string(static_cast<queue_topic::JobState>(state));
}

void Admin::create_queue(const NewQueue& queue) {
  auto request = about_queue<v1::CreateQueueRequest>(queue.name);
  for (const std::string& topic : queue.topics) request.add_topics(client::checked_topic(topic));
  client::copy_settings(queue.configs, *request.mutable_settings());
  cluster().change_at_any(client::rpc::kCreateQueue, std::move(request));
}

std::vector<QueueListing> Admin::list_queues() {
  const auto response = cluster().call_any(client::rpc::kListQueues, {});
  std::vector<QueueListing> listed;
  for (const v1::Queue& each : response.queues()) listed.push_back(queue_listing_of(each));
  return listed;
}

QueueDescription Admin::describe_queue(const std::string& queue) {
  const auto response =
      cluster().call_any(client::rpc::kDescribeQueue, about_queue<v1::DescribeQueueRequest>(queue));
  QueueDescription description{queue_listing_of(response.queue()), {}, {}};
  for (const v1::QueuePartition& each : response.queue().partitions())
    description.partitions.push_back(queue_partition_of(each));
  for (const v1::QueueWorker& each : response.queue().workers())
    description.workers.push_back({each.id(), each.client_id(), each.host()});
  return description;
}

void Admin::configure_queue(const std::string& queue, const ConfigChanges& changes) {
  configure_any_group(cluster(), queue, changes, /*must_be_queue=*/true);
}

void Admin::seek_queue(const std::string& queue, const std::map<TopicPartition, Offset>& offsets) {
  auto request = about_queue<v1::SeekQueueRequest>(queue);
  for (const auto& [where, offset] : offsets) {
    client::checked_topic(where.topic);
    client::set_partition(*request.add_positions(), where).set_offset(offset);
  }
  cluster().change_at_any(client::rpc::kSeekQueue, std::move(request), client::RetryPolicy::Repeats::kInTurn);
}

void Admin::pause_queue(const std::string& queue) { set_queue_paused(cluster(), queue, true); }

void Admin::resume_queue(const std::string& queue) { set_queue_paused(cluster(), queue, false); }

std::int64_t Admin::redrive_queue(const std::string& queue) {
  return cluster()
      .change_at_any(client::rpc::kRedriveQueue, about_queue<v1::RedriveQueueRequest>(queue))
      .redriven();
}

void Admin::delete_queue(const std::string& queue) {
  cluster().change_at_any(client::rpc::kDeleteQueue, about_queue<v1::DeleteQueueRequest>(queue));
}

std::vector<ConfigEntry> Admin::describe_group_configs(const std::string& group) {
  v1::DescribeGroupSettingsRequest request;
  request.set_group(client::checked_text("group", group));
  return client::entries_of(
      cluster().call_any(client::rpc::kDescribeGroupSettings, std::move(request)).settings());
}

void Admin::configure_group(const std::string& group, const ConfigChanges& changes) {
  configure_any_group(cluster(), group, changes, /*must_be_queue=*/false);
}

}  // namespace baton
