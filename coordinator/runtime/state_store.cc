#include "coordinator/runtime/state_store.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/write_batch.h>

#include "base/server/log.h"
#include "base/text.h"
#include "proto/bytes.h"
#include "proto/crc32c.h"

namespace baton::coordinator {
namespace {

constexpr std::string_view kFormatKey = "format";
constexpr std::int64_t kFormatVersion = 1;

// A partition's keys are its number, a section, and for records the record's key.
enum class Section : std::int8_t { kSummary, kRecords, kEnd };

std::string prefix(PartitionIndex partition, Section section) {
  std::string key = "p";
  ByteWriter out(key);
  out.int32(partition);
  out.int8(static_cast<std::int8_t>(section));
  return key;
}

std::uint64_t digest_of(std::string_view key, std::string_view value) {
  return (std::uint64_t{crc32c(key)} | 1U) * (std::uint64_t{crc32c(value)} + 1);
}

// The data is small and is read only to load a partition, so these trade speed for memory and threads.
rocksdb::Options small_options() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.write_buffer_size = std::size_t{4} << 20U;
  options.allow_fallocate = false;
  options.max_file_opening_threads = 1;
  // RocksDB's own log is off: on a full disk, a failed write to it aborts the process.
  options.info_log = std::make_shared<rocksdb::Logger>(rocksdb::NUM_INFO_LOG_LEVELS);
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

}  // namespace

struct StateStore::Database {
  std::unique_ptr<rocksdb::Env> memory;  // Null on disk. Outlives `db`.
  std::unique_ptr<rocksdb::DB> db;
};

struct StateStore::Summary {
  std::optional<Checkpoint> checkpoint;
  // The sum of the records' digests. When its manifest is cut short, RocksDB silently forgets whole files,
  // and a recent checkpoint can outlive the records that it vouches for.
  std::uint64_t digest = 0;
};

StateStore::StateStore(const std::filesystem::path& folder) : folder_(folder.string()) {}

StateStore::~StateStore() = default;

template <typename RocksStatus>
Status StateStore::check(const RocksStatus& status) {
  if (status.ok()) return {};
  broken_ = true;
  disk_full_ = status.IsNoSpace();
  return fail(ErrorCode::kKafkaStorageError, "the state store in {} failed: {}", printable(folder_),
              printable(status.ToString()));
}

Status StateStore::open() {
  if (is_open_) return {};
  std::error_code reported_by_rocksdb;
  std::filesystem::create_directories(folder_, reported_by_rocksdb);
  database_.reset();
  if (const Status first_try = connect(Medium::kDisk); !first_try) {
    if (!broken_) return first_try;
    if (const Status replaced = reset(Medium::kDisk); !replaced) {
      if (!disk_full_) return replaced;
      BATON_TRY(reset(Medium::kMemory));
    }
    log::warn("{}; rebuilding it from the log", first_try.error().message);
  }
  is_open_ = true;
  return {};
}

Status StateStore::reset(Medium medium) {
  database_.reset();
  // This takes the folder's lock first, so it leaves a database that is in use alone.
  if (medium == Medium::kDisk) BATON_TRY(check(rocksdb::DestroyDB(folder_, small_options())));
  return connect(medium);
}

Status StateStore::connect(Medium medium) {
  broken_ = false;
  database_ = std::make_unique<Database>();
  rocksdb::Options options = small_options();
  if (medium == Medium::kMemory) {
    log::warn("the state store is kept in memory until the next start, because {} is unusable", folder_);
    database_->memory.reset(rocksdb::NewMemEnv(rocksdb::Env::Default()));
    options.env = database_->memory.get();
  }
  rocksdb::DB* db = nullptr;
  BATON_TRY(check(rocksdb::DB::Open(options, folder_, &db)));
  database_->db.reset(db);
  return check_format();
}

Status StateStore::check_format() {
  BATON_ASSIGN(const std::optional<std::string> format, get(kFormatKey));
  if (!format) return check(database_->db->Put({}, kFormatKey, std::to_string(kFormatVersion)));
  if (parse_integer(*format) == kFormatVersion) return {};
  return fail(ErrorCode::kUnsupportedVersion,
              "the state store in {} has format {}, and this version reads {}; delete it to have it rebuilt",
              printable(folder_), quote(*format), kFormatVersion);
}

Result<std::optional<std::string>> StateStore::get(std::string_view key) {
  std::string value;
  const rocksdb::Status status = database_->db->Get({}, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  BATON_TRY(check(status));
  return value;
}

Result<StateStore::Summary> StateStore::summary(PartitionIndex partition) {
  BATON_ASSIGN(const std::optional<std::string> value, get(prefix(partition, Section::kSummary)));
  if (!value) return Summary{};
  ByteReader in(*value);
  const Summary stored{Checkpoint{in.int64(), in.uint32()}, static_cast<std::uint64_t>(in.int64())};
  if (!in.done()) BATON_TRY(check(rocksdb::Status::Corruption("a checkpoint is malformed")));
  return stored;
}

Result<std::optional<Checkpoint>> StateStore::checkpoint(PartitionIndex partition) {
  BATON_ASSIGN(const Summary stored, summary(partition));
  return stored.checkpoint;
}

Status StateStore::for_each(PartitionIndex partition, const Visitor& visit) {
  BATON_ASSIGN(const Summary stored, summary(partition));
  const std::string begin = prefix(partition, Section::kRecords);
  const std::string end = prefix(partition, Section::kEnd);
  const rocksdb::Slice upper_bound(end);
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.iterate_upper_bound = &upper_bound;

  std::uint64_t digest = 0;
  const std::unique_ptr<rocksdb::Iterator> entry(database_->db->NewIterator(options));
  for (entry->Seek(begin); entry->Valid(); entry->Next()) {
    const std::string_view key = entry->key().ToStringView().substr(begin.size());
    const std::string_view value = entry->value().ToStringView();
    digest += digest_of(key, value);
    visit(key, value);
  }
  BATON_TRY(check(entry->status()));
  if (digest == stored.digest) return {};
  return check(rocksdb::Status::Corruption("the records do not match their checkpoint"));
}

Status StateStore::write(PartitionIndex partition, const Changes& changes, Checkpoint checkpoint) {
  BATON_ASSIGN(const Summary before, summary(partition));
  std::uint64_t digest = before.digest;
  rocksdb::WriteBatch batch;
  const std::string records = prefix(partition, Section::kRecords);
  for (const auto& [key, value] : changes) {
    const std::string full_key = records + key;
    BATON_ASSIGN(const std::optional<std::string> replaced, get(full_key));
    if (replaced) digest -= digest_of(key, *replaced);
    if (value) digest += digest_of(key, *value);
    BATON_TRY(check(value ? batch.Put(full_key, *value) : batch.Delete(full_key)));
  }

  std::string after;
  ByteWriter out(after);
  out.int64(checkpoint.base_offset);
  out.uint32(checkpoint.checksum);
  out.int64(static_cast<std::int64_t>(digest));
  BATON_TRY(check(batch.Put(prefix(partition, Section::kSummary), after)));
  return check(database_->db->Write({}, &batch));
}

Status StateStore::clear(PartitionIndex partition) {
  rocksdb::DB& db = *database_->db;
  return check(db.DeleteRange({}, db.DefaultColumnFamily(), prefix(partition, Section::kSummary),
                              prefix(partition, Section::kEnd)));
}

Status StateStore::sync() { return database_->memory ? Status() : check(database_->db->SyncWAL()); }

}  // namespace baton::coordinator
