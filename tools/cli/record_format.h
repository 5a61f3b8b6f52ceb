#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/placed_record.h"

namespace baton::cli {

// A format string with kcat's placeholders and escapes.
class RecordFormat {
 public:
  // Throws UsageError.
  RecordFormat(std::string_view format, std::string null_marker);

  void append(const PlacedRecord& record, std::string& out) const;

 private:
  struct Piece {
    std::string text;
    char placeholder = 0;  // It follows the text. The last piece has none.
  };

  void append_field(char placeholder, const PlacedRecord& record, std::string& out) const;

  std::vector<Piece> pieces_{1};
  std::string null_marker_;
};

}  // namespace baton::cli
