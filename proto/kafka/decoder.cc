#include "proto/kafka/decoder.h"

#include <bit>
#include <utility>

namespace baton::kafka {

Status Decoder::status() const {
  if (input_.ok()) return {};
  return fail(ErrorCode::kInvalidRequest, "{} version {}: {} {}", api_.name, version_, field_,
              cause_.empty() ? "is malformed or cut short" : cause_);
}

void Decoder::read(bool& value, FieldRule /*rule*/) { value = input_.boolean(); }
void Decoder::read(std::int8_t& value, FieldRule /*rule*/) { value = input_.int8(); }
void Decoder::read(std::int16_t& value, FieldRule /*rule*/) { value = input_.int16(); }
void Decoder::read(std::int32_t& value, FieldRule /*rule*/) { value = input_.int32(); }
void Decoder::read(std::int64_t& value, FieldRule /*rule*/) { value = input_.int64(); }
void Decoder::read(std::uint16_t& value, FieldRule /*rule*/) {
  value = static_cast<std::uint16_t>(input_.int16());
}
void Decoder::read(double& value, FieldRule /*rule*/) { value = std::bit_cast<double>(input_.int64()); }
void Decoder::read(ErrorCode& value, FieldRule /*rule*/) { value = static_cast<ErrorCode>(input_.int16()); }

void Decoder::read(Uuid& value, FieldRule /*rule*/) {
  value = Uuid::from_bytes(input_.raw(value.bytes.size())).value_or(Uuid{});
}

void Decoder::read(std::string& value, FieldRule rule) {
  value = sized_bytes(rule.binary, /*nullable=*/false).value_or("");
}

void Decoder::read(NullableString& value, FieldRule rule) {
  value = sized_bytes(rule.binary, version_ >= rule.nullable_from);
}

void Decoder::read(NullableBytes& value, FieldRule rule) {
  value = sized_bytes(/*binary=*/true, version_ >= rule.nullable_from);
}

void Decoder::read(FetchedRecords& value, FieldRule /*rule*/) {
  value.bytes = sized_bytes(/*binary=*/true, /*nullable=*/true).value_or("");
}

std::optional<std::size_t> Decoder::length(bool wide, bool nullable) {
  std::int64_t claimed = 0;
  if (flexible_) {
    claimed = std::int64_t{input_.unsigned_varint()} - 1;
  } else {
    claimed = wide ? input_.int32() : input_.int16();
  }
  if (!input_.ok()) return std::nullopt;

  if (claimed == -1) {
    if (!nullable) refuse("must not be null");
  } else if (claimed < 0) {
    refuse(fmt::format("has the negative length {}", claimed));
  } else if (std::cmp_greater(claimed, input_.remaining())) {
    // An array's elements take at least a byte each.
    refuse(fmt::format("claims a length of {} with only {} bytes left", claimed, input_.remaining()));
  } else {
    return static_cast<std::size_t>(claimed);
  }
  return std::nullopt;
}

std::optional<std::size_t> Decoder::item_count(bool nullable) {
  const auto count = length(/*wide=*/true, nullable);
  if (count > items_left_) {
    refuse(fmt::format("takes the message past its limit of {} items", kMaxItemsPerMessage));
    return std::nullopt;
  }
  items_left_ -= count.value_or(0);
  return count;
}

NullableBytes Decoder::sized_bytes(bool binary, bool nullable) {
  const auto size = length(/*wide=*/binary, nullable);
  if (!size) return std::nullopt;
  if (!binary && *size > kMaxStringBytes) {
    refuse(fmt::format("has {} bytes, over the limit of {} for text", *size, kMaxStringBytes));
    return std::nullopt;
  }
  return input_.raw(*size);
}

std::uint32_t Decoder::tag_count() {
  if (!flexible_ || !input_.ok()) return 0;
  field_ = "the count of tagged fields";
  return input_.unsigned_varint();
}

Decoder::Tag Decoder::enter_tag() {
  field_ = "a tagged field";
  const std::uint32_t number = input_.unsigned_varint();
  const std::string_view value = input_.raw(input_.unsigned_varint());
  const Tag tag{number, input_};
  if (input_.ok()) input_ = ByteReader(value);
  return tag;
}

void Decoder::leave_tag(const Tag& tag) {
  if (input_.ok()) input_ = tag.after;
}

void Decoder::refuse(std::string cause) {
  cause_ = std::move(cause);
  input_.fail();
}

}  // namespace baton::kafka
