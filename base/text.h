#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

// The length of the valid UTF-8 character that starts `text`, or 0.
std::size_t utf8_character_length(std::string_view text);

bool is_utf8(std::string_view text);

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

// The candidate that the fewest edits turn `text` into, for "did you mean" hints.
std::string_view nearest(std::string_view text, std::span<const std::string_view> candidates);

}  // namespace baton
