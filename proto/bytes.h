#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// The primitive types of Kafka's formats: big-endian integers, varints, and length-prefixed bytes.
namespace baton {

// Bytes that may be null, which is not the same as empty.
using NullableBytes = std::optional<std::string_view>;

// The longest text that fits behind a 16-bit length.
inline constexpr std::size_t kMaxStringBytes = std::numeric_limits<std::int16_t>::max();

template <std::integral T>
T load_big_endian(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return std::endian::native == std::endian::big ? value : std::byteswap(value);
}

template <std::integral T>
void store_big_endian(char* to, T value) {
  if constexpr (std::endian::native != std::endian::big) value = std::byteswap(value);
  std::memcpy(to, &value, sizeof value);
}

// Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that small negative numbers make short varints.
constexpr std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}

constexpr std::int64_t unzigzag(std::uint64_t value) {
  return static_cast<std::int64_t>(value >> 1) ^ -static_cast<std::int64_t>(value & 1);
}

// How many bytes ByteWriter::varint() writes.
constexpr std::size_t varint_size(std::int64_t value) {
  return (static_cast<std::size_t>(std::bit_width(zigzag(value) | 1)) + 6) / 7;
}

// Reads from borrowed bytes, and returns views of them. A read that is malformed or runs past the end
// fails the reader: that read and all later ones return zero, empty or null. So check ok() once, at the end.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view input) : next_(input.data()), end_(input.data() + input.size()) {}

  bool ok() const { return !failed_; }
  // Whether all the input was read, without a failure.
  bool done() const { return ok() && next_ == end_; }
  std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }
  // What is unread. Does not advance.
  std::string_view rest() const { return {next_, remaining()}; }

  // For a value that the caller finds invalid.
  void fail() {
    failed_ = true;
    next_ = end_;
  }

  bool boolean() { return int8() != 0; }
  std::int8_t int8() { return fixed<std::int8_t>(); }
  std::int16_t int16() { return fixed<std::int16_t>(); }
  std::int32_t int32() { return fixed<std::int32_t>(); }
  std::int64_t int64() { return fixed<std::int64_t>(); }
  std::uint32_t uint32() { return fixed<std::uint32_t>(); }

  std::uint32_t unsigned_varint() { return static_cast<std::uint32_t>(base128<32>()); }
  // These two are zigzag-encoded.
  std::int32_t varint() { return static_cast<std::int32_t>(unzigzag(base128<32>())); }
  std::int64_t varlong() { return unzigzag(base128<64>()); }

  std::string_view raw(std::size_t size) {
    if (size > remaining()) [[unlikely]] {
      fail();
      return {};
    }
    next_ += size;
    return {next_ - size, size};
  }

  // Behind a 16-bit length.
  std::string_view string() { return required(nullable_string()); }
  NullableBytes nullable_string() { return sized(int16()); }
  // Behind a 32-bit length.
  std::string_view bytes() { return required(nullable_bytes()); }
  NullableBytes nullable_bytes() { return sized(int32()); }
  // Behind an unsigned varint of the length plus one: both strings and bytes of flexible versions.
  std::string_view compact_bytes() { return required(compact_nullable_bytes()); }
  NullableBytes compact_nullable_bytes() { return sized(std::int64_t{unsigned_varint()} - 1); }
  // Behind a zigzag varint, as inside a record.
  std::string_view varint_bytes() { return required(varint_nullable_bytes()); }
  NullableBytes varint_nullable_bytes() { return sized(varint()); }

  // A null array counts as empty. Fails on more elements than bytes remain, so it is safe to loop on.
  std::size_t array_length() { return element_count(int32()); }
  std::size_t compact_array_length() { return element_count(std::int64_t{unsigned_varint()} - 1); }

 private:
  template <std::integral T>
  T fixed() {
    const std::string_view field = raw(sizeof(T));
    return field.empty() ? T{0} : load_big_endian<T>(field.data());
  }

  template <int kBits>
  std::uint64_t base128() {
    if (next_ != end_ && static_cast<std::uint8_t>(*next_) < 0x80) [[likely]] {
      return static_cast<std::uint8_t>(*next_++);
    }
    std::uint64_t value = 0;
    for (int shift = 0; shift < kBits && next_ != end_; shift += 7) {
      const std::uint64_t byte = static_cast<std::uint8_t>(*next_++);
      if (kBits - shift < 7 && (byte >> (kBits - shift)) != 0) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail();
    return 0;
  }

  NullableBytes sized(std::int64_t length) {
    if (length == -1) return std::nullopt;
    // Any other negative length becomes a size that raw() refuses.
    const std::string_view field = raw(static_cast<std::size_t>(length));
    return failed_ ? NullableBytes{} : field;
  }

  std::string_view required(NullableBytes field) {
    if (!field) fail();
    return field.value_or(std::string_view{});
  }

  std::size_t element_count(std::int64_t count) {
    if (count == -1) return 0;
    if (static_cast<std::size_t>(count) > remaining()) fail();
    return failed_ ? 0 : static_cast<std::size_t>(count);
  }

  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool failed_ = false;
};

// Appends to a string, which must outlive the writer. The methods mirror ByteReader's.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& output) : output_(&output) {}

  void boolean(bool value) { int8(value ? 1 : 0); }
  void int8(std::int8_t value) { fixed(value); }
  void int16(std::int16_t value) { fixed(value); }
  void int32(std::int32_t value) { fixed(value); }
  void int64(std::int64_t value) { fixed(value); }
  void uint32(std::uint32_t value) { fixed(value); }

  void unsigned_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) output_->push_back(static_cast<char>(value | 0x80));
    output_->push_back(static_cast<char>(value));
  }
  // Zigzag-encoded. Serves for ByteReader::varlong() too.
  void varint(std::int64_t value) { unsigned_varint(zigzag(value)); }

  void raw(std::string_view data) { output_->append(data); }

  // The caller must have refused text longer than kMaxStringBytes.
  void string(std::string_view text) { nullable_string(text); }
  void nullable_string(NullableBytes text) {
    BATON_CHECK(!text || text->size() <= kMaxStringBytes);
    int16(static_cast<std::int16_t>(length_of(text)));
    content(text);
  }

  void bytes(std::string_view data) { nullable_bytes(data); }
  void nullable_bytes(NullableBytes data) {
    int32(static_cast<std::int32_t>(length_of(data)));
    content(data);
  }

  void compact_bytes(std::string_view data) { compact_nullable_bytes(data); }
  void compact_nullable_bytes(NullableBytes data) {
    unsigned_varint(data ? data->size() + 1 : 0);
    content(data);
  }

  void varint_bytes(std::string_view data) { varint_nullable_bytes(data); }
  void varint_nullable_bytes(NullableBytes data) {
    varint(length_of(data));
    content(data);
  }

  void array_length(std::size_t count) { int32(static_cast<std::int32_t>(count)); }
  void compact_array_length(std::size_t count) { unsigned_varint(count + 1); }

 private:
  static std::int64_t length_of(NullableBytes data) {
    return data ? static_cast<std::int64_t>(data->size()) : -1;
  }

  void content(NullableBytes data) {
    if (data) raw(*data);
  }

  template <std::integral T>
  void fixed(T value) {
    const std::size_t position = output_->size();
    output_->resize(position + sizeof value);
    store_big_endian(output_->data() + position, value);
  }

  std::string* output_;
};

}  // namespace baton
