#include <baton/record.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "client/consumer/records_builder.h"

namespace baton {

std::vector<RecordHeader> Record::headers() const {
  std::vector<RecordHeader> all;
  for (RecordHeaders::Iterator header(fields_.encoded_headers); header != RecordHeaders::end(); ++header) {
    all.push_back({header->name, header->value});
  }
  return all;
}

std::optional<RecordHeader> Record::last_header(std::string_view name) const {
  std::optional<RecordHeader> last;
  for (const RecordHeader& header : headers()) {
    if (header.name == name) last = header;
  }
  return last;
}

std::vector<TopicPartition> Records::partitions() const {
  std::vector<TopicPartition> all;
  for (const Record* first = begin(); first != end(); first += records(all.back()).size()) {
    all.push_back(first->topic_partition());
  }
  return all;
}

std::span<const Record> Records::records(const TopicPartition& partition) const& {
  return std::ranges::equal_range(records_, partition, {}, &Record::topic_partition);
}

std::span<const Record> Records::records(std::string_view topic) const& {
  return std::ranges::equal_range(records_, topic, {},
                                  [](const Record& record) { return std::string_view(record.topic()); });
}

namespace client {

void RecordsBuilder::begin_batch(std::shared_ptr<const RecordOrigin> origin, std::size_t count) {
  if (result_.records_.empty()) result_.records_.reserve(count);
  result_.origins_.push_back(std::move(origin));
}

void RecordsBuilder::truncate(std::size_t count) {
  result_.records_.erase(result_.records_.begin() + static_cast<std::ptrdiff_t>(count),
                         result_.records_.end());
}

Records RecordsBuilder::finish() && {
  const auto partition_of = [](const auto& origin) -> const TopicPartition& { return *origin->where; };
  if (!std::ranges::is_sorted(result_.origins_, {}, partition_of)) {
    // Sorting whole batches compares far fewer names than sorting records would.
    std::vector<std::span<Record>> batches;
    for (auto first = result_.records_.begin(); first != result_.records_.end();) {
      const auto last = std::find_if(first, result_.records_.end(), [&](const Record& record) {
        return record.fields_.origin != first->fields_.origin;
      });
      batches.emplace_back(std::exchange(first, last), last);
    }
    std::ranges::stable_sort(batches, {}, [](std::span<Record> batch) -> const TopicPartition& {
      return batch[0].topic_partition();
    });
    std::vector<Record> sorted;
    sorted.reserve(size());
    for (const std::span<Record> batch : batches) std::ranges::move(batch, std::back_inserter(sorted));
    result_.records_ = std::move(sorted);
  }
  return std::move(result_);
}

}  // namespace client
}  // namespace baton
