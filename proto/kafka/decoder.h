#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/bytes.h"
#include "proto/kafka/codec.h"
#include "proto/kafka/field.h"

namespace baton::kafka {

// Reads one message by its tables. The first failure sticks and ends every loop, so status() is checked once.
// Whatever does not depend on a struct's type is out of line, which keeps the templates cheap to compile.
class Decoder {
 public:
  Decoder(std::string_view body, const Api& api, Version version)
      : input_(body), api_(api), version_(version), flexible_(api.is_flexible(version)) {}

  Status status() const;

  template <typename S>
  void read(S& value, FieldRule /*rule*/ = {}) {
    Fields<S> fields{*this, value};
    S::describe(fields);
    for (std::uint32_t left = tag_count(); left > 0 && input_.ok(); --left) {
      const Tag tag = enter_tag();
      TaggedField<S> tagged{*this, value, tag.number};
      S::describe(tagged);
      leave_tag(tag);
    }
  }

 private:
  template <typename S>
  struct Fields {
    using Struct = S;
    Decoder& decoder;
    S& target;

    void field(const char* name, auto member, FieldRule rule) {
      decoder.read_field(name, target.*member, rule);
    }
    void tagged_field(std::uint32_t, const char*, auto, FieldRule) {}
  };

  // Reads the field that has the `wanted` tag, if there is one.
  template <typename S>
  struct TaggedField {
    using Struct = S;
    Decoder& decoder;
    S& target;
    std::uint32_t wanted;

    void field(const char*, auto, FieldRule) {}
    void tagged_field(std::uint32_t tag, const char* name, auto member, FieldRule rule) {
      if (tag == wanted) decoder.read_field(name, target.*member, rule);
    }
  };

  struct Tag {
    std::uint32_t number;
    ByteReader after;
  };

  template <typename T>
  void read_field(const char* name, T& value, FieldRule rule) {
    if (!rule.is_in(version_) || !input_.ok()) return;
    field_ = name;
    read(value, rule);
  }

  void read(bool& value, FieldRule rule);
  void read(std::int8_t& value, FieldRule rule);
  void read(std::int16_t& value, FieldRule rule);
  void read(std::int32_t& value, FieldRule rule);
  void read(std::int64_t& value, FieldRule rule);
  void read(std::uint16_t& value, FieldRule rule);
  void read(double& value, FieldRule rule);
  void read(ErrorCode& value, FieldRule rule);
  void read(Uuid& value, FieldRule rule);
  void read(std::string& value, FieldRule rule);
  void read(NullableString& value, FieldRule rule);
  void read(NullableBytes& value, FieldRule rule);
  void read(FetchedRecords& value, FieldRule rule);

  template <typename T>
  void read(std::vector<T>& items, FieldRule /*rule*/) {
    read_items(items, item_count(/*nullable=*/false).value_or(0));
  }

  template <typename T>
  void read(std::optional<std::vector<T>>& items, FieldRule rule) {
    items.reset();
    if (const auto count = item_count(version_ >= rule.nullable_from)) read_items(items.emplace(), *count);
  }

  template <typename S>
  void read(std::optional<S>& value, FieldRule /*rule*/) {
    value.reset();
    if (input_.int8() >= 0 && input_.ok()) read(value.emplace());
  }

  template <typename T>
  void read_items(std::vector<T>& items, std::size_t count) {
    items.clear();
    for (; count > 0 && input_.ok(); --count) read(items.emplace_back(), FieldRule{});
  }

  // These three return nothing for null, and after a failure.
  std::optional<std::size_t> length(bool wide, bool nullable);
  std::optional<std::size_t> item_count(bool nullable);
  NullableBytes sized_bytes(bool binary, bool nullable);

  std::uint32_t tag_count();
  // Narrows the input to the next tag's value, until leave_tag().
  Tag enter_tag();
  void leave_tag(const Tag& tag);

  void refuse(std::string cause);

  ByteReader input_;
  Api api_;
  Version version_;
  bool flexible_;
  std::size_t items_left_ = kMaxItemsPerMessage;
  // For the failure's message.
  const char* field_ = "";
  std::string cause_;
};

}  // namespace baton::kafka
