#pragma once

#include <optional>

#include "tools/cli/commands.h"
#include "tools/cli/line_writer.h"
#include "tools/cli/protobuf_decoder.h"
#include "tools/cli/record_format.h"

namespace baton::cli {

// Gives records the form that the flags of `consume` and `search` ask for.
class RecordPrinter {
 public:
  // `options` must outlive it. Throws UsageError.
  RecordPrinter(const GlobalOptions& global, const OutputOptions& options);

  // Fails, naming the record, if its value does not fit the schema. It then appends nothing.
  Status append(PlacedRecord record, LineBuffer& lines);

 private:
  const OutputOptions& options_;
  const bool as_json_;
  std::optional<RecordFormat> format_;
  std::optional<ProtobufDecoder> decoder_;
};

}  // namespace baton::cli
