#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace baton {

// Which tombstones (records with a null value) a view keeps. They rarely have the headers of the records that
// they delete.
enum class ViewTombstones : std::uint8_t {
  kMatching,  // Only those whose headers match. A table that is built from the view may keep deleted keys.
  kAll,  // Whatever their headers. Readers then see the keys of deleted records that the view leaves out.
};

// A read-only topic that is computed from another as it is read. Consumers take it for any other topic.
struct ViewDefinition {
  std::string source;
  // Each is "key=PATTERN" or "header.NAME=PATTERN", where `*` stands for one dot-separated word and `#` for
  // any number. A record must fit one pattern of each field that is named.
  std::vector<std::string> match{};
  // Splits each partition of the source by key, so that this many times more consumers can share it.
  std::int32_t lanes = 1;
  // Must be chosen if the view matches by header and its source is compacted. Otherwise it is kMatching.
  std::optional<ViewTombstones> tombstones{};

  friend bool operator==(const ViewDefinition&, const ViewDefinition&) = default;
};

}  // namespace baton
