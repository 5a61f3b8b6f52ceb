#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include "storage/files/file_system.h"

namespace baton::storage::test {

// A file system in memory that knows which bytes and names have been synced. For one thread only.
class SimulatedDisk final : public FileSystem {
 public:
  SimulatedDisk();

  Result<std::shared_ptr<File>> open(const std::string& path) override;
  Result<std::shared_ptr<File>> create(const std::string& path) override;
  Status rename(const std::string& from, const std::string& to) override;
  Status remove(const std::string& path) override;
  Status create_folder(const std::string& path) override;
  Status remove_folder_if_empty(const std::string& path) override;
  Result<std::vector<std::string>> list(const std::string& path) override;
  Status sync_folder(const std::string& path) override;
  Result<std::unique_ptr<Volume>> open_volume(const std::string& folder) override;
  Result<std::unique_ptr<FileLock>> try_lock(const std::string& path) override;

  // What a power cut could leave now. With `random`, any of the unsynced sectors and changes to folders may
  // survive, in any order; without, none does.
  std::unique_ptr<SimulatedDisk> after_power_cut(std::mt19937* random = nullptr) const;

  // For changing a file behind the store's back. What is put there counts as synced.
  std::string contents(const std::string& path);
  void set_contents(const std::string& path, const std::string& bytes);
  std::uint64_t used_bytes() const;
  // The kernel fails to write the file's unsynced bytes in the background, and another process is told first.
  // Only what is open now hears of it. Reads show the lost bytes until the file's cache is dropped.
  void fail_writeback(const std::string& path);

  // Called before each call that changes or syncs anything.
  std::function<void()> before_change;
  // Called before the next read only.
  std::function<void()> before_next_read;
  // The next sync of a file whose path contains this fails, and loses the file's unsynced bytes.
  std::optional<std::string> fail_next_sync_of;
  // That sync writes them all the same.
  bool failed_sync_keeps_bytes = false;
  // Writes stop, halfway if need be, where used_bytes() would pass this.
  std::optional<std::uint64_t> capacity_bytes;
  // As on btrfs: once the disk is full, nothing can be overwritten either.
  bool copies_on_write = false;
  bool pages_are_cached = true;

  std::uint64_t calls = 0;
  std::uint64_t syncs = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::int64_t open_files = 0;

  struct Node;

 private:
  class OpenFile;
  class OpenVolume;

  std::shared_ptr<Node> find(const std::string& path) const;
  void begin_change();

  std::shared_ptr<Node> root_;
  std::uint64_t writeback_failures_ = 0;
};

}  // namespace baton::storage::test
