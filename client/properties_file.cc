// The syntax of java.util.Properties, for <baton/properties.h>.

#include <baton/properties.h>

#include <algorithm>
#include <charconv>

#include "base/small_file.h"
#include "base/text.h"
#include "client/errors.h"

namespace baton {
namespace client {
namespace {

constexpr SmallFileReader kPropertiesFiles{"a properties file", std::size_t{16} << 20};
constexpr std::string_view kBlanks = " \t\f";
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

std::optional<std::string> decode_utf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  const std::size_t high = bytes.starts_with(kBigEndianMark) ? 0 : 1;
  const auto byte = [bytes](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  std::u16string units;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    units += static_cast<char16_t>(byte(at + high) << 8 | byte(at + 1 - high));
  }
  return from_utf16(units);
}

// The text without its byte-order mark. Comments may be in any encoding that extends ASCII.
std::optional<std::string> decode(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with(kLittleEndianMark) || bytes.starts_with(kBigEndianMark);
  std::optional<std::string> text = is_utf16 ? decode_utf16(bytes) : std::string(bytes);
  if (!text || text->contains('\0')) return std::nullopt;
  if (text->starts_with(kUtf8Mark)) text->erase(0, kUtf8Mark.size());
  return text;
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// Whether a backslash would escape the character that comes after `text`.
bool ends_in_escape(std::string_view text) {
  const std::size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

// Yields one entry at a time: its continuation lines joined, and comments and blank lines left out.
class EntryReader {
 public:
  explicit EntryReader(std::string_view text) : rest_(text) {}

  std::optional<std::string> next() {
    std::string entry;
    while (entry.empty() && !rest_.empty()) {
      std::string_view line = next_line();
      if (line.starts_with('#') || line.starts_with('!')) continue;
      first_line_ = lines_read_;
      for (; ends_in_escape(line); line = next_line()) entry += line.substr(0, line.size() - 1);
      entry += line;
    }
    if (entry.empty()) return std::nullopt;
    return entry;
  }

  // Where the latest entry began, counting from 1.
  std::size_t line_number() const { return first_line_; }

 private:
  std::string_view next_line() {
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++lines_read_;
    return skip_blanks(line);
  }

  std::string_view rest_;
  std::size_t lines_read_ = 0;
  std::size_t first_line_ = 0;
};

// The name and the value, both still escaped.
std::pair<std::string_view, std::string_view> split_entry(std::string_view entry) {
  std::size_t end = 0;
  while (end < entry.size() && entry[end] != '=' && entry[end] != ':' && !kBlanks.contains(entry[end])) {
    end += entry[end] == '\\' ? 2 : 1;
  }
  const std::string_view name = entry.substr(0, end);
  std::string_view value = skip_blanks(entry.substr(name.size()));
  if (value.starts_with('=') || value.starts_with(':')) value = skip_blanks(value.substr(1));
  std::size_t length = value.find_last_not_of(kBlanks) + 1;
  if (ends_in_escape(value.substr(0, length))) ++length;
  return {name, value.substr(0, length)};
}

// Takes a whole run of \uXXXX escapes from `text`, since one character may need two of them.
Result<std::string> take_unicode_escapes(std::string_view& text) {
  constexpr std::size_t kLength = std::string_view("\\uXXXX").size();
  std::u16string units;
  for (; text.starts_with("\\u"); text.remove_prefix(kLength)) {
    const std::string_view escape = text.substr(0, kLength);
    std::uint16_t unit = 0;
    const char* end = std::from_chars(escape.data() + 2, escape.data() + escape.size(), unit, 16).ptr;
    if (static_cast<std::size_t>(end - escape.data()) != kLength) {
      return fail(ErrorCode::kInvalidConfig,
                  R"(has \u without four hexadecimal digits; write a backslash as \\)");
    }
    units += static_cast<char16_t>(unit);
  }
  std::optional<std::string> characters = from_utf16(units);
  if (!characters)
    return fail(ErrorCode::kInvalidConfig, R"(has a \u escape that is half of a surrogate pair)");
  return std::move(*characters);
}

char escaped_character(char letter) {
  const std::size_t index = std::string_view("tnrf").find(letter);
  return index == std::string_view::npos ? letter : "\t\n\r\f"[index];
}

// A failure's message is the end of a sentence, and leaves out the text, which may be a password.
Result<std::string> unescape(std::string_view text) {
  if (!is_utf8(text)) return fail(ErrorCode::kInvalidConfig, "is not UTF-8; save the file as UTF-8");
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      BATON_ASSIGN(const std::string characters, take_unicode_escapes(text));
      plain += characters;
    } else if (text.starts_with('\\') && text.size() > 1) {
      plain += escaped_character(text[1]);
      text.remove_prefix(2);
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

void handle_entry(std::string_view entry, const PropertyHandler& handler) {
  const auto [escaped_name, escaped_value] = split_entry(entry);
  const Result<std::string> name = unescape(escaped_name);
  if (!name) raise(ErrorCode::kInvalidConfig, "the name {} {}", quote(escaped_name), name.error().message);
  const Result<std::string> value = unescape(escaped_value);
  if (!value) raise(ErrorCode::kInvalidConfig, "the value of {} {}", quote(*name), value.error().message);
  handler(*name, *value);
}

void for_each_property(std::string_view bytes, std::string_view source, const PropertyHandler& handler) {
  const std::optional<std::string> text = decode(bytes);
  if (!text)
    raise(ErrorCode::kInvalidConfig,
          "{} is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8", source);
  EntryReader reader(*text);
  while (const std::optional<std::string> entry = reader.next()) {
    try {
      handle_entry(*entry, handler);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}, line {}: {}", source, reader.line_number(), error.what()));
    }
  }
}

}  // namespace
}  // namespace client

void for_each_property_in_file(const std::filesystem::path& file, const PropertyHandler& handler) {
  client::for_each_property(client::value_or_raise(client::kPropertiesFiles.read(file.native())),
                            printable(file.native()), handler);
}

void for_each_property_in_text(std::string_view text, const PropertyHandler& handler) {
  client::for_each_property(text, "the properties text", handler);
}

}  // namespace baton
