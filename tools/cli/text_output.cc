#include "tools/cli/text_output.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "proto/compression.h"
#include "proto/offsets_topic.h"
#include "proto/queue_topic.h"
#include "proto/transactions_topic.h"
#include "proto/view_settings.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

using enum Align;

constexpr std::string_view kDryRunNote = "This was a dry run: nothing has changed.\n";
constexpr std::int64_t kMaxRows = 20;

std::string node_cell(NodeId node) { return node == kNoNode ? "" : std::to_string(node); }

std::string nodes_cell(const std::vector<NodeId>& nodes) { return fmt::to_string(fmt::join(nodes, ",")); }

std::string offset_cell(std::optional<Offset> offset) { return offset ? std::to_string(*offset) : ""; }

std::string age_cell(std::optional<TimestampMs> time, TimestampMs now) {
  return time ? format_age(Millis(now - *time)) : "";
}

// For each member, the shortest name that `group evict` takes: its client id, unless another has that too.
std::vector<std::string> member_names(const ConsumerGroupDescription& group) {
  std::map<std::string_view, int> uses;
  for (const MemberDescription& member : group.members) ++uses[member.client_id];
  std::vector<std::string> names;
  for (const MemberDescription& member : group.members) {
    const bool is_distinct = !member.client_id.empty() && uses[member.client_id] == 1;
    names.push_back(is_distinct ? member.client_id : member.instance_id.value_or(member.member_id));
  }
  return names;
}

std::string group_heading(const GroupReport& report) {
  const ConsumerGroupDescription& group = report.group;
  std::vector<std::string> facts{
      std::string(to_string(group.state)), counted(std::ssize(group.members), "member"),
      fmt::format("lag {}{}", report.lag_is_estimated() ? "about " : "", report.lag())};
  if (const auto delay = report.delay()) facts.push_back(format_duration(*delay) + " behind");
  facts.push_back(fmt::format("{} protocol", to_string(group.protocol)));
  if (group.protocol == GroupProtocol::kClassic)
    facts.push_back(fmt::format("generation {}", group.generation));
  if (!group.assignor.empty()) facts.push_back("assignor " + printable(group.assignor));
  return fmt::format("Group {}: {}\n", printable(group.group), joined(facts));
}

std::string members_table(const ConsumerGroupDescription& group, TimestampMs now) {
  Table table(
      {{"CLIENT"}, {"HOST"}, {"PARTITIONS", kRight}, {"HEARTBEAT", kRight}, {"COMMIT", kRight}, {"MEMBER"}});
  for (const MemberDescription& member : group.members) {
    const std::string instance = member.instance_id ? fmt::format(" (instance {})", *member.instance_id) : "";
    table.add_row({member.client_id, member.host, std::to_string(member.assignment.size()),
                   age_cell(member.last_heartbeat, now), age_cell(member.last_commit, now),
                   member.member_id + instance});
  }
  return table.render();
}

std::string progress_table(const GroupReport& report, const std::vector<std::string>& names) {
  Table table({{"TOPIC"},
               {"PARTITION", kRight},
               {"OFFSET", kRight},
               {"END", kRight},
               {"LAG", kRight},
               {"BEHIND", kRight},
               {"OWNER"}});
  for (const PartitionProgress& row : report.partitions) {
    table.add_row({row.where.topic, std::to_string(row.where.partition), offset_cell(row.committed),
                   row.range ? std::to_string(row.range->end) : "",
                   (row.lag_is_estimated ? "~" : "") + offset_cell(row.lag),
                   row.delay ? format_duration(*row.delay) : "", row.owner ? names[*row.owner] : ""});
  }
  return table.render();
}

std::string what_waits_for(const MemberDescription& member) {
  if (member.releasing.empty()) return "the rebalance";
  const std::int64_t others = std::ssize(member.releasing) - 1;
  return "the hand-off of " + printable(to_string(member.releasing.front())) +
         (others > 0 ? " and " + counted(others, "other partition") : "");
}

std::string suggestion_text(const std::string& group, const ViewSuggestion& suggestion) {
  std::string match;
  for (const std::string& condition : suggestion.view.match) match += " --match " + shell_word(condition);
  if (const auto tombstones = suggestion.view.tombstones)
    match += fmt::format(" --tombstones {}", to_string(*tombstones));
  return fmt::format(
      "To use every member, make a view with more partitions than {0}:\n"
      "  baton view create {1} --from {2}{3} --lanes {4}\n"
      "Then stop the consumers, move their offsets, and start them on the view:\n"
      "  baton group seek {5} --from-topic {0} --topic {1}\n"
      "  baton group delete {5} --topic {0}\n",
      suggestion.topic, suggestion.name, suggestion.view.source, match, suggestion.view.lanes,
      shell_word(group));
}

// One line for each transaction, however many partitions it holds up.
std::string transaction_notes(const GroupReport& report, TimestampMs now) {
  std::map<ProducerId, std::vector<const PartitionProgress*>> by_producer;
  for (const PartitionProgress& row : report.partitions) {
    if (row.held_up_by) by_producer[row.held_up_by->producer_id].push_back(&row);
  }
  std::string notes;
  for (const auto& [producer, rows] : by_producer) {
    const OpenTransaction& open = *rows.front()->held_up_by;
    const std::int64_t others = std::ssize(rows) - 1;
    notes += fmt::format(
        "The open transaction of {}{} holds up {}{}. See `baton txn {}`.\n",
        open.transactional_id ? printable(*open.transactional_id) : fmt::format("producer {}", producer),
        open.start_time ? fmt::format(", begun {},", age_cell(open.start_time, now)) : "",
        printable(to_string(rows.front()->where)),
        others > 0 ? " and " + counted(others, "other partition") : "",
        open.transactional_id ? "describe " + shell_word(*open.transactional_id) : "list");
  }
  return notes;
}

std::string group_notes(const GroupReport& report, const std::vector<std::string>& names, TimestampMs now) {
  std::string notes = report.group.paused ? "The group is paused. See `baton group resume`.\n" : "";
  for (const std::string& topic : report.missing_topics) {
    notes += fmt::format("The group is waiting for topic {}, which does not exist.\n", printable(topic));
  }
  const auto is_offline = [](const PartitionProgress& row) { return !row.range; };
  if (const auto offline = std::ranges::count_if(report.partitions, is_offline); offline > 0) {
    notes += fmt::format("The lag leaves out {}. See `baton cluster status`.\n",
                         counted(offline, "offline partition"));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const MemberDescription& member = report.group.members[i];
    if (report.is_idle(member)) {
      notes += fmt::format("{} is idle: no partition is left for it.\n", printable(names[i]));
    }
    if (member.holds_up_rebalance) {
      notes += fmt::format("{} is holding up {}: it is busy, stuck or gone. See `baton group evict`.\n",
                           printable(names[i]), what_waits_for(member));
    }
  }
  notes += transaction_notes(report, now);
  for (const ViewSuggestion& suggestion : report.suggestions)
    notes += suggestion_text(report.group.group, suggestion);
  if (report.needless_stops > 0) {
    notes += fmt::format(
        "{} stopped partitions that did not move. To stop only the members whose partitions change:\n"
        "  baton group configure {} -c consumer.assignor=sticky\n",
        counted(report.needless_stops, "rebalance"), shell_word(report.group.group));
  }
  return notes;
}

std::string bytes_text(NullableBytes bytes) {
  return bytes ? fmt::format("'{}'", printable(*bytes)) : "null";
}

std::string batch_heading(const BatchReport& report) {
  const BatchView& batch = report.batch;
  std::string text =
      fmt::format("batch offsets={}-{} records={} position={} bytes={} compression={} epoch={}",
                  batch.base_offset(), batch.last_offset(), batch.record_count(), report.file_position,
                  batch.size_bytes(), compression_name(batch.compression()), batch.leader_epoch());
  if (batch.has_producer()) {
    text += fmt::format(" producer={}/{} sequence={}", batch.producer_id(), batch.producer_epoch(),
                        batch.base_sequence());
  }
  if (batch.is_transactional()) text += " transactional";
  if (batch.is_control()) text += " control";
  if (report.damage) text += " DAMAGED: " + printable(*report.damage);
  return text;
}

std::string contents_text(const RecordView& record) {
  std::string text = fmt::format("key={} value={}", bytes_text(record.key), bytes_text(record.value));
  for (const HeaderView& header : record.headers) {
    text += fmt::format(" header.{}={}", printable(header.name), bytes_text(header.value));
  }
  return text;
}

std::string in_ms(Millis time) { return fmt::format("{} ms", time.count()); }

std::string rebalance_heading(const Rebalance& rebalance) {
  std::vector<std::string> facts{std::string(to_string(rebalance.protocol))};
  if (rebalance.duration) {
    facts.push_back("took " + in_ms(*rebalance.duration));
    facts.push_back(counted(rebalance.member_count, "member"));
  } else {
    facts.emplace_back("unfinished");
  }
  facts.push_back(counted(rebalance.hand_off_count, "partition") + " moved");
  if (rebalance.hand_off_count > 0) facts.push_back("longest wait " + in_ms(rebalance.longest_wait));
  return fmt::format("Rebalance {} at {}: {}\n", rebalance.number, format_time(rebalance.start_time),
                     joined(facts));
}

std::string rest_of(std::int64_t total, std::int64_t listed, std::string_view noun) {
  return total > listed ? fmt::format("  and {}\n", counted(total - listed, noun)) : "";
}

std::string rebalance_text(const Rebalance& rebalance) {
  std::string text = rebalance_heading(rebalance);
  for (const std::string& cause : rebalance.causes) text += fmt::format("  {}\n", printable(cause));
  text += rest_of(rebalance.cause_count, std::ssize(rebalance.causes), "other cause");
  if (rebalance.hand_offs.empty()) return text;

  Table table({{"TOPIC"}, {"PARTITION", kRight}, {"WAITED", kRight}, {"FROM"}, {"TO"}});
  for (const auto& [where, from, to, waited] : rebalance.hand_offs) {
    table.add_row({where.topic, std::to_string(where.partition), to.empty() ? "" : in_ms(waited), from, to});
  }
  const std::string rows = table.render();
  for (const std::string_view row : split_list(rows, '\n')) text += fmt::format("  {}\n", row);
  return text + rest_of(rebalance.hand_off_count, std::ssize(rebalance.hand_offs), "other partition");
}

std::string rate_text(std::uint64_t bytes_per_second) {
  if (bytes_per_second == 0) return "without a limit";
  return fmt::format("at up to {}/s from each node", format_bytes(bytes_per_second));
}

std::string rows_left_out(std::int64_t total) {
  return total > kMaxRows ? fmt::format("... and {} more\n", total - kMaxRows) : "";
}

std::string nodes_table(const ClusterStatus& status) {
  Table table(
      {{"NODE", kRight}, {"ADDRESS"}, {"REPLICAS", kRight}, {"LEADERS", kRight}, {"VERSION"}, {"STATE"}});
  for (const NodeStatus& node : status.nodes) {
    std::vector<std::string> state{std::string(to_string(node.state))};
    if (!node.rack.empty()) state.push_back("in " + node.rack);
    if (node.id == status.controller) state.emplace_back("controller");
    if (node.draining) state.emplace_back(node.replica_count > 0 ? "draining" : "drained");
    table.add_row({std::to_string(node.id), node.address, std::to_string(node.replica_count),
                   std::to_string(node.leader_count), node.version, joined(state)});
  }
  return table.render();
}

// Only while an upgrade is unfinished.
std::string upgrade_note(const ClusterStatus& status) {
  const auto is_ahead = [&](const NodeStatus& node) { return node.feature_level > status.feature_level; };
  if (std::ranges::none_of(status.nodes, is_ahead)) return "";
  return fmt::format("The feature level stays at {} until every node has been upgraded.\n",
                     status.feature_level);
}

std::string partition_counts(const ClusterStatus& status) {
  const std::string all = counted(status.partition_count, "partition");
  if (status.unsettled_count == 0) return all + ", all writable and in sync.\n";
  return fmt::format("{}: {} offline, {} unwritable, {} under-replicated, {} moving{}.\n", all,
                     status.offline_count, status.unwritable_count, status.under_replicated_count,
                     status.moving_count,
                     status.moving_count > 0 ? " " + rate_text(status.move_bytes_per_second) : "");
}

std::string problems_text(const ClusterStatus& status) {
  std::string text = "Problems:\n";
  for (const ClusterProblem& problem : status.problems) {
    const std::string subject =
        problem.node == kNoNode ? "The cluster" : fmt::format("Node {}", problem.node);
    text += fmt::format("- {}: {}.\n  To mend it: {}.\n", subject, printable(problem.cause),
                        printable(problem.remedy));
  }
  return text;
}

std::string_view trouble_of(const PartitionStatus& partition) {
  if (partition.leader == kNoNode) return "offline";
  if (!partition.writable) return "unwritable";
  return partition.in_sync_replicas.size() < partition.replicas.size() ? "under-replicated" : "moving";
}

std::string unsettled_table(const ClusterStatus& status) {
  Table table({{"TOPIC"},
               {"PARTITION", kRight},
               {"LEADER", kRight},
               {"REPLICAS"},
               {"IN-SYNC"},
               {"MOVING-TO"},
               {"STATE"}});
  for (const PartitionStatus& row : status.unsettled | std::views::take(kMaxRows)) {
    table.add_row({row.where.topic, std::to_string(row.where.partition), node_cell(row.leader),
                   nodes_cell(row.replicas), nodes_cell(row.in_sync_replicas), nodes_cell(row.target),
                   std::string(trouble_of(row))});
  }
  return table.render() + rows_left_out(status.unsettled_count);
}

}  // namespace

std::string to_text(const std::vector<TopicListing>& topics) {
  const bool has_views =
      std::ranges::any_of(topics, [](const TopicListing& topic) { return topic.view.has_value(); });
  std::vector<Column> columns{{"TOPIC"}, {"PARTITIONS", kRight}, {"REPLICAS", kRight}};
  if (has_views) columns.push_back({"VIEW-OF"});
  Table table(std::move(columns));
  for (const TopicListing& topic : topics) {
    std::vector cells{topic.name, std::to_string(topic.partition_count), std::to_string(topic.replica_count)};
    if (has_views) cells.push_back(topic.view ? topic.view->source : "");
    table.add_row(std::move(cells));
  }
  return table.render();
}

std::string views_text(const std::vector<TopicListing>& views) {
  Table table({{"VIEW"}, {"SOURCE"}, {"LANES", kRight}, {"PARTITIONS", kRight}, {"MATCH"}});
  for (const TopicListing& topic : views) {
    const ViewDefinition& view = topic.view.value();
    table.add_row({topic.name, view.source, std::to_string(view.lanes), std::to_string(topic.partition_count),
                   joined(view.match)});
  }
  return table.render();
}

std::string to_text(const TopicReport& report) {
  const TopicDescription& topic = report.topic;
  Table partitions({{"PARTITION", kRight},
                    {"LEADER", kRight},
                    {"EPOCH", kRight},
                    {"REPLICAS"},
                    {"IN-SYNC"},
                    {"START", kRight},
                    {"END", kRight},
                    {"SIZE", kRight}});
  const auto size_cell = [](std::optional<std::int64_t> bytes) { return bytes ? format_size(*bytes) : ""; };
  for (const PartitionInfo& partition : topic.partitions) {
    const std::optional<OffsetRange> range = report.range_of(partition.partition);
    partitions.add_row({std::to_string(partition.partition), node_cell(partition.leader),
                        std::to_string(partition.leader_epoch), nodes_cell(partition.replicas),
                        nodes_cell(partition.in_sync_replicas), range ? std::to_string(range->start) : "",
                        range ? std::to_string(range->end) : "",
                        size_cell(report.size_of(partition.partition))});
  }
  const std::string title = topic.view ? fmt::format("View {} of topic {}", topic.name, topic.view->source)
                                       : "Topic " + printable(topic.name);
  return fmt::format("{}: {}, {}id {}\n\n{}\n{}", title, topic_size_text(topic),
                     report.size() ? format_size(*report.size()) + ", " : "", topic.id, partitions.render(),
                     settings_text(report.settings));
}

std::string settings_text(const std::vector<ConfigEntry>& entries) {
  Table settings({{"SETTING"}, {"VALUE"}, {"SOURCE"}});
  for (const ConfigEntry& setting : entries) {
    // The defaults of settings without effect would only bury the others.
    if (!setting.has_effect && setting.source == ConfigEntry::Source::kDefault) continue;
    const std::string_view note = setting.has_effect ? "" : " (no effect in Baton)";
    settings.add_row({setting.name, setting.value, fmt::format("{}{}", source_name(setting.source), note)});
  }
  return settings.render();
}

std::string to_text(const std::vector<GroupStanding>& groups) {
  Table table({{"GROUP"}, {"STATE"}, {"MEMBERS", kRight}, {"LAG", kRight}, {"BEHIND", kRight}});
  for (const auto& [group, lag, is_estimated, delay] : groups) {
    table.add_row({group.group, std::string(to_string(group.state)), std::to_string(group.member_count),
                   (lag && is_estimated ? "~" : "") + offset_cell(lag),
                   delay ? format_duration(*delay) : ""});
  }
  return table.render();
}

std::string to_text(const GroupReport& report, TimestampMs now) {
  const std::vector<std::string> names = member_names(report.group);
  std::string text = group_heading(report);
  if (!names.empty()) text += "\n" + members_table(report.group, now);
  if (!report.partitions.empty()) text += "\n" + progress_table(report, names);
  if (const std::string notes = group_notes(report, names, now); !notes.empty()) text += "\n" + notes;
  return text;
}

std::string to_text(const MoveReport& report) {
  Table table({{"TOPIC"}, {"PARTITION", kRight}, {"OLD", kRight}, {"NEW", kRight}});
  for (const OffsetMove& move : report.moves) {
    table.add_row({move.where.topic, std::to_string(move.where.partition), offset_cell(move.from),
                   std::to_string(move.to)});
  }
  return table.render() + (report.is_dry_run ? "\n" + std::string(kDryRunNote) : "");
}

std::string to_text(const BatchReport& report) {
  std::string text = batch_heading(report) + "\n";
  const std::optional<Marker> marker = report.damage ? std::nullopt : read_marker(report.batch);
  const auto meaning_of = [&](const RecordView& record) {
    if (marker)
      return fmt::format("{} transaction={}", marker->is_commit ? "commit" : "abort", marker->number);
    if (report.internal_topic.empty()) return contents_text(record);
    return internal_record_text(report.internal_topic, record.key, record.value);
  };
  for (const RecordView& record : report.records)
    text += fmt::format("  {} {} {}\n", record.offset, format_time(record.timestamp), meaning_of(record));
  return text;
}

std::string history_text(const std::string& group, const std::vector<Rebalance>& history) {
  if (history.empty()) return fmt::format("Group {} has had no rebalance.\n", printable(group));
  std::string text;
  for (const Rebalance& rebalance : history) text += (text.empty() ? "" : "\n") + rebalance_text(rebalance);
  return text;
}

std::string to_text(const ClusterStatus& status) {
  std::string text = fmt::format("Cluster {}: {} of {} serving{}\n\n{}\n{}", printable(status.cluster_id),
                                 std::ranges::count(status.nodes, NodeState::kServing, &NodeStatus::state),
                                 counted(std::ssize(status.nodes), "node"),
                                 status.controller == kNoNode ? ", no controller" : "", nodes_table(status),
                                 partition_counts(status));
  text += upgrade_note(status);
  if (status.unsettled_count > 0) text += "\n" + unsettled_table(status);
  if (const std::string damage = damage_text(status); !damage.empty()) text += "\n" + damage;
  if (!status.problems.empty()) text += "\n" + problems_text(status);
  return text;
}

std::string damage_text(const ClusterStatus& status) {
  Table table({{"TOPIC"}, {"PARTITION", kRight}, {"DAMAGED-OFFSETS"}, {"NODE", kRight}, {"STATE"}});
  std::int64_t count = 0;
  std::int64_t rows = 0;
  std::string remedy;
  for (const NodeStatus& node : status.nodes) {
    if (!node.disk) continue;
    count += node.disk->damaged_count;
    for (const DamagedRange& range : node.disk->damage) {
      if (range.lost && remedy.empty()) {
        remedy =
            fmt::format("No replica has the lost records. To give them up: baton cluster accept-loss {} {}\n",
                        printable(range.where.topic), range.where.partition);
      }
      if (std::cmp_greater_equal(rows++, kMaxRows)) continue;
      table.add_row({range.where.topic, std::to_string(range.where.partition),
                     fmt::format("{}-{}", range.first_offset, range.last_offset), std::to_string(node.id),
                     range.lost ? "lost" : "awaiting repair"});
    }
  }
  return count == 0 ? "" : table.render() + rows_left_out(count) + remedy;
}

std::string to_text(const PlanReport& report) {
  const MovePlan& plan = report.plan;
  if (plan.moves.empty()) return "No partition needs a new move.\n";
  Table table({{"TOPIC"}, {"PARTITION", kRight}, {"OLD"}, {"NEW"}});
  for (const PartitionMove& move : plan.moves | std::views::take(kMaxRows)) {
    table.add_row(
        {move.where.topic, std::to_string(move.where.partition), nodes_cell(move.from), nodes_cell(move.to)});
  }
  return fmt::format("{}{}\n{} to move, {} to copy, {} to change.\n{}", table.render(),
                     rows_left_out(plan.move_count + plan.leader_change_count),
                     counted(plan.move_count, "partition"), counted(plan.copy_count, "replica"),
                     counted(plan.leader_change_count, "preferred leader"),
                     report.is_dry_run ? kDryRunNote : "");
}

std::string progress_text(const ClusterStatus& status, std::int64_t total) {
  std::vector<std::string> parts{
      fmt::format("{} of {} moved", total - status.moving_count, counted(total, "partition"))};
  if (status.moving_count == 0) return parts.front();
  for (const NodeStatus& node : status.nodes) {
    if ((node.state == NodeState::kDown || node.state == NodeState::kUnreachable) && node.replica_count > 0)
      parts.push_back(fmt::format("node {} is {}", node.id, to_string(node.state)));
  }
  if (status.offline_count > 0) parts.push_back(fmt::format("{} offline", status.offline_count));
  return joined(parts);
}

std::string topic_size_text(const TopicListing& topic) {
  return joined({counted(topic.partition_count, "partition"), counted(topic.replica_count, "replica")});
}

std::string internal_record_text(std::string_view topic, NullableBytes key, NullableBytes value) {
  const auto in_words = [key](const auto& decoded) {
    if constexpr (std::is_same_v<decltype(decoded), const Result<std::string>&>) {
      if (decoded) return *decoded;
    } else if (decoded) {
      return to_string(*decoded);
    }
    return fmt::format("unreadable key={}: {}", bytes_text(key), printable(decoded.error().message));
  };
  if (topic == kQueuesTopic) return in_words(queue_topic::describe(key.value_or(""), value));
  return topic == kOffsetsTopic ? in_words(offsets_topic::decode(key.value_or(""), value))
                                : in_words(transactions_topic::decode(key.value_or(""), value));
}

std::string changed_settings_text(const std::vector<ConfigEntry>& settings, const ConfigChanges& changes) {
  std::string text;
  for (const ConfigEntry& setting : settings) {
    const bool was_reset = std::ranges::find(changes.reset, setting.name) != changes.reset.end();
    if (!was_reset && !changes.set.contains(setting.name)) continue;
    text +=
        fmt::format("{} {} to {}.\n", was_reset ? "Reset" : "Set", setting.name, printable(setting.value));
  }
  return text;
}

std::string shell_word(std::string_view text) {
  if (is_ascii_word(text, "._-=")) return std::string(text);
  std::string word = "'";
  for (const char c : printable(text)) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

std::string_view source_name(ConfigEntry::Source source) {
  if (source == ConfigEntry::Source::kTopic) return "topic";
  if (source == ConfigEntry::Source::kGroup) return "group";
  if (source == ConfigEntry::Source::kCluster) return "cluster";
  return source == ConfigEntry::Source::kNode ? "node" : "default";
}

}  // namespace baton::cli
