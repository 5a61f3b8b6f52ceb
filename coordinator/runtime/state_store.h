#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/ids.h"
#include "base/result.h"

namespace baton::coordinator {

// The last batch of the log that a partition's stored records reflect.
struct Checkpoint {
  Offset base_offset = 0;
  std::uint32_t checksum = 0;

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

// The latest value of each key in each partition of an internal topic, in RocksDB. It holds nothing that
// the log does not, so the cure for any failure is reset(). Not thread-safe; every call may block.
class StateStore {
 public:
  // A key without a value is deleted.
  using Changes = std::unordered_map<std::string, std::optional<std::string>>;
  using Visitor = std::function<void(std::string_view key, std::string_view value)>;

  enum class Medium : std::uint8_t { kDisk, kMemory };

  // Touches nothing until open().
  explicit StateStore(const std::filesystem::path& folder);
  ~StateStore();

  // Replaces a database that cannot be read, and uses memory if the disk is full. Fails if the folder is
  // locked, unwritable or of a newer format. Does nothing once it has succeeded.
  Status open();

  // Nothing if the partition is empty.
  Result<std::optional<Checkpoint>> checkpoint(PartitionIndex partition);
  // Only at the end does it know that no record was missing.
  Status for_each(PartitionIndex partition, const Visitor& visit);

  // These two are atomic, but a power cut can undo them until sync().
  Status write(PartitionIndex partition, const Changes& changes, Checkpoint checkpoint);
  Status clear(PartitionIndex partition);
  Status sync();

  // Whether RocksDB has failed a call. If so, only reset() may be called.
  bool broken() const { return broken_; }
  // Starts again with nothing stored.
  Status reset(Medium medium);

 private:
  struct Database;
  struct Summary;

  Status connect(Medium medium);
  Status check_format();
  Result<std::optional<std::string>> get(std::string_view key);
  Result<Summary> summary(PartitionIndex partition);
  template <typename RocksStatus>
  Status check(const RocksStatus& status);

  std::string folder_;
  std::unique_ptr<Database> database_;
  bool is_open_ = false;
  bool broken_ = false;
  bool disk_full_ = false;
};

}  // namespace baton::coordinator
