#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "storage/files/file_system.h"

// A sequence of checksummed frames, each of which survives a crash whole or not at all. The journal and the
// recovery points are such files.
//
// Frames are written over zeros or over an earlier sequence, which makes a sync cheap and needs no free
// space. All the frames of a sequence carry the same random salt, so nothing left behind can pass for one.
namespace baton::storage {

struct Frames {
  // Views of the bytes that were parsed.
  std::vector<std::string_view> payloads;
  std::uint64_t salt = 0;
  // Where the last valid frame ends.
  std::uint64_t end = 0;
  // A valid frame follows an invalid one.
  bool has_hole = false;
};

Frames parse_frames(std::string_view bytes);

// Not thread-safe.
class FrameWriter {
 public:
  // Begins a new sequence at the start of the file.
  static Result<FrameWriter> begin(std::shared_ptr<File> file);
  // Continues the sequence that was read from the file.
  static Result<FrameWriter> resume(std::shared_ptr<File> file, const Frames& frames);

  // Writes a frame, and tries to keep `headroom_bytes` of the file written in advance behind it.
  Status append(std::span<const std::string_view> payload_parts, std::uint64_t headroom_bytes);
  Status append(std::string_view payload, std::uint64_t headroom_bytes) {
    return append(std::span(&payload, 1), headroom_bytes);
  }
  // After a failure, the next frame takes the place of those that were not synced.
  Status sync();

  std::uint64_t end() const { return end_; }

 private:
  FrameWriter(std::shared_ptr<File> file, const Frames& frames, std::uint64_t file_size);

  void grow_to(std::uint64_t size);

  std::shared_ptr<File> file_;
  std::uint64_t salt_;
  std::uint64_t end_;
  std::uint64_t synced_end_;
  std::uint64_t file_size_;
};

}  // namespace baton::storage
