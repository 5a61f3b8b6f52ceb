#include "broker/settings/settings_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/small_file.h"
#include "base/text.h"

namespace baton::broker {
namespace {

struct Entry {
  std::string name;
  const toml::node* value = nullptr;

  std::size_t line() const { return value->source().begin.line; }
};

Result<toml::table> parse(std::string_view text, const std::string& path) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return fail(ErrorCode::kInvalidConfig, "{}:{}: not valid TOML, which is UTF-8 with text in quotes: {}",
                path, error.source().begin.line, error.description());
  }
}

void flatten(const toml::table& table, const std::string& prefix, std::vector<Entry>& entries) {
  for (const auto& [key, value] : table) {
    const std::string name = prefix + std::string(key.str());
    // `name = {}` is kept as a value, to be refused; a header with nothing under it is harmless.
    const toml::table* inner = value.as_table();
    if (inner != nullptr && !(inner->is_inline() && inner->empty())) {
      flatten(*inner, name + ".", entries);
    } else {
      entries.push_back({name, &value});
    }
  }
}

std::optional<std::string> scalar_text(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* integer = value.as_integer()) return std::to_string(integer->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* boolean = value.as_boolean()) return boolean->get() ? "true" : "false";
  return std::nullopt;
}

std::optional<std::string> value_text(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr) return scalar_text(value);
  std::string list;
  for (const toml::node& item : *items) {
    const std::optional<std::string> text = scalar_text(item);
    if (!text) return std::nullopt;
    list += list.empty() ? *text : "," + *text;
  }
  return list;
}

}  // namespace

Result<std::vector<Assignment>> read_settings_file(const std::string& path) {
  BATON_ASSIGN(const std::string text, SmallFileReader{"a settings file"}.read(path));
  BATON_ASSIGN(const toml::table document, parse(text, path));
  std::vector<Entry> entries;
  flatten(document, "", entries);
  std::ranges::stable_sort(entries, {}, &Entry::line);

  std::vector<Assignment> assignments;
  std::map<std::string_view, const Entry*> seen;
  for (const Entry& entry : entries) {
    const std::string origin = fmt::format("{}:{}", path, entry.line());
    const std::optional<std::string> value = value_text(*entry.value);
    if (!value) {
      return fail(ErrorCode::kInvalidConfig, "{}: {} needs text, a number, true, false or a list of those",
                  origin, quote(entry.name));
    }
    if (const auto [first, is_new] = seen.emplace(canonical_setting_name(entry.name), &entry); !is_new) {
      return fail(ErrorCode::kInvalidConfig, "{}: {} sets the same thing as {} on line {}; keep one of them",
                  origin, quote(entry.name), quote(first->second->name), first->second->line());
    }
    assignments.push_back({entry.name, *value, origin});
  }
  return assignments;
}

}  // namespace baton::broker
