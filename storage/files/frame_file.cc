#include "storage/files/frame_file.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/ids.h"
#include "proto/bytes.h"
#include "proto/crc32c.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

// The salt, the payload's size, and a checksum of those two and the payload.
constexpr std::size_t kSaltBytes = 8;
constexpr std::size_t kChecksumPosition = 16;
constexpr std::size_t kHeaderBytes = 20;

std::optional<std::string_view> parse_frame(std::string_view bytes) {
  ByteReader in(bytes);
  in.raw(kSaltBytes);
  const auto size = static_cast<std::size_t>(in.int64());
  const std::uint32_t checksum = in.uint32();
  const std::string_view payload = in.raw(size);
  if (!in.ok() || size == 0) return std::nullopt;
  if (checksum != crc32c(payload, crc32c(bytes.substr(0, kChecksumPosition)))) return std::nullopt;
  return payload;
}

}  // namespace

Frames parse_frames(std::string_view bytes) {
  Frames frames;
  if (bytes.size() < kHeaderBytes) return frames;
  const std::string_view salt = bytes.substr(0, kSaltBytes);
  frames.salt = load_big_endian<std::uint64_t>(bytes.data());
  if (frames.salt == 0) return frames;

  std::size_t position = 0;
  while (position != std::string_view::npos) {
    const auto payload = parse_frame(bytes.substr(position));
    if (payload) {
      frames.has_hole |= position != frames.end;
      frames.payloads.push_back(*payload);
      frames.end = position + kHeaderBytes + payload->size();
    }
    position = bytes.find(salt, payload ? frames.end : position + 1);
  }
  return frames;
}

FrameWriter::FrameWriter(std::shared_ptr<File> file, const Frames& frames, std::uint64_t file_size)
    : file_(std::move(file)),
      salt_(frames.salt),
      end_(frames.end),
      synced_end_(frames.end),
      file_size_(file_size) {}

Result<FrameWriter> FrameWriter::begin(std::shared_ptr<File> file) {
  // A first byte that is not zero lets a search for the salt hurry through the zeros.
  constexpr std::uint64_t kTopBit = std::uint64_t{1} << 63;
  const auto salt = load_big_endian<std::uint64_t>(Uuid::random().bytes.data()) | kTopBit;
  return resume(std::move(file), {.salt = salt});
}

Result<FrameWriter> FrameWriter::resume(std::shared_ptr<File> file, const Frames& frames) {
  BATON_ASSIGN(const std::uint64_t size, file->size());
  return FrameWriter(std::move(file), frames, size);
}

Status FrameWriter::append(std::span<const std::string_view> payload_parts, std::uint64_t headroom_bytes) {
  std::size_t payload_bytes = 0;
  for (const std::string_view part : payload_parts) payload_bytes += part.size();
  std::string header;
  ByteWriter out(header);
  out.int64(static_cast<std::int64_t>(salt_));
  out.int64(static_cast<std::int64_t>(payload_bytes));
  std::uint32_t checksum = crc32c(header);
  for (const std::string_view part : payload_parts) checksum = crc32c(part, checksum);
  out.uint32(checksum);

  std::vector<std::string_view> parts{header};
  parts.insert(parts.end(), payload_parts.begin(), payload_parts.end());
  BATON_TRY(file_->write(end_, parts));

  end_ += kHeaderBytes + payload_bytes;
  file_size_ = std::max(file_size_, end_);
  if (file_size_ - end_ < headroom_bytes / 2) grow_to(end_ + headroom_bytes);
  return {};
}

Status FrameWriter::sync() {
  Status synced = file_->sync();
  if (synced) synced_end_ = end_;
  end_ = synced_end_;
  return synced;
}

void FrameWriter::grow_to(std::uint64_t size) {
  // The page cache sizes its units after the writes that fill it. Small ones keep later syncs small.
  constexpr std::uint64_t kStepBytes = std::uint64_t{16} << 10;
  const std::string zeros(kStepBytes, '\0');
  while (file_size_ < size) {
    const std::string_view step = std::string_view(zeros).substr(0, size - file_size_);
    if (!write_at(*file_, file_size_, step)) return;
    file_size_ += step.size();
  }
}

}  // namespace baton::storage
