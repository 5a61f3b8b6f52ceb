#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Every access to the data folder goes through these classes, so that tests can drop unsynced bytes,
// tear a write and fail a sync. They are thread-safe. Failures are kKafkaStorageError and name the path.
namespace baton::storage {

// An open file. It stays readable after it is renamed or removed.
class File {
 public:
  virtual ~File() = default;

  // Fills `out`, and returns less than its size only at the end of the file.
  virtual Result<std::size_t> read(std::uint64_t position, std::span<char> out) = 0;
  // Whether reading these bytes is likely not to wait for the disk. Never waits itself.
  virtual bool is_cached(std::uint64_t position, std::uint64_t size) = 0;
  virtual Result<std::uint64_t> size() = 0;

  // Writes `parts` one after another. A failure may leave some of the bytes behind.
  virtual Status write(std::uint64_t position, std::span<const std::string_view> parts) = 0;
  virtual Status truncate(std::uint64_t size) = 0;

  // Starts writing to the disk without waiting, so that the syncs of several files overlap.
  virtual void start_sync() = 0;
  // Makes the contents and size durable, but not the name. It is sure to report only those failures to write
  // that happened while this object was open. After a failure the unsynced bytes may be gone
  // for good, whatever a later call says, and reads show what is really on the disk.
  virtual Status sync() = 0;

  // Makes later reads of what has been synced come from the disk. A size of 0 reaches to the end.
  virtual void drop_cache(std::uint64_t position, std::uint64_t size) = 0;
  // Begins to read just these bytes into the cache, so that a read of them sets off no read-ahead.
  virtual void prefetch(std::uint64_t /*position*/, std::uint64_t /*size*/) {}

  // For sendfile; -1 if the file has none.
  virtual int descriptor() const = 0;
};

// The file system that holds a folder.
class Volume {
 public:
  virtual ~Volume() = default;

  // Syncs every file and folder on it. Fails, once, if any write there has failed since this object was
  // opened.
  virtual Status sync() = 0;
};

// Holds a lock until it is destroyed or the process ends.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Null if there is no such file.
  virtual Result<std::shared_ptr<File>> open(const std::string& path) = 0;
  // Opens the file, making an empty one if there is none.
  virtual Result<std::shared_ptr<File>> create(const std::string& path) = 0;
  // Replaces `to` atomically.
  virtual Status rename(const std::string& from, const std::string& to) = 0;
  // Removes a file, or a folder with all that is in it. A missing path is no failure.
  virtual Status remove(const std::string& path) = 0;

  // Makes missing parents too. An existing folder is no failure.
  virtual Status create_folder(const std::string& path) = 0;
  // Hints that the folders to come in this one have nothing to do with each other.
  virtual void spread_subfolders(const std::string& /*path*/) {}
  // Does nothing if the folder is missing or holds anything.
  virtual Status remove_folder_if_empty(const std::string& path) = 0;
  // The names in a folder, sorted; none if it is missing.
  virtual Result<std::vector<std::string>> list(const std::string& path) = 0;
  // Makes the names in a folder durable: those created, renamed and removed.
  virtual Status sync_folder(const std::string& path) = 0;
  virtual Result<std::unique_ptr<Volume>> open_volume(const std::string& folder) = 0;
  // Takes away what other users may do with a file or folder, if that is possible. Its group keeps its
  // rights.
  virtual void hide_from_others(const std::string& /*path*/) {}

  // Creates and locks a file. Null if somebody else holds the lock.
  virtual Result<std::unique_ptr<FileLock>> try_lock(const std::string& path) = 0;
};

// The operating system's files.
FileSystem& local_file_system();

}  // namespace baton::storage
