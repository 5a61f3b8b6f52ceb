#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/record_batch.h"
#include "storage/log_store.h"
#include "tests/support/catch.h"
#include "tests/support/storage/simulated_disk.h"

namespace baton::storage::test {

using baton::test::code_of;
using baton::test::contains;
using baton::test::ok;

inline constexpr TimestampMs kStartTime = 1'700'000'000'000;

inline const LogConfig kCompacted{.delete_old = false,
                                  .compact = true,
                                  .segment_age = std::chrono::seconds(1),
                                  .min_cleanable_dirty_ratio = 0,
                                  .delete_retention = std::chrono::hours(1)};

struct TestRecord {
  std::string key;
  // Nothing makes it a tombstone.
  std::optional<std::string> value = "v";
  TimestampMs timestamp = kStartTime;
  Offset offset = kNoOffset;

  friend bool operator==(const TestRecord&, const TestRecord&) = default;
};
std::ostream& operator<<(std::ostream& out, const TestRecord& record);

using TestRecords = std::vector<TestRecord>;
using Offsets = std::vector<Offset>;

std::string batch_of(const TestRecords& records, const ProducerStamp& producer = {},
                     Compression codec = Compression::kNone);
// Of each batch that append_many() stores by default.
inline const std::size_t kSmallBatchBytes = batch_of({{.key = "k", .value = std::string(10, 'v')}}).size();
// As a leader would have stored it.
std::string placed(std::string batch, Offset base, LeaderEpoch epoch = 0);
// Each whole batch from the start to the end.
std::vector<std::string> batches_in(PartitionLog& log);
TestRecords records_in(ReadResult read);
// From `from`, or else the start, to the end.
TestRecords read_all(PartitionLog& log, std::optional<Offset> from = std::nullopt);
Offsets offsets_of(const TestRecords& records);
// From `first` to just before `end`.
Offsets offset_range(Offset first, Offset end);

LogId log_id(const std::string& topic = "orders", PartitionIndex partition = 0);

// The seeds of a property test. BATON_POWER_CUT_SEEDS=1000 makes for a longer hunt.
unsigned seed_count(unsigned usual);

// A store on a simulated disk and clock, without threads. Change `options` and `config` before first use.
class TestStore {
 public:
  TestStore();
  TestStore(const TestStore&) = delete;
  TestStore& operator=(const TestStore&) = delete;

  // Starts the store if it is not running.
  LogStore& store();
  // Valid until the store stops.
  PartitionLog& log(const LogId& id = log_id());

  // To the default log, in epoch 0.
  Appended append(const TestRecords& records);
  // `count` batches of one record each.
  void append_many(int count, std::size_t value_bytes = 10);
  // Closes the active segments by their age, and cleans.
  void roll_and_clean();

  // Three ways to stop.
  void close();
  void kill();
  void cut_power(std::mt19937* random = nullptr);

  static std::string folder(const LogId& id = log_id());
  static std::string segment_path(Offset base, const std::string& suffix = ".log");
  // The base offsets of the default log's segment files.
  Offsets segment_files() const;
  void flip_bit(const std::string& path, std::size_t position, int bit = 2) const;

  std::unique_ptr<SimulatedDisk> disk = std::make_unique<SimulatedDisk>();
  StoreOptions options;
  LogConfig config;
  TimestampMs now = kStartTime;

 private:
  std::unique_ptr<LogStore> store_;
};

}  // namespace baton::storage::test
