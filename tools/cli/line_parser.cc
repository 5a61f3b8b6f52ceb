#include "tools/cli/line_parser.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "proto/json/records.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
// UTF-32's little-endian mark begins with UTF-16's, so it comes first.
constexpr std::array kWideMarks{std::pair("\xff\xfe\0\0"sv, "UTF-32"), std::pair("\0\0\xfe\xff"sv, "UTF-32"),
                                std::pair("\xff\xfe"sv, "UTF-16"), std::pair("\xfe\xff"sv, "UTF-16")};

// Sending such lines as text would succeed, and store other records than those that were exported.
bool is_exported_record(std::string_view line) {
  const Result<json::Input> object = json::parse(line);
  return object && object->contains("timestamp_type") && object->contains("offset") &&
         json::read_record(*object);
}

}  // namespace

bool LineParser::is_only_a_mark(std::string_view first_bytes) const {
  return options_.is_text && first_bytes == kUtf8Mark;
}

Status LineParser::check_start(std::string_view first_bytes, std::string_view first_line) const {
  if (!options_.format && is_exported_record(first_line)) {
    return fail(ErrorCode::kInvalidArgument,
                "the input is what `consume --json` prints; give --format json to store those records, or "
                "--format text to store each line as a value");
  }
  if (!options_.is_text) return {};
  for (const auto& [mark, name] : kWideMarks) {
    if (first_bytes.starts_with(mark))
      return refuse(fmt::format("the input is {0}; convert it with `iconv -f {0} -t UTF-8`", name));
  }
  if (!first_bytes.contains('\0')) return {};
  return refuse("the input has NUL bytes, as UTF-16 has; convert it to UTF-8 with iconv");
}

Result<const ProducerRecord*> LineParser::parse(std::string_view line) {
  const bool is_json = options_.format == InputFormat::kJson;
  if (options_.is_text) {
    BATON_ASSIGN(line, clean(line));
  }
  const bool needs_content = is_json || (options_.key_separator && !line.contains(*options_.key_separator));
  if (needs_content && (options_.is_text ? trim(line) : line).empty()) return nullptr;
  record_.headers.clear();
  BATON_TRY(is_json ? read_json(line) : split(line));
  for (const auto& [name, value] : options_.headers) record_.headers.push_back({name, value});
  return &record_;
}

// The line without a byte-order mark or the CR of a CRLF. Fails unless it is one line of UTF-8.
Result<std::string_view> LineParser::clean(std::string_view line) const {
  // Files that were joined have a mark at the start of each.
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.contains('\r')) return refuse("it has a CR that may end a line; use one kind of line end");
  // In JSON it is either a part of a string, or malformed.
  if (options_.format != InputFormat::kJson && line.contains(kUtf8Mark))
    return refuse("it has a byte-order mark inside, as where files were joined without a line end; mend it");
  if (line.contains('\0') || !is_utf8(line))
    return refuse("it is not UTF-8 text; convert it, as with `iconv -f WINDOWS-1252 -t UTF-8`");
  return line;
}

Status LineParser::split(std::string_view line) {
  const auto field = [this](std::string_view bytes) {
    return bytes == options_.null_marker ? RecordField() : RecordField(bytes);
  };
  if (const auto& separator = options_.key_separator) {
    const std::size_t key_length = line.find(*separator);
    if (key_length == std::string_view::npos)
      return fail(ErrorCode::kInvalidArgument, "no key separator {} in {}", quote(*separator), quote(line));
    record_.key = field(line.substr(0, key_length));
    line.remove_prefix(key_length + separator->size());
  }
  record_.value = field(line);
  return {};
}

Status LineParser::read_json(std::string_view line) {
  BATON_ASSIGN(const json::Input object, json::parse(line));
  BATON_ASSIGN(json::GivenRecord given, json::read_record(object));
  if (options_.keeps_partitions) {
    if (!given.partition) return fail(ErrorCode::kInvalidArgument, "--keep-partitions needs its 'partition'");
    if (*given.partition >= partition_count_) {
      return fail(ErrorCode::kInvalidArgument, "it is for partition {}, but the topic has {}",
                  *given.partition, counted(partition_count_, "partition"));
    }
    record_.partition = given.partition;
  }
  record_.timestamp = given.timestamp;
  record_.key = std::move(given.key);
  record_.value = std::move(given.value);
  for (json::GivenHeader& header : given.headers)
    record_.headers.push_back({std::move(header.name), std::move(header.value)});
  return {};
}

std::unexpected<Failure> LineParser::refuse(std::string_view cause) const {
  return fail(ErrorCode::kInvalidArgument, "{}{}", cause,
              options_.format == InputFormat::kJson ? "" : ", or give --no-crlf to send every byte as it is");
}

}  // namespace baton::cli
