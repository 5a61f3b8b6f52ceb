#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "proto/kafka/field.h"

namespace baton::kafka {

// Counts the array elements of a message, at all depths together.
class ItemCounter {
 public:
  template <typename Message>
  static std::size_t count(const Message& message) {
    ItemCounter counter;
    counter.add(message);
    return counter.items_;
  }

 private:
  template <typename S>
  struct Fields {
    using Struct = S;
    ItemCounter& counter;
    const S& source;

    void field(const char*, auto member, FieldRule) { counter.add(source.*member); }
    void tagged_field(std::uint32_t, const char*, auto member, FieldRule) { counter.add(source.*member); }
  };

  template <typename T>
  void add(const T& value) {
    if constexpr (requires(Fields<T>& fields) { T::describe(fields); }) {
      Fields<T> fields{*this, value};
      T::describe(fields);
    }
  }

  template <typename T>
  void add(const std::vector<T>& items) {
    items_ += items.size();
    for (const T& item : items) add(item);
  }

  template <typename T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }

  std::size_t items_ = 0;
};

}  // namespace baton::kafka
