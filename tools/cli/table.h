#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace baton::cli {

enum class Align : std::uint8_t { kLeft, kRight };

struct Column {
  std::string_view heading;
  Align align = Align::kLeft;
};

// Aligned columns for people. Cells may hold any bytes: they are made printable. An empty one shows as "-".
class Table {
 public:
  explicit Table(std::vector<Column> columns);

  // One cell for each column.
  void add_row(std::vector<std::string> cells);

  // The headings and the rows, each ending in a newline.
  std::string render() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

// As in "1 member" and "2 members".
std::string counted(std::int64_t count, std::string_view noun);

// The parts with ", " between them.
std::string joined(const std::vector<std::string>& parts);

}  // namespace baton::cli
