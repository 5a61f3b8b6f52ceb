#include "tests/storage/test_store.h"

#include <cstdlib>
#include <numeric>
#include <ostream>

#include "base/server/log.h"
#include "base/text.h"
#include "proto/batch_builder.h"
#include "proto/record_reader.h"

namespace baton::storage::test {

std::ostream& operator<<(std::ostream& out, const TestRecord& record) {
  return out << record.offset << ":" << record.key << "=" << quote(record.value.value_or("null"));
}

std::string batch_of(const TestRecords& records, const ProducerStamp& producer, Compression codec) {
  BatchBuilder builder;
  for (const TestRecord& record : records) {
    builder.append({.timestamp = record.timestamp, .key = record.key, .value = record.value});
  }
  return std::move(builder).finish(codec, producer);
}

std::string placed(std::string batch, Offset base, LeaderEpoch epoch) {
  stamp_position(batch, base, epoch);
  return batch;
}

std::vector<std::string> batches_in(PartitionLog& log) {
  std::vector<std::string> found;
  for (Offset offset = log.start_offset(); offset < log.end_offset();) {
    ReadResult read = ok(log.read({.offset = offset}));
    if (read.next_offset <= offset) FAIL("a read at " << offset << " made no progress");
    offset = read.next_offset;
    const std::string bytes = ok(std::move(read).take_bytes());
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) found.emplace_back(batch->bytes());
  }
  return found;
}

TestRecords records_in(ReadResult read) {
  TestRecords records;
  const std::string bytes = ok(std::move(read).take_bytes());
  BatchSplitter batches(bytes);
  while (const auto batch = batches.next()) {
    ok(batch->verify_checksum());
    RecordReader reader = ok(RecordReader::open(*batch));
    while (const RecordView* record = reader.next()) {
      records.push_back({.key = std::string(record->key.value_or("")),
                         .value = std::optional<std::string>(record->value),
                         .timestamp = record->timestamp,
                         .offset = record->offset});
    }
  }
  if (!batches.rest().empty()) FAIL("a read returned part of a batch");
  return records;
}

TestRecords read_all(PartitionLog& log, std::optional<Offset> from) {
  TestRecords records;
  for (Offset offset = from.value_or(log.start_offset()); offset < log.end_offset();) {
    ReadResult read = ok(log.read({.offset = offset}));
    const Offset next_offset = read.next_offset;
    if (next_offset <= offset) FAIL("a read at " << offset << " made no progress");
    for (TestRecord& record : records_in(std::move(read))) {
      if (record.offset >= offset) records.push_back(std::move(record));
    }
    offset = next_offset;
  }
  return records;
}

Offsets offsets_of(const TestRecords& records) {
  Offsets offsets;
  for (const TestRecord& record : records) offsets.push_back(record.offset);
  return offsets;
}

Offsets offset_range(Offset first, Offset end) {
  Offsets offsets(static_cast<std::size_t>(end - first));
  std::iota(offsets.begin(), offsets.end(), first);
  return offsets;
}

LogId log_id(const std::string& topic, PartitionIndex partition) {
  LogId id{.topic = topic, .partition = partition};
  topic.copy(id.topic_id.bytes.data(), id.topic_id.bytes.size());
  return id;
}

unsigned seed_count(unsigned usual) {
  const char* wanted = std::getenv("BATON_POWER_CUT_SEEDS");
  return wanted != nullptr ? static_cast<unsigned>(std::stoi(wanted)) : usual;
}

TestStore::TestStore() {
  log::set_level(log::Level::kError);
  options.background_threads = false;
  options.journal_bytes = std::uint64_t{64} << 10;
  options.clock = [this] { return now; };
  options.expiry_clock = options.clock;
}

LogStore& TestStore::store() {
  if (!store_) store_ = ok(LogStore::open(*disk, "/data", options));
  return *store_;
}

PartitionLog& TestStore::log(const LogId& id) {
  return *store().open_log(id, std::make_shared<LogConfig>(config));
}

Appended TestStore::append(const TestRecords& records) { return ok(log().append(batch_of(records), 0)); }

void TestStore::append_many(int count, std::size_t value_bytes) {
  const std::string batch =
      batch_of({{.key = "k", .value = std::string(value_bytes, 'v'), .timestamp = now}});
  PartitionLog& target = log();
  for (int i = 0; i < count; ++i) ok(target.append(batch, 0));
}

void TestStore::roll_and_clean() {
  store().sync();
  now += config.segment_age.count();
  store().clean();
}

void TestStore::close() {
  ok(store().close());
  store_.reset();
}

void TestStore::kill() { store_.reset(); }

void TestStore::cut_power(std::mt19937* random) {
  auto survivor = disk->after_power_cut(random);
  kill();
  disk = std::move(survivor);
}

std::string TestStore::folder(const LogId& id) {
  return fmt::format("/data/logs/{}/{}/{}", id.topic, id.topic_id.to_string(), id.partition);
}

std::string TestStore::segment_path(Offset base, const std::string& suffix) {
  return fmt::format("{}/{:020}{}", folder(), std::int64_t{base}, suffix);
}

Offsets TestStore::segment_files() const {
  Offsets bases;
  for (const std::string& name : ok(disk->list(folder()))) {
    if (name.ends_with(".log")) bases.push_back(std::stoll(name));
  }
  return bases;
}

void TestStore::flip_bit(const std::string& path, std::size_t position, int bit) const {
  std::string bytes = disk->contents(path);
  bytes.at(position) = static_cast<char>(bytes.at(position) ^ (1 << bit));
  disk->set_contents(path, bytes);
}

}  // namespace baton::storage::test
