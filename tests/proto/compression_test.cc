#include "proto/compression.h"

#include <random>
#include <span>
#include <string>

#include "tests/proto/batches.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

constexpr std::span kRealCodecs = std::span(kAllCodecs).subspan<1>();

std::string compressed(Compression codec, std::string_view input) {
  std::string output;
  compress(codec, input, output);
  return output;
}

// Random bytes from an alphabet of `letters`: the fewer, the better they compress.
std::string noise(std::size_t size, unsigned letters) {
  std::minstd_rand random(7);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % letters);
  return bytes;
}

TEST_CASE("Codecs have Kafka's names") {
  std::string names;
  for (const Compression codec : kAllCodecs) names.append(compression_name(codec)).append(" ");
  CHECK(names == "none gzip snappy lz4 zstd ");
}

TEST_CASE("Every codec restores inputs of any size and density") {
  for (const std::size_t size : {0, 1, 1024, 32'768, 65'536, 65'537, 300'000}) {
    for (const unsigned letters : {1, 4, 256}) {
      const std::string input = noise(size, letters);
      for (const Compression codec : kAllCodecs) {
        CAPTURE(size, letters, codec);
        std::string output = "kept";
        compress(codec, input, output);
        REQUIRE(output.starts_with("kept"));
        CHECK((ok(decompress(codec, output.substr(4))) == input));
      }
    }
  }
}

TEST_CASE("Snappy reads raw blocks and writes big-endian xerial framing") {
  CHECK(ok(decompress(Compression::kSnappy, from_hex("0308616263"))) == "abc");
  CHECK(compressed(Compression::kSnappy, "abc") ==
        from_hex("82534e41505059000000000100000001000000050308616263"));
}

TEST_CASE("LZ4 frames with linked blocks are refused") {
  std::string frame = compressed(Compression::kLz4, noise(200'000, 4));
  REQUIRE((frame[4] & 0x20) != 0);
  frame[4] ^= 0x20;
  const Result<std::string> inflated = decompress(Compression::kLz4, frame);
  REQUIRE(code_of(inflated) == ErrorCode::kCorruptMessage);
  CHECK(contains(inflated.error().message, "linked"));
}

TEST_CASE("Each checksum that an LZ4 frame has is verified") {
  // "abc" with a checksum of the content, of its block, and of both.
  for (const std::string_view hex :
       {"04224d186440a70300008061626300000000ff53d132", "04224d187040ad03000080616263ff53d13200000000",
        "04224d187440bd03000080616263ff53d13200000000ff53d132"}) {
    const std::string frame = from_hex(hex);
    for (std::size_t position = 0; position < frame.size(); ++position) {
      CAPTURE(hex, position);
      std::string changed = frame;
      changed[position] ^= 1;
      CHECK(code_of(decompress(Compression::kLz4, changed)) == ErrorCode::kCorruptMessage);
      CHECK(ok(decompress(Compression::kLz4, frame)) == "abc");
      // What one frame let the library skip, it must not skip in the next.
      ok(decompress(Compression::kLz4, from_hex("04224d186440a70300008061626300000000ff53d132")));
    }
  }
}

TEST_CASE("Inflation stops exactly at the limit") {
  for (const std::size_t size : {100, 200'000}) {
    for (const Compression codec : kAllCodecs) {
      CAPTURE(size, codec);
      const std::string bytes = compressed(codec, std::string(size, 'x'));
      CHECK(ok(decompress(codec, bytes, size)).size() == size);
      CHECK(code_of(decompress(codec, bytes, size - 1)) == ErrorCode::kMessageTooLarge);
      CHECK(code_of(decompress(codec, bytes, size / 3)) == ErrorCode::kMessageTooLarge);
    }
  }
}

TEST_CASE("An inflation bomb is refused by an error that names the limit") {
  const std::string zeros(kMaxInflatedBytes + 1, '\0');
  for (const Compression codec : kRealCodecs) {
    CAPTURE(codec);
    const Result<std::string> inflated = decompress(codec, compressed(codec, zeros));
    REQUIRE(code_of(inflated) == ErrorCode::kMessageTooLarge);
    CHECK(contains(inflated.error().message, "104857600"));
  }
}

TEST_CASE("A header that claims a huge size is damage and not a reason to allocate") {
  // Each claims 4 GiB or more, and holds "abc".
  CHECK(code_of(decompress(Compression::kSnappy, from_hex("ffffffff0f08616263"))) ==
        ErrorCode::kCorruptMessage);
  CHECK(code_of(decompress(Compression::kZstd, from_hex("28b52ffdc0000000000000010000190000616263"))) ==
        ErrorCode::kCorruptMessage);
}

TEST_CASE("Compressed data cut at any byte is refused and leaves the codec usable") {
  const std::string input = noise(400, 4);
  constexpr std::size_t kXerialHeaderBytes = 16;
  for (const Compression codec : kRealCodecs) {
    const std::string bytes = compressed(codec, input);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      // Xerial has no end mark, so its bare header is a valid empty stream.
      if (codec == Compression::kSnappy && size == kXerialHeaderBytes) continue;
      CAPTURE(codec, size);
      CHECK(code_of(decompress(codec, bytes.substr(0, size))) == ErrorCode::kCorruptMessage);
      CHECK(ok(decompress(codec, bytes)) == input);
    }
    CHECK(code_of(decompress(codec, bytes + "junk")) == ErrorCode::kCorruptMessage);
  }
}

}  // namespace
}  // namespace baton::test
