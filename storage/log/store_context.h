#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <utility>

#include "storage/files/data_folder.h"
#include "storage/files/file_cache.h"
#include "storage/log/epoch_history.h"
#include "storage/log_store.h"

namespace baton::storage {

class SharedLog;

// The work that a log asks of its store.
class BackgroundJobs {
 public:
  virtual ~BackgroundJobs() = default;

  // These two only queue the log, so they may be called with its mutex held.
  virtual void request_sync(std::shared_ptr<SharedLog> log, Millis delay) = 0;
  virtual void request_checkpoint(std::shared_ptr<SharedLog> log, Millis delay) = 0;
  // Blocks. Hold the log's maintenance lock, but not its mutex.
  virtual Status checkpoint_now(std::shared_ptr<SharedLog> log) = 0;
};

// Syncs the whole volume, and counts the failures. A failure is reported to one caller but may concern any
// file, so a sync covers a write only if the count has not changed since before that write. Thread-safe.
class VolumeSyncer {
 public:
  explicit VolumeSyncer(std::unique_ptr<Volume> volume) : volume_(std::move(volume)) {}

  std::uint64_t failures() const { return failures_; }

  // Returns the count after a success, and nothing after a failure.
  std::optional<std::uint64_t> sync() {
    const std::scoped_lock lock(mutex_);
    if (volume_->sync()) return failures();
    ++failures_;
    return std::nullopt;
  }

 private:
  const std::unique_ptr<Volume> volume_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> failures_ = 0;
};

// What all the logs of a store share. It lives as long as any of them.
struct StoreContext {
  StoreContext(FileSystem& file_system, std::string folder, StoreOptions settings,
               std::unique_ptr<Volume> logs_volume)
      : files(file_system),
        data_dir(std::move(folder)),
        options(std::move(settings)),
        volume(std::move(logs_volume)) {}

  FileSystem& files;
  const std::string data_dir;
  const StoreOptions options;

  VolumeSyncer volume;
  FileCache open_files{options.max_open_files};
  std::atomic<std::uint64_t> unsynced_bytes = 0;
  std::atomic<std::uint64_t> segments_made = 0;
  // Held shared to create a partition's folder, and exclusively to remove the folder of a topic name. So
  // deleting a topic cannot remove the parent of a folder that a new topic of the same name is creating.
  std::shared_mutex folder_mutex;

  // Once this is set the store may be gone, so only the store's own shutdown may lead to a call of `jobs`.
  std::atomic<bool> closed = false;
  // Until it is set, the folder may hold only what older releases can read.
  std::atomic<bool> has_newest_format = false;
  BackgroundJobs* jobs = nullptr;
};

// Where one log lives.
struct LogHome {
  std::shared_ptr<StoreContext> store;
  LogId id;
  // It takes the log's mutex.
  std::function<EpochHistory()> epochs = [] { return EpochHistory(); };

  std::string folder() const { return partition_folder(store->data_dir, id); }
};

}  // namespace baton::storage
