#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <limits>
#include <numeric>

namespace baton {
namespace {

constexpr std::size_t kLongestQuote = 120;

// Debian builds Abseil with a string_view of its own.
absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
std::string_view from_absl(absl::string_view text) { return {text.data(), text.size()}; }

// The length of the valid UTF-8 character that starts `text`, or 0.
std::size_t utf8_character_length(std::string_view text) {
  constexpr std::size_t kLongest = 4;
  const char* next = text.data();
  if (utf8::find_invalid(next, next + std::min(text.size(), kLongest)) != next) utf8::unchecked::next(next);
  return static_cast<std::size_t>(next - text.data());
}

// C0 controls, DEL, and the C1 controls U+0080 to U+009F.
bool is_control(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return first < 0x20 || first == 0x7f;
  return first == 0xc2 && static_cast<unsigned char>(character[1]) < 0xa0;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced =
          diagonal + (absl::ascii_tolower(from) == absl::ascii_tolower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Either few edits part them, or one is a part or an abbreviation of the other.
bool are_alike(std::string_view a, std::string_view b, std::size_t distance) {
  constexpr std::size_t kShortestPart = 4;
  if (a.size() > b.size()) std::swap(a, b);
  if (distance < a.size() && distance <= std::max<std::size_t>(2, b.size() / 3)) return true;
  return a.size() >= kShortestPart && distance == b.size() - a.size() && (a[0] == b[0] || b.contains(a));
}

}  // namespace

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  while (true) {
    const char* const invalid = utf8::find_invalid(text.begin(), text.end());
    utf8::utf8to16(text.begin(), invalid, std::back_inserter(units));
    if (invalid == text.end()) return units;
    units += u'\ufffd';
    text = {invalid + 1, text.end()};
  }
}

std::optional<std::string> from_utf16(std::u16string_view units) {
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return std::nullopt;
  }
}

bool is_ascii_word(std::string_view text, std::string_view others) {
  return !text.empty() &&
         std::ranges::all_of(text, [others](char c) { return absl::ascii_isalnum(c) || others.contains(c); });
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = utf8_character_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_control(character)) {
      for (const char byte : character) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      out += character;
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string quote(std::string_view text) {
  return fmt::format("'{}{}'", printable(text.substr(0, kLongestQuote)),
                     text.size() > kLongestQuote ? "..." : "");
}

// Not Abseil's, which also strips a vertical tab, and so would change what stored view conditions mean.
std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split_list(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(to_absl(text), separator)) {
    if (const std::string_view item = trim(from_absl(part)); !item.empty()) parts.push_back(item);
  }
  return parts;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(to_absl(a), to_absl(b));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stopped, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stopped != end) return std::nullopt;
  return value;
}

std::string in_re2_syntax(std::string_view pattern) {
  std::string spelt;
  bool is_in_class = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (!is_in_class && rest.starts_with("(?<") && !rest.starts_with("(?<=") && !rest.starts_with("(?<!")) {
      spelt += "(?P";
      ++at;
    } else if (rest.starts_with('\\')) {
      spelt += pattern.substr(at++, 2);
    } else {
      if (rest.front() == '[' || rest.front() == ']') is_in_class = rest.front() == '[';
      spelt += rest.front();
    }
  }
  return spelt;
}

std::string nearest_hint(std::string_view text, std::span<const std::string_view> candidates) {
  text = text.substr(0, kLongestQuote);  // Bounds the work for a huge input.
  std::optional<std::string_view> best;
  std::size_t best_distance = std::numeric_limits<std::size_t>::max();
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(text, candidate);
    if (distance < best_distance && are_alike(text, candidate, distance)) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best ? "; the nearest is " + quote(*best) : "";
}

}  // namespace baton
