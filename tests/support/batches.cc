#include "tests/support/batches.h"

#include <utility>

#include "base/clock.h"

namespace baton::test {

std::string batch_of_records(const std::vector<NewRecord>& records, Compression codec,
                             const ProducerStamp& producer) {
  BatchBuilder builder;
  for (const NewRecord& record : records) builder.append(record);
  return std::move(builder).finish(codec, producer);
}

std::string batch_of(std::string_view value, TimestampMs timestamp, const ProducerStamp& producer) {
  return batch_of_records({{.timestamp = timestamp, .value = value}}, Compression::kNone, producer);
}

std::string batch_of_values(const Values& values, Compression codec, const ProducerStamp& producer) {
  std::vector<NewRecord> records;
  for (const std::string& value : values) records.push_back({.timestamp = wall_now(), .value = value});
  return batch_of_records(records, codec, producer);
}

}  // namespace baton::test
