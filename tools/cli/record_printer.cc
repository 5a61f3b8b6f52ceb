#include "tools/cli/record_printer.h"

#include "base/ids.h"
#include "tools/cli/json_output.h"
#include "tools/cli/text_output.h"

namespace baton::cli {

RecordPrinter::RecordPrinter(const GlobalOptions& global, const OutputOptions& options)
    : options_(options), as_json_(global.json) {
  if (as_json_ && options.format) fail_usage("give --json or --format, not both");
  if (options.format) format_.emplace(*options.format, options.null_marker);
  if (options.schema_file)
    decoder_.emplace(*options.schema_file, options.message_type, options.import_folders);
}

Status RecordPrinter::append(PlacedRecord record, LineBuffer& lines) {
  std::optional<std::string> decoded;
  if (decoder_ && record.value) {
    Result<std::string> json = decoder_->decode(*record.value);
    if (!json)
      return fail(json.error().code, "{}/{} at offset {}: {}", record.topic, record.partition, record.offset,
                  json.error().message);
    decoded = std::move(*json);
  }
  // JSON keeps the bytes too, so that it can be produced again.
  if (decoded && !as_json_) record.value = *decoded;

  std::string& text = lines.text();
  if (format_) {
    format_->append(record, text);
    lines.end_part();
    return {};
  }
  if (as_json_) {
    text += to_json(record, decoded);
  } else if (is_internal_topic(record.topic)) {
    text += internal_record_text(record.topic, record.key, record.value);
  } else {
    if (options_.key_separator) {
      text += record.key.value_or(options_.null_marker);
      text += *options_.key_separator;
    }
    text += record.value.value_or(options_.null_marker);
  }
  lines.end_line();
  return {};
}

}  // namespace baton::cli
