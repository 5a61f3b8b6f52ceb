#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "storage/files/data_folder.h"
#include "storage/files/file_cache.h"
#include "storage/files/volume_syncer.h"
#include "storage/log_store.h"

namespace baton::storage {

class Log;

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
  // Keeps an old topic's removal from taking the folder that a new one of the same name is being made in.
  // Those who make folders share it.
  std::shared_mutex folder_mutex;

  // Once it is set, only the store's own last steps may lead to the three calls below.
  std::atomic<bool> closed = false;
  // These two only queue the log, so they may be called with its mutex held.
  std::function<void(std::shared_ptr<Log>, Millis delay)> request_sync;
  std::function<void(std::shared_ptr<Log>, Millis delay)> request_checkpoint;
  std::function<Status(std::shared_ptr<Log>)> checkpoint_now;
};

// Where one log lives.
struct LogHome {
  std::shared_ptr<StoreContext> store;
  LogId id;

  std::string folder() const { return partition_folder(store->data_dir, id); }
};

}  // namespace baton::storage
