#pragma once

#include <filesystem>
#include <memory>

#include "broker/metadata/store.h"
#include "broker/support/disk_reserve.h"

namespace rocksdb {
class DB;
}

namespace baton::broker {

// The embedded store's entries on disk. Each value follows its 8-byte revision; the empty key holds the
// store's own revision. Not thread-safe.
class EntryDatabase {
 public:
  static Result<std::unique_ptr<EntryDatabase>> open(const std::filesystem::path& folder,
                                                     DiskReserve& reserve);
  ~EntryDatabase();

  Result<Entries> read_all();

  // Atomic, and durable on return. Of two entries with one key, the later wins.
  Status write(const Entries& changes);

 private:
  EntryDatabase(std::filesystem::path folder, DiskReserve& reserve);

  Status reopen();

  std::filesystem::path folder_;
  DiskReserve& reserve_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace baton::broker
