#include "tools/cli/queue_text.h"

#include <algorithm>

#include "base/text.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

constexpr std::size_t kMaxBlockedKeyRows = 20;

Table table_with_counts(std::vector<Column> columns) {
  for (const char* heading : {"WAITING", "HELD", "RETRYING", "DEAD", "OLDEST"})
    columns.push_back({heading, Align::kRight});
  return Table(std::move(columns));
}

std::vector<std::string> with_counts(std::vector<std::string> cells, const JobCounts& jobs, TimestampMs now) {
  for (const std::int64_t count : {jobs.waiting, jobs.held, jobs.retrying, jobs.dead})
    cells.push_back(std::to_string(count));
  cells.push_back(jobs.oldest ? format_duration(Millis(std::max<TimestampMs>(now - *jobs.oldest, 0))) : "");
  return cells;
}

std::string_view queue_state(const QueueListing& queue) {
  if (queue.paused) return "paused";
  if (queue.troubled_partitions > 0) return "held up";
  return queue.worker_count > 0 ? "running" : "no workers";
}

std::string why_blocked(const BlockedKey& key) {
  const std::string time_left = format_duration(key.time_left);
  const std::string cause = key.reason.empty() ? "" : ": " + key.reason;
  if (key.state == JobState::kHeld) return fmt::format("held by {} for up to {} more", key.worker, time_left);
  if (key.state == JobState::kRetrying) return fmt::format("retry in {}{}", time_left, cause);
  return "awaits its dead letter" + cause;
}

// Failing keys come first, since a key that is held is usually just busy.
std::string blocked_keys_text(const QueueDescription& queue) {
  std::vector<std::pair<const QueuePartition*, const BlockedKey*>> keys;
  for (const QueuePartition& partition : queue.partitions) {
    for (const BlockedKey& key : partition.blocked_keys) keys.emplace_back(&partition, &key);
  }
  if (keys.empty()) return "";
  std::ranges::stable_sort(keys, {}, [](const auto& row) {
    return std::pair(row.second->state == JobState::kHeld, -row.second->waiting);
  });
  keys.resize(std::min(keys.size(), kMaxBlockedKeyRows));
  Table table(
      {{"BLOCKED-KEY"}, {"WAITING", Align::kRight}, {"FIRST-JOB"}, {"DELIVERIES", Align::kRight}, {"WHY"}});
  for (const auto& [partition, key] : keys) {
    table.add_row({key->key.value_or(""), std::to_string(key->waiting),
                   fmt::format("{}@{}", to_string(partition->where), key->offset),
                   std::to_string(key->delivery_count), why_blocked(*key)});
  }
  return "\n" + table.render();
}

std::string queue_notes(const QueueDescription& queue) {
  std::string notes = queue.paused ? "The queue is paused. See `baton queue resume`.\n" : "";
  for (const std::string& topic : queue.topics) {
    if (std::ranges::none_of(queue.partitions,
                             [&](const QueuePartition& each) { return each.where.topic == topic; }))
      notes += fmt::format("The queue is waiting for topic {}, which does not exist.\n", topic);
  }
  for (const QueuePartition& partition : queue.partitions) {
    const std::string name = to_string(partition.where);
    if (!partition.problem.empty()) notes += fmt::format("{}: {}.\n", name, printable(partition.problem));
    if (!partition.stalled) continue;
    const std::vector<BlockedKey>& keys = partition.blocked_keys;
    const bool has_key = !keys.empty() && keys.front().key;
    notes += fmt::format(
        "{} has reached share.partition.max.waiting.records, so its later jobs wait{}.\n", name,
        has_key ? fmt::format(". Key {} has {}", quote(*keys.front().key), keys.front().waiting) : "");
  }
  if (queue.jobs.failed > 0)
    notes +=
        fmt::format("Dead letters have yet to be stored for {}.\n", counted(queue.jobs.failed, "failed job"));
  if (queue.jobs.removed > 0)
    notes +=
        fmt::format("Retention or a trim has removed {}.\n", counted(queue.jobs.removed, "unfinished job"));
  if (queue.jobs.dead > 0) {
    notes += fmt::format("Topic {} has {}. To retry: baton queue redrive {}\n", queue.dead_letter_topic,
                         counted(queue.jobs.dead, "dead letter"), shell_word(queue.name));
  }
  return notes.empty() ? "" : "\n" + notes;
}

}  // namespace

std::string to_text(const std::vector<QueueListing>& queues, TimestampMs now) {
  Table table = table_with_counts({{"QUEUE"}, {"STATE"}, {"ORDER"}, {"WORKERS", Align::kRight}});
  for (const QueueListing& queue : queues) {
    table.add_row(with_counts({queue.name, std::string(queue_state(queue)), queue.key_order ? "key" : "none",
                               std::to_string(queue.worker_count)},
                              queue.jobs, now));
  }
  return table.render();
}

std::string to_text(const QueueDescription& queue, TimestampMs now) {
  Table partitions = table_with_counts(
      {{"TOPIC"}, {"PARTITION", Align::kRight}, {"START", Align::kRight}, {"END", Align::kRight}});
  for (const QueuePartition& each : queue.partitions) {
    std::vector<std::string> cells =
        with_counts({each.where.topic, std::to_string(each.where.partition),
                     std::to_string(each.start_offset), std::to_string(each.end_offset)},
                    each.jobs, now);
    if (!each.is_known) std::fill(cells.begin() + 2, cells.end(), "");
    partitions.add_row(std::move(cells));
  }
  Table workers({{"WORKER"}, {"CLIENT"}, {"HOST"}});
  for (const QueueWorker& worker : queue.workers) workers.add_row({worker.id, worker.client_id, worker.host});
  return fmt::format("Queue {}: {}, {}, {}, {} accepted\n\n{}{}{}{}", printable(queue.name),
                     queue.key_order ? "key order" : "no order", counted(queue.worker_count, "worker"),
                     counted(queue.jobs.unfinished(), "unfinished job"), queue.jobs.accepted,
                     partitions.render(), blocked_keys_text(queue),
                     queue.workers.empty() ? "" : "\n" + workers.render(), queue_notes(queue));
}

}  // namespace baton::cli
