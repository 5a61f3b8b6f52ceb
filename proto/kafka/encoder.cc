#include "proto/kafka/encoder.h"

#include <bit>
#include <limits>

namespace baton::kafka {

void Encoder::write(bool value, FieldRule /*rule*/) { output_.boolean(value); }
void Encoder::write(std::int8_t value, FieldRule /*rule*/) { output_.int8(value); }
void Encoder::write(std::int16_t value, FieldRule /*rule*/) { output_.int16(value); }
void Encoder::write(std::int32_t value, FieldRule /*rule*/) { output_.int32(value); }
void Encoder::write(std::int64_t value, FieldRule /*rule*/) { output_.int64(value); }
void Encoder::write(std::uint16_t value, FieldRule /*rule*/) {
  output_.int16(static_cast<std::int16_t>(value));
}
void Encoder::write(double value, FieldRule /*rule*/) { output_.int64(std::bit_cast<std::int64_t>(value)); }
void Encoder::write(ErrorCode value, FieldRule /*rule*/) {
  if (value != ErrorCode::kNone && errors_ != nullptr) value = errors_(key_, version_, value);
  output_.int16(std::to_underlying(value));
}
void Encoder::write(const Uuid& value, FieldRule /*rule*/) { output_.raw(value.raw()); }
void Encoder::write(const std::string& value, FieldRule rule) { write_sized(value, rule.binary); }

void Encoder::write(const NullableString& value, FieldRule rule) {
  if (value) return write_sized(*value, rule.binary);
  write_null(/*wide=*/rule.binary, rule);
}

void Encoder::write(const NullableBytes& value, FieldRule rule) {
  if (value) return write_sized(*value, /*binary=*/true);
  write_null(/*wide=*/true, rule);
}

void Encoder::write(const FetchedRecords& value, FieldRule /*rule*/) {
  write_length(static_cast<std::int64_t>(value.bytes.size() + value.external_bytes), /*wide=*/true);
  output_.raw(value.bytes);
  if (value.external_bytes > 0) gaps_.push_back({out_.size(), value.external_bytes});
}

void Encoder::write_length(std::int64_t length, bool wide) {
  BATON_CHECK(length <= std::numeric_limits<std::int32_t>::max());
  if (flexible_) {
    output_.unsigned_varint(static_cast<std::uint64_t>(length + 1));
  } else if (wide) {
    output_.int32(static_cast<std::int32_t>(length));
  } else {
    output_.int16(static_cast<std::int16_t>(length));
  }
}

void Encoder::write_null(bool wide, FieldRule rule) {
  write_length(version_ >= rule.nullable_from ? -1 : 0, wide);
}

void Encoder::write_sized(std::string_view bytes, bool binary) {
  if (!binary) bytes = bytes.substr(0, kMaxStringBytes);
  write_length(std::ssize(bytes), /*wide=*/binary);
  output_.raw(bytes);
}

void Encoder::insert_varint(std::size_t position, std::size_t value) {
  if (position == out_.size()) return output_.unsigned_varint(value);
  std::string varint;
  ByteWriter(varint).unsigned_varint(value);
  out_.insert(position, varint);
}

}  // namespace baton::kafka
