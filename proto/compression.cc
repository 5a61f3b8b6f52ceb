#include "proto/compression.h"

#define XXH_INLINE_ALL
#define ZLIB_CONST
#include <lz4frame.h>
#include <lz4hc.h>
#include <snappy.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "base/buffer.h"
#include "proto/bytes.h"

namespace baton {
namespace {

using namespace std::string_view_literals;

// Indexed by Compression.
constexpr std::array kNames{"none"sv, "gzip"sv, "snappy"sv, "lz4"sv, "zstd"sv};

void drop_last(std::string& text, std::size_t unused_bytes) { text.resize(text.size() - unused_bytes); }

std::unexpected<Failure> damaged(Compression codec, std::string_view cause) {
  return fail(ErrorCode::kCorruptMessage, "cannot inflate {} data: {}", compression_name(codec), cause);
}

std::unexpected<Failure> too_large(Compression codec, std::size_t limit_bytes) {
  return fail(ErrorCode::kMessageTooLarge, "{} data inflates past the limit of {} bytes",
              compression_name(codec), limit_bytes);
}

// How much room to offer a decoder next. One byte past the limit tells "too large" from "just fits".
std::size_t next_room(std::size_t filled_bytes, std::size_t input_bytes, std::size_t limit_bytes) {
  constexpr std::size_t kLeastRoom = 1024;
  constexpr std::size_t kUsualRatio = 4;
  return std::min(std::max({filled_bytes * 2, input_bytes * kUsualRatio, kLeastRoom}), limit_bytes + 1);
}

// What one call of a streaming decoder did.
struct Progress {
  std::size_t read_bytes = 0;
  std::size_t written_bytes = 0;
  bool finished = false;
};

// Calls `step(input, room)`, which returns a Result<Progress>, until the stream ends.
template <typename Step>
Result<std::string> inflate_stream(Compression codec, std::string_view input, std::size_t limit_bytes,
                                   Step step) {
  std::string output;
  std::size_t filled = 0;
  for (bool finished = false; !finished;) {
    if (filled == output.size()) extend(output, next_room(filled, input.size(), limit_bytes) - filled);
    BATON_ASSIGN(const Progress progress, step(input, std::span(output).subspan(filled)));
    input.remove_prefix(progress.read_bytes);
    filled += progress.written_bytes;
    finished = progress.finished;
    if (filled > limit_bytes) return too_large(codec, limit_bytes);
    if (!finished && progress.read_bytes + progress.written_bytes == 0)
      return damaged(codec, "it is cut short");
  }
  // Clients disagree on whether to read a second stream, so consumers would see different records.
  if (!input.empty()) return damaged(codec, "bytes follow its end");
  output.resize(filled);
  return output;
}

// A zlib stream in gzip framing, for one direction.
class GzipStream {
 public:
  enum class Direction : std::uint8_t { kDeflate, kInflate };

  explicit GzipStream(Direction direction) : deflates_(direction == Direction::kDeflate) {
    constexpr int kGzipWindowBits = MAX_WBITS + 16;
    constexpr int kDefaultMemoryLevel = 8;
    const int status = deflates_ ? deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits,
                                                kDefaultMemoryLevel, Z_DEFAULT_STRATEGY)
                                 : inflateInit2(&stream_, kGzipWindowBits);
    BATON_CHECK(status == Z_OK);
  }
  ~GzipStream() { (deflates_ ? deflateEnd : inflateEnd)(&stream_); }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;

  void reset() { (deflates_ ? deflateReset : inflateReset)(&stream_); }
  // Only just after reset().
  void set_level(int level) { BATON_CHECK(deflateParams(&stream_, level, Z_DEFAULT_STRATEGY) == Z_OK); }
  std::size_t deflated_bound(std::size_t input_bytes) { return deflateBound(&stream_, input_bytes); }

  Result<Progress> step(std::string_view input, std::span<char> room) {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    const int status = (deflates_ ? deflate : inflate)(&stream_, Z_FINISH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return damaged(Compression::kGzip, stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    return Progress{input.size() - stream_.avail_in, room.size() - stream_.avail_out, status == Z_STREAM_END};
  }

 private:
  bool deflates_;
  z_stream stream_{};
};

void compress_gzip(std::string_view input, int level, std::string& output) {
  thread_local GzipStream stream(GzipStream::Direction::kDeflate);
  stream.reset();
  stream.set_level(level);
  const std::span<char> room = extend(output, stream.deflated_bound(input.size()));
  const Result<Progress> progress = stream.step(input, room);
  BATON_CHECK(progress && progress->finished);
  drop_last(output, room.size() - progress->written_bytes);
}

Result<std::string> decompress_gzip(std::string_view input, std::size_t limit_bytes, GzipMembers members) {
  thread_local GzipStream stream(GzipStream::Direction::kInflate);
  stream.reset();
  const auto step = [members](std::string_view rest, std::span<char> room) {
    Result<Progress> progress = stream.step(rest, room);
    if (members == GzipMembers::kAny && progress && progress->finished &&
        progress->read_bytes < rest.size()) {
      progress->finished = false;
      stream.reset();
    }
    return progress;
  };
  return inflate_stream(Compression::kGzip, input, limit_bytes, step);
}

// Java's Snappy library, xerial, frames blocks: this magic, two versions, then each block behind its length.
constexpr std::string_view kXerialMagic = "\x82SNAPPY\0"sv;
constexpr std::string_view kXerialVersions = "\0\0\0\1\0\0\0\1"sv;
constexpr std::size_t kXerialBlockBytes = std::size_t{32} * 1024;

void compress_snappy(std::string_view input, std::string& output) {
  output.append(kXerialMagic).append(kXerialVersions);
  for (std::size_t start = 0; start < input.size(); start += kXerialBlockBytes) {
    const std::string_view block = input.substr(start, kXerialBlockBytes);
    constexpr std::size_t kLengthBytes = sizeof(std::int32_t);
    const std::span<char> room = extend(output, kLengthBytes + snappy::MaxCompressedLength(block.size()));
    std::size_t written = 0;
    snappy::RawCompress(block.data(), block.size(), &room[kLengthBytes], &written);
    store_big_endian(room.data(), static_cast<std::int32_t>(written));
    drop_last(output, room.size() - kLengthBytes - written);
  }
}

Status append_snappy_block(std::string_view block, std::size_t limit_bytes, std::string& output) {
  // Snappy's densest element copies 64 bytes for three.
  constexpr std::size_t kHighestRatio = 22;
  std::size_t claimed = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &claimed) ||
      claimed > block.size() * kHighestRatio) {
    return damaged(Compression::kSnappy, "a block states an impossible size");
  }
  if (claimed > limit_bytes - output.size()) return too_large(Compression::kSnappy, limit_bytes);
  if (!snappy::RawUncompress(block.data(), block.size(), extend(output, claimed).data())) {
    return damaged(Compression::kSnappy, "a block is malformed");
  }
  return {};
}

Result<std::string> decompress_snappy(std::string_view input, std::size_t limit_bytes) {
  std::string output;
  if (!input.starts_with(kXerialMagic)) {
    BATON_TRY(append_snappy_block(input, limit_bytes, output));
    return output;
  }
  ByteReader blocks(input);
  blocks.raw(kXerialMagic.size() + kXerialVersions.size());
  while (!blocks.done()) {
    const std::string_view block = blocks.bytes();
    if (!blocks.ok()) return damaged(Compression::kSnappy, "it is cut short");
    BATON_TRY(append_snappy_block(block, limit_bytes, output));
  }
  return output;
}

template <typename Context>
auto make_lz4_context(LZ4F_errorCode_t (*create)(Context**, unsigned),
                      LZ4F_errorCode_t (*destroy)(Context*)) {
  Context* context = nullptr;
  BATON_CHECK(LZ4F_isError(create(&context, LZ4F_VERSION)) == 0);
  return std::unique_ptr<Context, decltype(destroy)>(context, destroy);
}

void compress_lz4(std::string_view input, int level, std::string& output) {
  thread_local const auto context =
      make_lz4_context(LZ4F_createCompressionContext, LZ4F_freeCompressionContext);
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;
  preferences.autoFlush = 1;
  if (level != CompressionLevels().lz4) preferences.compressionLevel = std::max(level, LZ4HC_CLEVEL_MIN);

  std::span<char> room = extend(output, LZ4F_compressFrameBound(input.size(), &preferences));
  const auto advance = [&room](std::size_t written) {
    BATON_CHECK(LZ4F_isError(written) == 0);
    room = room.subspan(written);
  };
  advance(LZ4F_compressBegin(context.get(), room.data(), room.size(), &preferences));
  advance(LZ4F_compressUpdate(context.get(), room.data(), room.size(), input.data(), input.size(), nullptr));
  advance(LZ4F_compressEnd(context.get(), room.data(), room.size(), nullptr));
  drop_last(output, room.size());
}

Result<std::string> decompress_lz4(std::string_view input, std::size_t limit_bytes) {
  constexpr std::string_view kFrameMagic = "\x04\x22\x4d\x18";
  constexpr int kIndependentBlocksFlag = 0x20;
  constexpr int kBlockChecksumsFlag = 0x10;
  constexpr int kContentChecksumFlag = 0x04;
  ByteReader header(input);
  if (header.raw(kFrameMagic.size()) != kFrameMagic) return damaged(Compression::kLz4, "it is not a frame");
  const std::int8_t flags = header.int8();
  if ((flags & kIndependentBlocksFlag) == 0 && header.ok()) {
    return damaged(Compression::kLz4, "its blocks are linked, which Java clients cannot read");
  }

  // Resetting a context after an error keeps the last frame's stated size in some versions of the library.
  const auto make_context = [] {
    return make_lz4_context(LZ4F_createDecompressionContext, LZ4F_freeDecompressionContext);
  };
  thread_local auto context = make_context();
  // The library takes longer over the content's checksum than over inflating it. xxHash needs a third of
  // that.
  const bool checks_here = (flags & (kContentChecksumFlag | kBlockChecksumsFlag)) == kContentChecksumFlag;
  const LZ4F_decompressOptions_t options{.skipChecksums = checks_here ? 1U : 0U};
  const auto step = [&options](std::string_view rest, std::span<char> room) -> Result<Progress> {
    Progress progress{rest.size(), room.size()};
    const std::size_t wanted = LZ4F_decompress(context.get(), room.data(), &progress.written_bytes,
                                               rest.data(), &progress.read_bytes, &options);
    if (LZ4F_isError(wanted) != 0) return damaged(Compression::kLz4, LZ4F_getErrorName(wanted));
    progress.finished = wanted == 0;
    return progress;
  };
  Result<std::string> output = inflate_stream(Compression::kLz4, input, limit_bytes, step);
  if (!output) context = make_context();
  if (output && checks_here) {
    const char* const last = input.data() + input.size() - sizeof(std::uint32_t);
    if (XXH32(output->data(), output->size(), 0) != std::byteswap(load_big_endian<std::uint32_t>(last))) {
      return damaged(Compression::kLz4, "its content does not match its checksum");
    }
  }
  return output;
}

void compress_zstd(std::string_view input, int level, std::string& output) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  const std::span<char> room = extend(output, ZSTD_compressBound(input.size()));
  const std::size_t written =
      ZSTD_compressCCtx(context.get(), room.data(), room.size(), input.data(), input.size(), level);
  BATON_CHECK(ZSTD_isError(written) == 0);
  drop_last(output, room.size() - written);
}

// Starts again with more room rather than streaming, which would allocate the window that a frame claims.
Result<std::string> decompress_zstd(std::string_view input, std::size_t limit_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (input.empty()) return damaged(Compression::kZstd, "it is cut short");
  constexpr std::size_t kBelievableRatio = 64;
  const std::uint64_t claimed = ZSTD_getFrameContentSize(input.data(), input.size());
  const bool believable = claimed <= std::min(input.size() * kBelievableRatio, limit_bytes);
  std::size_t room = believable ? claimed : next_room(0, input.size(), limit_bytes);
  while (true) {
    std::string output;
    extend(output, room);
    const std::size_t written =
        ZSTD_decompressDCtx(context.get(), output.data(), room, input.data(), input.size());
    if (written <= limit_bytes) {
      output.resize(written);
      return output;
    }
    if (ZSTD_isError(written) != 0 && ZSTD_getErrorCode(written) != ZSTD_error_dstSize_tooSmall) {
      return damaged(Compression::kZstd, ZSTD_getErrorName(written));
    }
    if (room > limit_bytes) return too_large(Compression::kZstd, limit_bytes);
    room = next_room(room, input.size(), limit_bytes);
  }
}

}  // namespace

std::string_view compression_name(Compression codec) { return kNames.at(static_cast<std::size_t>(codec)); }

void compress(Compression codec, std::string_view input, std::string& output,
              const CompressionLevels& levels) {
  switch (codec) {
    case Compression::kNone:
      output += input;
      break;
    case Compression::kGzip:
      compress_gzip(input, levels.gzip, output);
      break;
    case Compression::kSnappy:
      compress_snappy(input, output);
      break;
    case Compression::kLz4:
      compress_lz4(input, levels.lz4, output);
      break;
    case Compression::kZstd:
      compress_zstd(input, levels.zstd, output);
      break;
  }
}

Result<std::string> decompress(Compression codec, std::string_view input, std::size_t limit_bytes,
                               GzipMembers members) {
  switch (codec) {
    case Compression::kGzip:
      return decompress_gzip(input, limit_bytes, members);
    case Compression::kSnappy:
      return decompress_snappy(input, limit_bytes);
    case Compression::kLz4:
      return decompress_lz4(input, limit_bytes);
    case Compression::kZstd:
      return decompress_zstd(input, limit_bytes);
    case Compression::kNone:
      break;
  }
  if (input.size() > limit_bytes) return too_large(codec, limit_bytes);
  return std::string(input);
}

}  // namespace baton
