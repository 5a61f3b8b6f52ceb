#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "storage/files/file_system.h"
#include "storage/files/frame_file.h"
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

// The one file that holds every log's recovery point. Changes are appended, so a checkpoint costs only as
// much as the logs that changed, and the file is rewritten once most of it is stale. It keeps spare room, so
// that retention and deletion still work on a full disk. Not thread-safe.
class RecoveryFile {
 public:
  RecoveryFile(FileSystem& files, std::string data_dir);

  // Returns whatever is readable. `expected_bytes` is size_bytes() at a clean stop.
  Result<RecoveryRecords> open(std::optional<std::uint64_t> expected_bytes);
  // False if open() found the file missing or damaged. The next write() then replaces it.
  bool is_intact() const { return writer_.has_value(); }

  // These need an intact file.
  Result<RecoveryRecords> read() const;
  std::uint64_t size_bytes() const { return writer_->end(); }

  // Atomic and durable.
  Status write(const RecoveryRecords& change);

 private:
  Status replace(const RecoveryRecords& records);
  Status sync_name();
  void shrink();
  std::uint64_t headroom_bytes() const;

  FileSystem& files_;
  const std::string data_dir_;
  const std::string path_;
  std::optional<FrameWriter> writer_;
  bool name_is_synced_ = true;
  // The size of the contents when they were last read or rewritten.
  std::uint64_t live_bytes_ = 0;
};

}  // namespace baton::storage
