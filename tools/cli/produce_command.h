#pragma once

#include <optional>
#include <string>

#include "tools/cli/connection.h"

namespace baton::cli {

struct ProduceOptions {
  std::string topic;
  std::optional<std::string> key_separator;
  // A key or a value that is exactly this is sent as null.
  std::optional<std::string> null_marker;
  // Whether the input is UTF-8 text as any system saves it. Otherwise every byte but LF is data.
  bool is_text = true;
  NamedValues headers;
  ClientProperties properties;
};

// Sends each line of standard input as a record. Fails, at the end, if any was not delivered.
void produce(const GlobalOptions& global, const ProduceOptions& options);

}  // namespace baton::cli
