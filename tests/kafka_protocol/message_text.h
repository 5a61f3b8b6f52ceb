#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "proto/kafka/field.h"
#include "tests/kafka_protocol/hex.h"

namespace baton::test {

// Prints a message together with all that its tables claim about one version, as Oracle.java does from
// Kafka's schemas. A struct is `{FIELD FIELD }` in wire order, a field `[TAG:]NAME[?](DEFAULT)=VALUE` with
// the `?` if it may be null, an array `[VALUE VALUE ]`, and text or bytes are hex in quotes.
class MessageText {
 public:
  explicit MessageText(kafka::Version version) : version_(version) {}

  template <typename T>
  std::string of(const T& value) const {
    if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else {
      Fields<T> fields{*this, value};
      T::describe(fields);
      return "{" + fields.text + "}";
    }
  }

  template <typename T>
  std::string of(const std::vector<T>& items) const {
    std::string text = "[";
    for (const T& item : items) text += of(item) + " ";
    return text + "]";
  }

  template <typename T>
  std::string of(const std::optional<T>& value) const {
    return value ? of(*value) : "null";
  }

  static std::string of(bool value) { return value ? "true" : "false"; }
  static std::string of(double value) { return std::to_string(std::bit_cast<std::int64_t>(value)); }
  static std::string of(ErrorCode code) { return std::to_string(std::to_underlying(code)); }
  static std::string of(const Uuid& id) { return id.to_string(); }
  static std::string of(std::string_view bytes) { return "'" + to_hex(bytes) + "'"; }
  static std::string of(const std::string& bytes) { return of(std::string_view(bytes)); }
  static std::string of(const kafka::FetchedRecords& records) { return of(records.bytes); }

 private:
  template <typename T>
  static constexpr bool kTakesNull =
      std::is_same_v<T, kafka::FetchedRecords> || requires(T value) { value.reset(); };

  template <typename S>
  struct Fields {
    using Struct = S;
    const MessageText& printer;
    const S& source;
    std::string text;

    template <typename T, typename Owner>
    void field(const std::string& name, T Owner::* member, kafka::FieldRule rule) {
      static const S kDefaults{};
      if (!rule.is_in(printer.version_)) return;
      const bool nullable = kTakesNull<T> && printer.version_ >= rule.nullable_from;
      text += fmt::format("{}{}({})={} ", name, nullable ? "?" : "", printer.of(kDefaults.*member),
                          printer.of(source.*member));
    }
    void tagged_field(std::uint32_t tag, const char* name, auto member, kafka::FieldRule rule) {
      field(fmt::format("{}:{}", tag, name), member, rule);
    }
  };

  kafka::Version version_;
};

}  // namespace baton::test
