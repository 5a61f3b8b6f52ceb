#include "tools/cli/text_line.h"

#include <array>
#include <utility>

#include "base/text.h"

namespace baton::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
// UTF-32's little-endian mark begins with UTF-16's, so it comes first.
constexpr std::array kWideMarks{std::pair("\xff\xfe\0\0"sv, "UTF-32"), std::pair("\0\0\xfe\xff"sv, "UTF-32"),
                                std::pair("\xff\xfe"sv, "UTF-16"), std::pair("\xfe\xff"sv, "UTF-16")};

std::unexpected<Failure> refuse(std::string_view cause) {
  return fail(ErrorCode::kInvalidArgument, "{}, or give --no-crlf to send every byte as it is", cause);
}

}  // namespace

Status check_encoding(std::string_view first_bytes) {
  for (const auto& [mark, name] : kWideMarks) {
    if (!first_bytes.starts_with(mark)) continue;
    return refuse(fmt::format("the input is {0}; convert it with `iconv -f {0} -t UTF-8`", name));
  }
  if (!first_bytes.contains('\0')) return {};
  return refuse("the input has NUL bytes, as UTF-16 has; convert it to UTF-8 with iconv");
}

bool is_only_a_mark(std::string_view input) { return input == kUtf8Mark; }

Result<std::string_view> clean_line(std::string_view line) {
  // Files that were joined have a mark at the start of each.
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.contains('\r')) return refuse("it has a CR that may end a line; use one kind of line end");
  if (line.contains(kUtf8Mark))
    return refuse("it has a byte-order mark inside, as where files were joined without a line end; mend it");
  if (line.contains('\0') || !is_utf8(line)) {
    return refuse("it is not UTF-8 text; convert it, as with `iconv -f WINDOWS-1252 -t UTF-8`");
  }
  return line;
}

}  // namespace baton::cli
