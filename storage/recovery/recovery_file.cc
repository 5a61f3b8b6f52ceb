#include "storage/recovery/recovery_file.h"

#include <algorithm>

#include "base/server/log.h"
#include "base/text.h"
#include "storage/files/data_folder.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

constexpr std::uint64_t kMinHeadroomBytes = std::uint64_t{256} << 10;
// The file is rewritten when it is this many times its headroom, which is at least its live contents.
constexpr std::uint64_t kStaleFactor = 4;

std::string encode(const RecoveryRecords& records) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int64(static_cast<std::int64_t>(records.retired_generation));
  out.array_length(records.removed_topics.size());
  for (const auto& [topic, generation] : records.removed_topics) {
    write_log_id(out, log_of(topic, 0));
    out.int64(static_cast<std::int64_t>(generation));
  }
  out.array_length(records.points.size());
  for (const auto& [id, point] : records.points) {
    write_log_id(out, id);
    out.bytes(point);
  }
  return bytes;
}

Status apply_change(std::string_view change, RecoveryRecords& records) {
  ByteReader in(change);
  records.retired_generation = std::max(records.retired_generation, static_cast<std::uint64_t>(in.int64()));
  for (std::size_t left = in.array_length(); left > 0; --left) {
    const StoredTopic topic = topic_of(read_log_id(in));
    records.removed_topics[topic] = static_cast<std::uint64_t>(in.int64());
    const auto [first, last] = logs_of_topic(records.points, topic);
    records.points.erase(first, last);
  }
  for (std::size_t left = in.array_length(); left > 0; --left) {
    LogId id = read_log_id(in);
    records.points.insert_or_assign(std::move(id), in.bytes());
  }
  if (!in.done()) return fail(ErrorCode::kKafkaStorageError, "the recovery points hold a malformed record");
  return {};
}

Result<RecoveryRecords> merge(const Frames& frames) {
  RecoveryRecords records;
  for (const std::string_view change : frames.payloads) BATON_TRY(apply_change(change, records));
  std::erase_if(records.removed_topics,
                [&](const auto& removal) { return removal.second <= records.retired_generation; });
  return records;
}

}  // namespace

RecoveryFile::RecoveryFile(FileSystem& files, std::string data_dir)
    : files_(files), data_dir_(std::move(data_dir)), path_(data_dir_ + "/recovery-points") {}

Result<RecoveryRecords> RecoveryFile::open(std::optional<std::uint64_t> expected_bytes) {
  BATON_ASSIGN(auto file, files_.open(path_));
  if (!file) return RecoveryRecords{};
  // A run that was killed may have left its last frame in the page cache only.
  BATON_TRY(file->sync());
  BATON_ASSIGN(const std::uint64_t size, file->size());
  BATON_ASSIGN(const std::string bytes, read_at(*file, 0, size));
  const Frames frames = parse_frames(bytes);
  BATON_ASSIGN(RecoveryRecords records, merge(frames));
  if (frames.payloads.empty() || frames.has_hole || frames.end != expected_bytes.value_or(frames.end)) {
    log::error("{} is damaged; rebuilding it from the segments", path_);
    return records;
  }
  live_bytes_ = encode(records).size();
  BATON_ASSIGN(writer_, FrameWriter::resume(std::move(file), frames));
  return records;
}

Result<RecoveryRecords> RecoveryFile::read() const {
  BATON_ASSIGN(const auto bytes, read_file(files_, path_));
  const Frames frames = bytes ? parse_frames(std::string_view(*bytes).substr(0, size_bytes())) : Frames{};
  if (frames.has_hole || frames.end != size_bytes()) {
    return fail(ErrorCode::kKafkaStorageError, "{} is damaged; a restart will rebuild it", printable(path_));
  }
  return merge(frames);
}

Status RecoveryFile::write(const RecoveryRecords& change) {
  if (!is_intact()) return replace(change);
  BATON_TRY(sync_name());
  BATON_TRY(writer_->append(encode(change), headroom_bytes()));
  BATON_TRY(writer_->sync());
  if (size_bytes() > kStaleFactor * headroom_bytes()) shrink();
  return {};
}

Status RecoveryFile::replace(const RecoveryRecords& records) {
  const std::string draft = path_ + ".new";
  const std::string payload = encode(records);
  live_bytes_ = payload.size();
  BATON_ASSIGN(auto file, create_empty(files_, draft));
  BATON_ASSIGN(FrameWriter writer, FrameWriter::begin(file));
  BATON_TRY(writer.append(payload, headroom_bytes()));
  // A full disk is no reason to trade a file with spare room for one without.
  BATON_ASSIGN(const std::uint64_t size, file->size());
  if (size < writer.end() + headroom_bytes()) {
    return fail(ErrorCode::kKafkaStorageError, "cannot write {}: the disk is full", printable(draft));
  }
  BATON_TRY(writer.sync());
  BATON_TRY(files_.rename(draft, path_));
  writer_ = std::move(writer);
  name_is_synced_ = false;
  return sync_name();
}

Status RecoveryFile::sync_name() {
  if (!name_is_synced_) BATON_TRY(files_.sync_folder(data_dir_));
  name_is_synced_ = true;
  return {};
}

void RecoveryFile::shrink() {
  const auto records = read();
  const Status replaced = records ? replace(*records) : std::unexpected(records.error());
  if (replaced) return;
  log::warn("the recovery points stay larger than they need be: {}", replaced.error().message);
  std::ignore = files_.remove(path_ + ".new");
}

std::uint64_t RecoveryFile::headroom_bytes() const { return std::max(kMinHeadroomBytes, 2 * live_bytes_); }

}  // namespace baton::storage
