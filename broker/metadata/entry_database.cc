// Keeps the embedded store's entries in RocksDB.

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <functional>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/embedded_store.h"
#include "proto/bytes.h"

namespace baton::broker {
namespace {

constexpr std::string_view kRevisionKey;

std::string with_revision(Revision revision, std::string_view value) {
  std::string stored;
  ByteWriter writer(stored);
  writer.int64(revision);
  writer.raw(value);
  return stored;
}

// Each value follows its 8-byte revision; the empty key holds the store's own revision. Not thread-safe.
class EntryDatabase {
 public:
  EntryDatabase(std::filesystem::path folder, DiskReserve& reserve)
      : folder_(std::move(folder)), reserve_(reserve) {}

  Status open();
  Result<Entries> read_all();
  // Atomic, and durable on return. Of two entries with one key, the later wins.
  Status write(const Entries& changes);

 private:
  Status checked(const rocksdb::Status& status) const {
    if (status.ok()) return {};
    return fail(ErrorCode::kKafkaStorageError, "the metadata in {} is unusable: {}", folder_.string(),
                status.ToString());
  }

  std::filesystem::path folder_;
  DiskReserve& reserve_;
  std::unique_ptr<rocksdb::DB> database_;
};

Status EntryDatabase::open() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.write_buffer_size = std::size_t{4} << 20;
  options.allow_fallocate = false;
  options.max_open_files = 32;
  // RocksDB's own log is off: on a full disk, a failed write to it aborts the process.
  options.info_log = std::make_shared<rocksdb::Logger>(rocksdb::NUM_INFO_LOG_LEVELS);
  options.max_bgerror_resume_count = 0;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // The default would silently drop everything after a damaged write.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  database_.reset();
  rocksdb::DB* opened = nullptr;
  BATON_TRY(checked(rocksdb::DB::Open(options, folder_.string(), &opened)));
  database_.reset(opened);
  return {};
}

Result<Entries> EntryDatabase::read_all() {
  Entries all;
  const std::unique_ptr<rocksdb::Iterator> it(database_->NewIterator({}));
  for (it->SeekToFirst(); it->Valid(); it->Next()) {
    ByteReader reader(it->value().ToStringView());
    const Revision revision = reader.int64();
    if (it->key().ToStringView() == kRevisionKey) {
      all.revision = revision;
    } else {
      all.entries.push_back({it->key().ToString(), std::string(reader.rest()), revision});
    }
  }
  BATON_TRY(checked(it->status()));
  return all;
}

Status EntryDatabase::write(const Entries& changes) {
  rocksdb::WriteBatch batch;
  batch.Put(kRevisionKey, with_revision(changes.revision, ""));
  for (const Entry& entry : changes.entries) {
    if (entry.value) {
      batch.Put(entry.key, with_revision(entry.revision, *entry.value));
    } else {
      batch.Delete(entry.key);
    }
  }
  rocksdb::WriteOptions synced;
  synced.sync = true;
  if (database_ && database_->Write(synced, &batch).ok()) return {};

  // After a failure RocksDB refuses writes until it has checked its files again.
  const DiskReserve::ScopedRelease room(reserve_);
  BATON_TRY(open());
  return checked(database_->Write(synced, &batch));
}

}  // namespace

Result<std::unique_ptr<MetadataStore>> open_embedded_store(const std::filesystem::path& folder,
                                                           DiskReserve& reserve, Scheduler& threads,
                                                           const Entries& copy) {
  EntryDatabase database(folder, reserve);
  BATON_TRY(database.open());
  BATON_ASSIGN(Entries stored, database.read_all());
  if (stored.revision < copy.revision) {
    log::warn("the metadata in {} went back from revision {} to {}; restoring it from the data folder's copy",
              folder.string(), copy.revision, stored.revision);
    Entries changes{.revision = copy.revision};
    for (const Entry& entry : stored.entries) changes.entries.push_back({.key = entry.key});
    changes.entries.insert(changes.entries.end(), copy.entries.begin(), copy.entries.end());
    BATON_TRY(database.write(changes));
    stored = copy;
  }
  return make_embedded_store(std::move(stored), std::bind_front(&EntryDatabase::write, std::move(database)),
                             threads);
}

}  // namespace baton::broker
