#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

bool is_utf8(std::string_view text);

// A byte that is not UTF-8 becomes U+FFFD.
std::u16string to_utf16(std::string_view text);
// Nothing if it holds half of a surrogate pair.
std::optional<std::string> from_utf16(std::u16string_view units);

// Whether `text` is ASCII letters, digits and `others`, and not empty.
bool is_ascii_word(std::string_view text, std::string_view others);

// Makes users' text safe for one line of a log or a terminal: control characters and bytes that are
// not UTF-8 become \xNN. The result is valid UTF-8.
std::string printable(std::string_view text);

// printable(), in single quotes, and cut short if long. For users' text inside an error message.
std::string quote(std::string_view text);

std::string_view trim(std::string_view text);

// The trimmed, non-empty parts of a list such as "a, b".
std::vector<std::string_view> split_list(std::string_view text, char separator = ',');

// ASCII only.
bool equals_ignoring_case(std::string_view a, std::string_view b);

// A whole decimal number with an optional '-', and nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

// A regular expression with each (?<name>...) spelt as (?P<name>...), the only form that older RE2 takes.
std::string in_re2_syntax(std::string_view pattern);

// As in "; the nearest is 'retention.ms'", to end a message about a word that is not known. It is empty
// unless `text` looks like a misspelt, shortened or lengthened form of a candidate.
std::string nearest_hint(std::string_view text, std::span<const std::string_view> candidates);

}  // namespace baton
