#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/bytes.h"
#include "proto/kafka/codec.h"
#include "proto/kafka/field.h"

namespace baton::kafka {

// Writes one message by its tables. Whatever does not depend on a struct's type is out of line, which keeps
// the templates cheap to compile.
class Encoder {
 public:
  Encoder(std::string& out, const Api& api, Version version, ErrorMap errors = nullptr)
      : out_(out),
        output_(out),
        key_(api.key),
        version_(version),
        errors_(errors),
        flexible_(api.is_flexible(version)) {}

  std::vector<Gap> gaps() && { return std::move(gaps_); }

  template <typename S>
  void write(const S& value, FieldRule /*rule*/ = {}) {
    Fields<S> fields{*this, value};
    S::describe(fields);
    if (flexible_) insert_varint(out_.size() - fields.tagged_bytes, fields.tag_count);
  }

 private:
  template <typename S>
  struct Fields {
    using Struct = S;
    Encoder& encoder;
    const S& source;
    std::size_t tag_count = 0;
    std::size_t tagged_bytes = 0;

    void field(const char* /*name*/, auto member, FieldRule rule) {
      if (rule.is_in(encoder.version_)) encoder.write(source.*member, rule);
    }
    void tagged_field(std::uint32_t tag, const char* /*name*/, auto member, FieldRule rule) {
      static const S kDefaults{};
      if (!rule.is_in(encoder.version_) || source.*member == kDefaults.*member) return;
      tagged_bytes += encoder.write_tagged(tag, source.*member, rule);
      ++tag_count;
    }
  };

  // Returns how many bytes it wrote.
  template <typename T>
  std::size_t write_tagged(std::uint32_t tag, const T& value, FieldRule rule) {
    const std::size_t start = out_.size();
    write(value, rule);
    insert_varint(start, out_.size() - start);
    insert_varint(start, tag);
    return out_.size() - start;
  }

  void write(bool value, FieldRule rule);
  void write(std::int8_t value, FieldRule rule);
  void write(std::int16_t value, FieldRule rule);
  void write(std::int32_t value, FieldRule rule);
  void write(std::int64_t value, FieldRule rule);
  void write(std::uint16_t value, FieldRule rule);
  void write(double value, FieldRule rule);
  void write(ErrorCode value, FieldRule rule);
  void write(const Uuid& value, FieldRule rule);
  void write(const std::string& value, FieldRule rule);
  void write(const NullableString& value, FieldRule rule);
  void write(const NullableBytes& value, FieldRule rule);
  void write(const FetchedRecords& value, FieldRule rule);

  template <typename T>
  void write(const std::vector<T>& items, FieldRule /*rule*/) {
    write_length(std::ssize(items), /*wide=*/true);
    for (const T& item : items) write(item, FieldRule{});
  }

  template <typename T>
  void write(const std::optional<std::vector<T>>& items, FieldRule rule) {
    if (items) return write(*items, rule);
    write_null(/*wide=*/true, rule);
  }

  template <typename S>
  void write(const std::optional<S>& value, FieldRule /*rule*/) {
    output_.int8(value ? 1 : -1);
    if (value) write(*value);
  }

  void write_length(std::int64_t length, bool wide);
  void write_null(bool wide, FieldRule rule);
  void write_sized(std::string_view bytes, bool binary);
  // A tag's size and a struct's count of tags are known only afterwards. No Gap may lie after `position`.
  void insert_varint(std::size_t position, std::size_t value);

  std::string& out_;
  ByteWriter output_;
  ApiKey key_;
  Version version_;
  ErrorMap errors_;
  bool flexible_;
  std::vector<Gap> gaps_;
};

}  // namespace baton::kafka
