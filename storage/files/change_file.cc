#include "storage/files/change_file.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "storage/files/file_io.h"

namespace baton::storage {

ChangeFile::ChangeFile(FileSystem& files, std::string folder, std::string_view name)
    : files_(files), folder_(std::move(folder)), path_(fmt::format("{}/{}", folder_, name)) {}

Status ChangeFile::open(const Apply& apply, std::optional<std::uint64_t> expected_bytes) {
  BATON_ASSIGN(auto file, files_.open(path_));
  if (!file) return {};
  // A run that was killed may have left its last frame in the page cache only.
  BATON_TRY(file->sync());
  BATON_ASSIGN(const std::uint64_t size, file->size());
  BATON_ASSIGN(const std::string bytes, read_at(*file, 0, size));
  const Frames frames = parse_frames(bytes);
  for (const std::string_view frame : frames.payloads) BATON_TRY(apply(frame));
  was_damaged_ =
      frames.payloads.empty() || frames.has_hole || frames.end != expected_bytes.value_or(frames.end);
  if (was_damaged_) return {};
  BATON_ASSIGN(writer_, FrameWriter::resume(std::move(file), frames));
  return {};
}

Status ChangeFile::read(const Apply& apply) const {
  BATON_ASSIGN(const auto bytes, read_file(files_, path_));
  const Frames frames = bytes ? parse_frames(std::string_view(*bytes).substr(0, size_bytes())) : Frames{};
  if (frames.has_hole || frames.end != size_bytes()) {
    return fail(ErrorCode::kKafkaStorageError, "{} is damaged; a restart will rebuild it", printable(path_));
  }
  for (const std::string_view frame : frames.payloads) BATON_TRY(apply(frame));
  return {};
}

Status ChangeFile::append(std::string_view change) {
  BATON_TRY(sync_name());
  return writer_->append(change, headroom_bytes());
}

Status ChangeFile::replace(std::string_view state) {
  const std::string draft = path_ + ".new";
  state_bytes_ = state.size();
  Result<FrameWriter> writer = write_draft(draft, state);
  if (!writer) std::ignore = files_.remove(draft);
  BATON_ASSIGN(writer_, std::move(writer));
  name_is_synced_ = false;
  return sync_name();
}

Result<FrameWriter> ChangeFile::write_draft(const std::string& draft, std::string_view state) {
  BATON_ASSIGN(auto file, create_empty(files_, draft));
  BATON_ASSIGN(FrameWriter writer, FrameWriter::begin(file));
  BATON_TRY(writer.append(state, headroom_bytes()));
  // A full disk is no reason to trade a file with spare room for one without.
  BATON_ASSIGN(const std::uint64_t size, file->size());
  if (size < writer.end() + headroom_bytes()) {
    return fail(ErrorCode::kKafkaStorageError, "cannot write {}: the disk is full", printable(draft));
  }
  BATON_TRY(writer.sync());
  BATON_TRY(files_.rename(draft, path_));
  return writer;
}

Status ChangeFile::sync_name() {
  if (!name_is_synced_) BATON_TRY(files_.sync_folder(folder_));
  name_is_synced_ = true;
  return {};
}

bool ChangeFile::is_mostly_stale() const {
  constexpr std::uint64_t kStaleFactor = 4;
  return size_bytes() > kStaleFactor * headroom_bytes();
}

std::uint64_t ChangeFile::headroom_bytes() const {
  constexpr std::uint64_t kLeastBytes = std::uint64_t{256} << 10;
  return std::max(kLeastBytes, 2 * state_bytes_);
}

}  // namespace baton::storage
