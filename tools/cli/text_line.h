#pragma once

#include <string_view>

#include "base/result.h"

// Lines of text as editors save them. Each failure names the cause and the remedy.
namespace baton::cli {

// Fails if the input's first bytes show it to be UTF-16 or UTF-32, of which no line can be read.
Status check_encoding(std::string_view first_bytes);

// Whether it is an empty file as some editors save one.
bool is_only_a_mark(std::string_view input);

// The line without a byte-order mark or the CR of a CRLF. Fails unless it is one line of UTF-8.
Result<std::string_view> clean_line(std::string_view line);

}  // namespace baton::cli
