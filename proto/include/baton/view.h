#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace baton {

// A read-only topic that is computed from another as it is read. Consumers take it for any other topic.
struct ViewDefinition {
  std::string source;
  // Each is "key=PATTERN" or "header.NAME=PATTERN", where `*` stands for one dot-separated word and `#` for
  // any number. A record must fit one pattern of each field that is named.
  std::vector<std::string> match{};
  // Splits each partition of the source by key, so that this many times more consumers can share it.
  std::int32_t lanes = 1;

  friend bool operator==(const ViewDefinition&, const ViewDefinition&) = default;
};

}  // namespace baton
