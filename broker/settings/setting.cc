#include "broker/settings/setting.h"

#include <fmt/ranges.h>

#include <charconv>

#include "base/text.h"

namespace baton::broker {
namespace {

std::string describe(Range range) {
  if (range.max == Range{}.max) return fmt::format("a whole number from {} up", range.min);
  return fmt::format("a whole number from {} to {}", range.min, range.max);
}

// As in "a, b or c".
std::string describe(std::span<const std::string_view> choices) {
  if (choices.size() == 1) return std::string(choices.front());
  return fmt::format("{} or {}", fmt::join(choices.first(choices.size() - 1), ", "), choices.back());
}

Result<double> parse_fraction(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stopped, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc{} && stopped == end && value >= 0 && value <= 1) return value;
  return fail(ErrorCode::kInvalidConfig, "a number from 0 to 1");
}

}  // namespace

Status Setting::assign(std::string_view text) const {
  const Status stored = store(trim(text));
  if (stored) return {};
  return fail(ErrorCode::kInvalidConfig, "{} cannot be {}: it takes {}", name, quote(text),
              stored.error().message);
}

const Setting* find_setting(const SettingTable& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Setting::name);
  return found == table.end() ? nullptr : &*found;
}

std::vector<std::string_view> names_in(const SettingTable& table) {
  std::vector<std::string_view> names;
  for (const Setting& setting : table) names.push_back(setting.name);
  return names;
}

std::unexpected<Failure> unknown_setting(std::string_view kind, std::string_view name,
                                         std::span<const std::string_view> known) {
  return fail(ErrorCode::kInvalidConfig, "unknown {} {}{}", kind, quote(name), nearest_hint(name, known));
}

Result<std::int64_t> parse_in_range(std::string_view text, Range range) {
  const std::optional<std::int64_t> value = parse_integer(text);
  if (value && *value >= range.min && *value <= range.max) return *value;
  return fail(ErrorCode::kInvalidConfig, "{}", describe(range));
}

Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (equals_ignoring_case(text, choices[i])) return i;
  }
  return fail(ErrorCode::kInvalidConfig, "{}{}", describe(choices), nearest_hint(text, choices));
}

Setting text_setting(std::string_view name, std::string& field, std::string_view meaning, SettingType type) {
  return {name, type, meaning, [&field] { return field; },
          [&field](std::string_view text) -> Status {
            field = text;
            return {};
          }};
}

Setting list_setting(std::string_view name, std::string& field, std::string_view meaning) {
  return text_setting(name, field, meaning, SettingType::kList);
}

Setting boolean_setting(std::string_view name, bool& field, std::string_view meaning) {
  Setting setting = choice_setting<bool>(name, field, {{"true", true}, {"false", false}}, meaning);
  setting.type = SettingType::kBoolean;
  return setting;
}

Setting fraction_setting(std::string_view name, double& field, std::string_view meaning) {
  return {name, SettingType::kFraction, meaning, [&field] { return fmt::format("{}", field); },
          [&field](std::string_view text) -> Status {
            BATON_ASSIGN(field, parse_fraction(text));
            return {};
          }};
}

}  // namespace baton::broker
