#include "proto/dead_letter.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.h"
#include "proto/partitioner.h"

namespace baton {
namespace {

// The first of a letter's own headers. A job that was itself a dead letter has an earlier one too.
constexpr std::string_view kTopicHeader = "__dlq.errors.topic";
constexpr std::string_view kPartitionHeader = "__dlq.errors.partition";
constexpr std::string_view kOffsetHeader = "__dlq.errors.offset";
constexpr std::string_view kQueueHeader = "__dlq.errors.group";
constexpr std::string_view kDeliveriesHeader = "__dlq.errors.delivery.count";
constexpr std::string_view kReasonHeader = "__dlq.errors.message";
// Baton's own. Only a letter with a copy has it.
constexpr std::string_view kTimestampHeader = "__dlq.errors.timestamp";

}  // namespace

void append_dead_letter(BatchBuilder& batch, const RecordView& job, const DeadLetterLabel& label,
                        bool copies_record, TimestampMs now) {
  const std::string partition = std::to_string(label.partition);
  const std::string offset = std::to_string(job.offset);
  const std::string deliveries = std::to_string(label.deliveries);
  const std::string timestamp = std::to_string(job.timestamp);
  const RecordView copy = copies_record ? job : RecordView{};
  std::vector<HeaderView> headers;
  for (const HeaderView& header : copy.headers) headers.push_back(header);
  headers.insert(headers.end(), {{kTopicHeader, label.topic},
                                 {kPartitionHeader, partition},
                                 {kOffsetHeader, offset},
                                 {kQueueHeader, label.queue},
                                 {kDeliveriesHeader, deliveries},
                                 {kReasonHeader, label.reason}});
  if (copies_record) headers.push_back({kTimestampHeader, timestamp});
  batch.append({.timestamp = now, .key = copy.key, .value = copy.value, .headers = headers});
}

std::optional<OpenedDeadLetter> open_dead_letter(const RecordView& letter) {
  const std::string_view encoded = letter.headers.encoded();
  OpenedDeadLetter opened{.job = letter};
  std::map<std::string_view, std::string_view> own;
  for (std::size_t count = 0; const HeaderView& header : letter.headers) {
    if (header.name == kTopicHeader) {
      const auto name_start = static_cast<std::size_t>(header.name.data() - encoded.data());
      opened.job.headers = {count, encoded.substr(0, name_start - varint_size(std::ssize(header.name)))};
      own.clear();
    }
    own[header.name] = header.value.value_or("");
    ++count;
  }
  const std::optional<std::int64_t> partition = parse_integer(own[kPartitionHeader]);
  const std::optional<std::int64_t> offset = parse_integer(own[kOffsetHeader]);
  const std::optional<std::int64_t> timestamp = parse_integer(own[kTimestampHeader]);
  if (!own.contains(kTopicHeader) || !partition || offset < 0 || !timestamp) return std::nullopt;
  opened.label = {own[kQueueHeader], own[kTopicHeader], static_cast<PartitionIndex>(*partition)};
  opened.job.offset = *offset;
  opened.job.timestamp = *timestamp;
  return opened;
}

std::string default_dead_letter_topic(std::string_view queue) {
  constexpr std::size_t kMostKeptBytes = 200;
  std::string name = fmt::format("dlq.{}", queue);
  if (check_topic_name(name)) return name;
  name.resize(std::min(name.size(), kMostKeptBytes));
  std::ranges::replace_if(name, [](char each) { return !is_ascii_word({&each, 1}, "._-"); }, '_');
  return fmt::format("{}-{:016x}", name, key_hash(queue));
}

}  // namespace baton
