#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

// The rows from which the tables of settings are made.
namespace baton::broker {

enum class SettingType : std::uint8_t { kBoolean, kInteger, kFraction, kChoice, kList, kText };

// A row is bound to the field that it controls, which must outlive it. So a setting's default is whatever
// that field starts with, and is written down only there.
struct Setting {
  std::string_view name;
  SettingType type = SettingType::kText;
  std::string_view meaning;
  // The field's value, as text that store() takes.
  std::function<std::string()> load;
  // Changes the field. A failure's message says what was wanted, such as "a number from 0 to 1".
  std::function<Status(std::string_view)> store;
  // False for one of Kafka's tuning settings, which is checked and stored, and which nothing reads.
  bool has_effect = true;

  // store(), failing with a whole sentence and kInvalidConfig.
  Status assign(std::string_view text) const;
};

using SettingTable = std::vector<Setting>;

// Null if there is no such row.
const Setting* find_setting(const SettingTable& table, std::string_view name);
std::vector<std::string_view> names_in(const SettingTable& table);

// The failure for a name that is not among `known`. `kind` is as in "topic setting".
std::unexpected<Failure> unknown_setting(std::string_view kind, std::string_view name,
                                         std::span<const std::string_view> known);

// Both ends are included.
struct Range {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

// The largest value of a setting that Kafka keeps in an int.
inline constexpr std::int64_t kMaxInt32 = std::numeric_limits<std::int32_t>::max();

// These two fail as Setting::store does.
Result<std::int64_t> parse_in_range(std::string_view text, Range range);
// The position of `text` among `choices`, ignoring case.
Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices);

Setting text_setting(std::string_view name, std::string& field, std::string_view meaning,
                     SettingType type = SettingType::kText);
Setting list_setting(std::string_view name, std::string& field, std::string_view meaning);
Setting boolean_setting(std::string_view name, bool& field, std::string_view meaning);
// From 0 to 1.
Setting fraction_setting(std::string_view name, double& field, std::string_view meaning);

template <typename Integer>
Setting integer_setting(std::string_view name, Integer& field, Range range, std::string_view meaning) {
  return {name, SettingType::kInteger, meaning, [&field] { return std::to_string(field); },
          [&field, range](std::string_view text) -> Status {
            BATON_ASSIGN(const std::int64_t value, parse_in_range(text, range));
            field = static_cast<decltype(std::numeric_limits<Integer>::max())>(value);
            return {};
          }};
}

// A whole number of `Unit`s.
template <typename Unit = std::chrono::milliseconds>
Setting duration_setting(std::string_view name, std::chrono::milliseconds& field, Range range,
                         std::string_view meaning) {
  return {name, SettingType::kInteger, meaning,
          [&field] { return std::to_string(std::chrono::duration_cast<Unit>(field).count()); },
          [&field, range](std::string_view text) -> Status {
            BATON_ASSIGN(const std::int64_t value, parse_in_range(text, range));
            field = Unit(value);
            return {};
          }};
}

// One of a few words, each of which stands for a value of the field.
template <typename Value>
Setting choice_setting(std::string_view name, Value& field,
                       const std::vector<std::pair<std::string_view, Value>>& choices,
                       std::string_view meaning) {
  return {name, SettingType::kChoice, meaning,
          [&field, choices] {
            const auto chosen =
                std::ranges::find(choices, field, &std::pair<std::string_view, Value>::second);
            return std::string(chosen == choices.end() ? "" : chosen->first);
          },
          [&field, choices](std::string_view text) -> Status {
            std::vector<std::string_view> words;
            for (const auto& choice : choices) words.push_back(choice.first);
            BATON_ASSIGN(const std::size_t chosen, parse_choice(text, words));
            field = choices[chosen].second;
            return {};
          }};
}

}  // namespace baton::broker
