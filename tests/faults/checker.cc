#include "tests/faults/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "proto/offsets_topic.h"
#include "proto/record_reader.h"

namespace baton::test {
namespace {

class Checker {
 public:
  Checker(const History& history, const Aftermath& aftermath) : history_(history), aftermath_(aftermath) {}

  std::vector<std::string> run() {
    compare_replicas();
    read_logs();
    check_stored_once_in_order();
    check_still_stored(history_.acknowledged, "lost record");
    check_still_stored(history_.delivered, "changed record");
    check_all_delivered();
    check_commits();
    for (const std::string& error : history_.errors) report("client error", error);
    return summary();
  }

 private:
  void compare_replicas() {
    const auto& [first_node, first_logs] = *aftermath_.nodes.begin();
    for (const auto& [node, logs] : aftermath_.nodes) {
      std::set<TopicPartition> partitions;
      for (const auto& [where, bytes] : first_logs) partitions.insert(where);
      for (const auto& [where, bytes] : logs) partitions.insert(where);
      for (const TopicPartition& where : partitions) {
        const std::string_view ours = bytes_of(first_logs, where);
        const std::string_view theirs = bytes_of(logs, where);
        if (ours == theirs) continue;
        report("unequal replicas",
               fmt::format("{} has {} bytes on node {} and {} on node {}, which part at byte {}",
                           to_string(where), ours.size(), first_node, theirs.size(), node,
                           std::ranges::mismatch(ours, theirs).in1 - ours.begin()));
      }
    }
  }

  static std::string_view bytes_of(const NodeLogs& logs, const TopicPartition& where) {
    const auto found = logs.find(where);
    return found == logs.end() ? std::string_view() : found->second;
  }

  void read_logs() {
    for (const auto& [where, bytes] : aftermath_.nodes.begin()->second) {
      if (const Status read = read_log(where, bytes); !read) {
        report("damaged log", fmt::format("{}: {}", to_string(where), read.error().message));
      }
    }
  }

  Status read_log(const TopicPartition& where, std::string_view bytes) {
    Offset next = 0;
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) {
      BATON_TRY(batch->verify_checksum());
      BATON_ASSIGN(auto records, RecordReader::open(*batch));
      while (const RecordView* record = records.next()) {
        if (record->offset != next++) return fail(ErrorCode::kCorruptMessage, "no offset {}", next - 1);
        BATON_TRY(keep(where, *record));
      }
      BATON_TRY(records.status());
    }
    if (!batches.rest().empty()) return fail(ErrorCode::kCorruptMessage, "no whole batch at offset {}", next);
    return {};
  }

  Status keep(const TopicPartition& where, const RecordView& record) {
    if (where.topic == kTopic) {
      values_[where.partition].emplace_back(record.value.value_or(""));
      return {};
    }
    BATON_ASSIGN(const auto decoded, offsets_topic::decode(record.key.value_or(""), record.value));
    if (const auto* commit = std::get_if<offsets_topic::OffsetRecord>(&decoded); commit && commit->value) {
      stored_commits_.insert({commit->where.partition, commit->value->offset, commit->value->metadata});
    }
    return {};
  }

  void check_stored_once_in_order() {
    std::set<std::string_view> seen;
    for (const auto& [partition, values] : values_) {
      std::map<std::string_view, std::int64_t> last_sequences;
      for (Offset offset = 0; const std::string_view value : values) {
        const std::size_t colon = value.find(':');
        const std::int64_t sequence = parse_integer(value.substr(colon + 1)).value_or(-1);
        std::int64_t& last = last_sequences.try_emplace(value.substr(0, colon), -1).first->second;
        if (!seen.insert(value).second) {
          report("repeated record", describe(partition, offset, value));
        } else if (sequence <= std::exchange(last, sequence)) {
          report("reordered record", describe(partition, offset, value));
        }
        ++offset;
      }
    }
  }

  void check_still_stored(const std::vector<PlacedRecord>& records, const std::string& rule) {
    for (const auto& [partition, offset, value] : records) {
      const std::vector<std::string>& values = values_[partition];
      const bool exists = offset >= 0 && offset < std::ssize(values);
      const std::string stored = exists ? values[static_cast<std::size_t>(offset)] : "nothing";
      if (stored != value) report(rule, describe(partition, offset, value) + ", which holds " + stored);
    }
  }

  void check_all_delivered() {
    std::set<std::pair<PartitionIndex, Offset>> delivered;
    for (const PlacedRecord& record : history_.delivered) delivered.emplace(record.partition, record.offset);
    for (const auto& [partition, values] : values_) {
      for (Offset offset = 0; const std::string& value : values) {
        if (!delivered.contains({partition, offset})) {
          report("skipped record", describe(partition, offset, value));
        }
        ++offset;
      }
    }
  }

  // Later commits would hide the loss of an earlier one from the last of these checks alone.
  void check_commits() {
    for (const auto& [partition, offset, committed] : history_.resumptions) {
      if (offset >= committed) continue;
      report("lost commit", fmt::format("partition {} resumed at {}, not {}", partition, offset, committed));
    }
    for (const Commit& commit : history_.commits) {
      const std::string name = describe(commit.partition, commit.offset, commit.note);
      if (!stored_commits_.contains(commit)) report("lost commit", name + " is not in the offsets topic");
      const auto last = aftermath_.committed.find(commit.partition);
      if (last == aftermath_.committed.end() || last->second < commit.offset) {
        report("lost commit", name + " is ahead of the group's offset");
      }
    }
  }

  static std::string describe(PartitionIndex partition, Offset offset, std::string_view text) {
    return fmt::format("{} at offset {} of partition {}", text, offset, partition);
  }

  void report(const std::string& rule, std::string example) { examples_[rule].push_back(std::move(example)); }

  std::vector<std::string> summary() const {
    std::vector<std::string> lines;
    for (const auto& [rule, examples] : examples_) {
      lines.push_back(fmt::format("{}: {}", rule, examples.front()));
      if (examples.size() > 1) lines.back() += fmt::format(" (and {} more)", examples.size() - 1);
    }
    return lines;
  }

  const History& history_;
  const Aftermath& aftermath_;
  // By offset.
  std::map<PartitionIndex, std::vector<std::string>> values_;
  std::set<Commit> stored_commits_;
  std::map<std::string, std::vector<std::string>> examples_;
};

}  // namespace

std::vector<std::string> find_violations(const History& history, const Aftermath& aftermath) {
  return Checker(history, aftermath).run();
}

}  // namespace baton::test
