#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "storage/files/change_file.h"
#include "storage/files/file_system.h"
#include "storage/log_store.h"

namespace baton::storage {

// The contents of the recovery file, or a change to them.
struct RecoveryRecords {
  // Encoded recovery points.
  std::map<LogId, std::string> points;
  // Topics whose points are void, as are their journal entries up to this generation.
  std::map<StoredTopic, std::uint64_t> removed_topics;
  std::uint64_t retired_generation = 0;
};

// The one file that holds every log's recovery point. A checkpoint costs only as much as the logs that
// changed. Not thread-safe.
class RecoveryFile {
 public:
  RecoveryFile(FileSystem& files, std::string data_dir)
      : file_(files, std::move(data_dir), "recovery-points") {}

  // Returns whatever is readable. `expected_bytes` is size_bytes() at a clean stop.
  Result<RecoveryRecords> open(std::optional<std::uint64_t> expected_bytes);

  // False if open() found the file missing or damaged. The next write() then replaces it.
  bool is_intact() const { return file_.is_intact(); }

  // These need an intact file.
  Result<RecoveryRecords> read() const;
  std::uint64_t size_bytes() const { return file_.size_bytes(); }

  // Atomic and durable.
  Status write(const RecoveryRecords& change);

 private:
  ChangeFile file_;
};

}  // namespace baton::storage
