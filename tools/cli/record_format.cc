#include "tools/cli/record_format.h"

#include <charconv>
#include <utility>

#include "base/buffer.h"
#include "base/text.h"
#include "tools/cli/console.h"

namespace baton::cli {
namespace {

// Takes what follows a backslash off `rest`.
char take_escaped(std::string_view& rest) {
  constexpr std::string_view kLetters = R"(nrt\)";
  constexpr std::string_view kMeanings = "\n\r\t\\";
  const std::string_view escape = rest.substr(0, rest.starts_with('x') ? 3 : 1);
  rest.remove_prefix(escape.size());
  if (escape.size() == 1 && kLetters.contains(escape)) return kMeanings[kLetters.find(escape)];
  unsigned char byte = 0;
  if (escape.size() != 3 || std::from_chars(escape.begin() + 1, escape.end(), byte, 16).ptr != escape.end())
    fail_usage(R"(--format: \{} is not one of \n, \r, \t, \\ and \xNN)", printable(escape));
  return static_cast<char>(byte);
}

std::int32_t size_or_null(NullableBytes bytes) {
  return bytes ? static_cast<std::int32_t>(bytes->size()) : -1;
}

}  // namespace

RecordFormat::RecordFormat(std::string_view format, std::string null_marker)
    : null_marker_(std::move(null_marker)) {
  constexpr std::string_view kPlaceholders = "tpoTkKsSRh";
  if (!format.contains('%'))
    fail_usage(R"(--format: {} has no placeholder, as '%k=%s\n' has; for JSON, give --json)", quote(format));
  while (!format.empty()) {
    const char next = format.front();
    format.remove_prefix(1);
    if (next != '%') {
      pieces_.back().text += next == '\\' ? take_escaped(format) : next;
      continue;
    }
    if (format.starts_with('%')) {
      pieces_.back().text += '%';
    } else if (!format.empty() && kPlaceholders.contains(format.front())) {
      pieces_.back().placeholder = format.front();
      pieces_.emplace_back();
    } else {
      fail_usage("--format: %{} is not one of %t %p %o %T %k %K %s %S %R %h %%",
                 printable(format.substr(0, 1)));
    }
    format.remove_prefix(1);
  }
}

void RecordFormat::append(const PlacedRecord& record, std::string& out) const {
  for (const auto& [text, placeholder] : pieces_) {
    out += text;
    append_field(placeholder, record, out);
  }
}

void RecordFormat::append_field(char placeholder, const PlacedRecord& record, std::string& out) const {
  switch (placeholder) {
    case 't':
      out += record.topic;
      break;
    case 'p':
      out += std::to_string(record.partition);
      break;
    case 'o':
      out += std::to_string(record.offset);
      break;
    case 'T':
      out += std::to_string(record.timestamp);
      break;
    case 'k':
    case 's':
      out += (placeholder == 'k' ? record.key : record.value).value_or(null_marker_);
      break;
    case 'K':
    case 'S':
      out += std::to_string(size_or_null(placeholder == 'K' ? record.key : record.value));
      break;
    case 'R':
      store_big_endian(extend(out, sizeof(std::int32_t)).data(), size_or_null(record.value));
      break;
    case 'h':
      for (std::string_view separator; const auto& [name, value] : record.headers)
        out += fmt::format("{}{}={}", std::exchange(separator, ","), name, value.value_or("NULL"));
      break;
    default:
      break;
  }
}

}  // namespace baton::cli
