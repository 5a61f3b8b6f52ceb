#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files/file_system.h"
#include "storage/files/frame_file.h"
#include "storage/log_store.h"
#include "storage/segments/segment_summary.h"

namespace baton::storage {

// Says that a segment is durable up to `end`. If it holds bytes, they are those just before `end`, and the
// segment file may lack them. Without bytes it only lets recovery tell damage from a torn tail.
struct JournalEntry {
  std::uint64_t generation = 0;
  std::uint32_t incarnation = 0;
  Offset segment_base = 0;
  Boundary end;
  std::string bytes;
};

// Entries as the journal stores them.
class EncodedEntries {
 public:
  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
  void add(const LogId& id, std::uint32_t incarnation, Offset segment_base, Boundary end,
           std::string_view bytes);
  bool empty() const { return bytes_.empty(); }

 private:
  friend class Journal;
  std::string bytes_;
  bool holds_records_ = false;
};

// Lets one sync cover small writes to many segments. Thread-safe.
//
// Each generation of entries fills one of two files in turn. A checkpoint seals the current generation,
// syncs the segments and then retires it, which frees its file.
class Journal {
 public:
  using Entries = std::map<LogId, std::vector<JournalEntry>>;

  // `retired` is the last generation that needs no replay.
  Journal(FileSystem& files, std::string data_dir, std::uint64_t file_bytes, std::uint64_t retired);

  // The entries that are not retired, oldest first. After a crash, call it before the first write().
  Result<Entries> read();

  // Makes the entries' bytes durable, all together or not at all. Returns false, with nothing promised, if
  // the journal has no room or cannot be written. A failure means that the disk refused to sync.
  Result<bool> write(std::span<const EncodedEntries> parts);

  // Returns a generation that covers every entry so far and will get no more.
  std::uint64_t seal();
  void retire(std::uint64_t generation);
  // Whether a generation has ended and is not yet retired.
  bool awaits_checkpoint() const;
  // Whether one has ended by itself, full or failed, since the last seal().
  bool awaits_seal() const;

  // A retired generation stays in its file until later ones overwrite it, which may be never. So after a
  // deletion both files are to be erased, each once no generation needs it.
  void request_erasure();
  // Call it from one thread at a time. Meanwhile write() may find no room.
  Status erase_retired_files();
  bool awaits_erasure() const;

 private:
  static constexpr std::uint64_t kFileCount = 2;

  bool is_in_use(std::uint64_t file) const;
  std::string path(std::uint64_t generation) const;
  Status begin_generation();
  void end_generation();

  FileSystem& files_;
  const std::string data_dir_;
  const std::uint64_t file_bytes_;

  mutable std::mutex mutex_;
  std::uint64_t retired_;
  std::uint64_t sealed_;
  std::uint64_t generation_;
  // Empty until the generation's first write.
  std::optional<FrameWriter> writer_;
  std::array<bool, kFileCount> is_erasure_due_{};
  std::optional<std::uint64_t> being_erased_;
};

}  // namespace baton::storage
