#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "storage/files/file_system.h"
#include "storage/files/frame_file.h"

namespace baton::storage {

// A file of frames in which the first holds some state, and each later one a change to it. So a change costs
// only its own size. The file keeps spare room, so that small changes fit on a full disk. Not thread-safe.
class ChangeFile {
 public:
  using Apply = std::function<Status(std::string_view frame)>;

  ChangeFile(FileSystem& files, std::string folder, std::string_view name);

  // Passes every readable frame to `apply`. `expected_bytes` is size_bytes() at a clean stop.
  Status open(const Apply& apply, std::optional<std::uint64_t> expected_bytes = std::nullopt);

  // False if open() found the file missing or damaged, until it has been replaced.
  bool is_intact() const { return writer_.has_value(); }
  bool was_damaged() const { return was_damaged_; }
  const std::string& path() const { return path_; }

  // Starts the file afresh with `state`. Atomic and durable.
  Status replace(std::string_view state);

  // The rest need an intact file.

  Status read(const Apply& apply) const;
  std::uint64_t size_bytes() const { return writer_->end(); }

  // Atomic, and durable after sync().
  Status append(std::string_view change);
  Status sync() { return writer_->sync(); }

  // Tells it how much replace() would write, by which it sizes its spare room.
  void note_state_bytes(std::uint64_t bytes) { state_bytes_ = bytes; }
  bool is_mostly_stale() const;

 private:
  Result<FrameWriter> write_draft(const std::string& draft, std::string_view state);
  Status sync_name();
  std::uint64_t headroom_bytes() const;

  FileSystem& files_;
  const std::string folder_;
  const std::string path_;
  std::optional<FrameWriter> writer_;
  bool was_damaged_ = false;
  bool name_is_synced_ = true;
  std::uint64_t state_bytes_ = 0;
};

}  // namespace baton::storage
