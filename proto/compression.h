#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

// The codecs of a record batch, framed as Kafka's clients expect. Thread-safe.
namespace baton {

// The most that a batch may hold, compressed or inflated. It is also the default limit on a request.
inline constexpr std::size_t kMaxInflatedBytes = std::size_t{100} << 20;

// How hard each codec tries, with Kafka's ranges and defaults.
struct CompressionLevels {
  int gzip = -1;  // zlib's own default.
  int lz4 = 9;    // As in Kafka, 9 is the fast compressor and any other level the thorough one.
  int zstd = 3;
};

// "none", "gzip", "snappy", "lz4" or "zstd".
std::string_view compression_name(Compression codec);

// Appends the compressed form of `input`, which must be under 2 GiB, to `output`.
void compress(Compression codec, std::string_view input, std::string& output,
              const CompressionLevels& levels = {});

// gzip data may be several members in a row. Java reads them all, and librdkafka only the first.
enum class GzipMembers : std::uint8_t { kAny, kOne };

// Fails with kCorruptMessage if `input` is damaged or cut short, and with kMessageTooLarge if it holds more
// than `limit_bytes`. A size that the input claims is never trusted.
Result<std::string> decompress(Compression codec, std::string_view input,
                               std::size_t limit_bytes = kMaxInflatedBytes,
                               GzipMembers members = GzipMembers::kAny);

}  // namespace baton
