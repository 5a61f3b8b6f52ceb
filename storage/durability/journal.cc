#include "storage/durability/journal.h"

#include <algorithm>

#include "proto/bytes.h"
#include "storage/files/data_folder.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

// Every frame begins with its generation.
constexpr std::size_t kGenerationBytes = 8;
// A new file is filled with zeros in steps of this size, just ahead of the frames.
constexpr std::uint64_t kGrowthBytes = std::uint64_t{1} << 20;

Status read_entries(ByteReader& in, std::uint64_t generation, Journal::Entries& entries) {
  while (in.remaining() > 0) {
    const LogId id = read_log_id(in);
    entries[id].push_back({.generation = generation,
                           .incarnation = in.uint32(),
                           .segment_base = in.int64(),
                           .end = {.position = static_cast<std::uint64_t>(in.int64()), .offset = in.int64()},
                           .bytes = std::string(in.bytes())});
  }
  if (!in.ok()) return fail(ErrorCode::kKafkaStorageError, "the journal holds a malformed entry");
  return {};
}

// Overwriting keeps the file's blocks, which later generations need for cheap syncs.
Status fill_with_zeros(FileSystem& files, const std::string& path) {
  // As small as the writes that grow a file, for the same reason.
  constexpr std::size_t kStepBytes = std::size_t{16} << 10;
  BATON_ASSIGN(const auto file, files.open(path));
  if (!file) return {};
  const std::string zeros(kStepBytes, '\0');
  for (std::uint64_t position = 0;; position += kStepBytes) {
    BATON_ASSIGN(const std::string step, read_at(*file, position, kStepBytes));
    if (step.empty()) return file->sync();
    const std::string_view blank = std::string_view(zeros).substr(0, step.size());
    if (step != blank) BATON_TRY(write_at(*file, position, blank));
  }
}

}  // namespace

void EncodedEntries::add(const LogId& id, std::uint32_t incarnation, Offset segment_base, Boundary end,
                         std::string_view bytes) {
  ByteWriter out(bytes_);
  write_log_id(out, id);
  out.uint32(incarnation);
  out.int64(segment_base);
  out.int64(static_cast<std::int64_t>(end.position));
  out.int64(end.offset);
  out.bytes(bytes);
  holds_records_ |= !bytes.empty();
}

Journal::Journal(FileSystem& files, std::string data_dir, std::uint64_t file_bytes, std::uint64_t retired)
    : files_(files),
      data_dir_(std::move(data_dir)),
      file_bytes_(file_bytes),
      retired_(retired),
      sealed_(retired),
      generation_(retired + 1) {}

Result<Journal::Entries> Journal::read() {
  const std::scoped_lock lock(mutex_);
  Entries entries;
  for (std::uint64_t file = 0; file < kFileCount; ++file) {
    BATON_ASSIGN(const auto bytes, read_file(files_, path(file)));
    if (!bytes) continue;
    for (const std::string_view payload : parse_frames(*bytes).payloads) {
      ByteReader in(payload);
      const auto generation = static_cast<std::uint64_t>(in.int64());
      if (generation <= retired_) break;
      if (!writer_) generation_ = std::max(generation_, generation + 1);
      BATON_TRY(read_entries(in, generation, entries));
    }
  }
  for (auto& [id, of_log] : entries) std::ranges::stable_sort(of_log, {}, &JournalEntry::generation);
  return entries;
}

Result<bool> Journal::write(std::span<const EncodedEntries> parts) {
  std::array<char, kGenerationBytes> generation{};
  std::vector<std::string_view> payload{{generation.data(), generation.size()}};
  std::size_t size = kGenerationBytes;
  for (const EncodedEntries& part : parts) {
    payload.emplace_back(part.bytes_);
    size += part.bytes_.size();
  }
  const bool holds_records = std::ranges::any_of(parts, &EncodedEntries::holds_records_);

  const std::scoped_lock lock(mutex_);
  if (writer_ && writer_->end() + size > file_bytes_) end_generation();
  if (size > file_bytes_ || generation_ > retired_ + kFileCount) return false;
  if (!writer_ && (being_erased_ == generation_ % kFileCount || !begin_generation())) return false;

  store_big_endian(generation.data(), generation_);
  const std::uint64_t room = file_bytes_ - std::min(file_bytes_, writer_->end() + size);
  if (!writer_->append(payload, holds_records ? std::min(kGrowthBytes, room) : 0)) {
    end_generation();
    return false;
  }
  if (!holds_records) return true;
  const Status synced = writer_->sync();
  if (!synced) end_generation();
  BATON_TRY(synced);
  return true;
}

std::uint64_t Journal::seal() {
  const std::scoped_lock lock(mutex_);
  if (writer_) end_generation();
  sealed_ = generation_ - 1;
  return sealed_;
}

void Journal::retire(std::uint64_t generation) {
  const std::scoped_lock lock(mutex_);
  retired_ = std::max(retired_, generation);
}

bool Journal::awaits_checkpoint() const {
  const std::scoped_lock lock(mutex_);
  return generation_ > retired_ + 1;
}

bool Journal::awaits_seal() const {
  const std::scoped_lock lock(mutex_);
  return generation_ > sealed_ + 1;
}

void Journal::request_erasure() {
  const std::scoped_lock lock(mutex_);
  is_erasure_due_.fill(true);
}

Status Journal::erase_retired_files() {
  for (std::uint64_t file = 0; file < kFileCount; ++file) {
    std::unique_lock lock(mutex_);
    if (!is_erasure_due_.at(file) || is_in_use(file)) continue;
    being_erased_ = file;
    lock.unlock();
    const Status erased = fill_with_zeros(files_, path(file));
    lock.lock();
    being_erased_.reset();
    BATON_TRY(erased);
    is_erasure_due_.at(file) = false;
  }
  return {};
}

bool Journal::awaits_erasure() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(is_erasure_due_, true) > 0;
}

bool Journal::is_in_use(std::uint64_t file) const {
  const std::uint64_t last_written = writer_ ? generation_ : generation_ - 1;
  return last_written >= retired_ + kFileCount ||
         (last_written > retired_ && last_written % kFileCount == file);
}

std::string Journal::path(std::uint64_t generation) const {
  return fmt::format("{}/journal-{}", data_dir_, generation % kFileCount);
}

Status Journal::begin_generation() {
  BATON_ASSIGN(auto file, files_.create(path(generation_)));
  BATON_TRY(files_.sync_folder(data_dir_));
  BATON_ASSIGN(writer_, FrameWriter::begin(std::move(file)));
  return {};
}

void Journal::end_generation() {
  writer_.reset();
  ++generation_;
}

}  // namespace baton::storage
