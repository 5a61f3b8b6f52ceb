#include "tools/cli/table.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/result.h"
#include "base/text.h"

namespace baton::cli {
namespace {

constexpr std::string_view kGutter = "  ";

// In a terminal's columns. fmt knows which characters take two, but shows that only in how it pads.
std::size_t display_width(std::string_view text) {
  const std::size_t field_width = text.size() + 1;
  const std::size_t padding = fmt::formatted_size("{:{}}", text, field_width) - text.size();
  return field_width - padding;
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<std::string> headings;
  for (const Column& column : columns_) headings.emplace_back(column.heading);
  add_row(std::move(headings));
}

void Table::add_row(std::vector<std::string> cells) {
  BATON_CHECK(cells.size() == columns_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = cells[i].empty() ? "-" : printable(cells[i]);
    widths_[i] = std::max(widths_[i], display_width(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::string Table::render() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool is_last = i + 1 == row.size();
      const std::size_t padding = widths_[i] - display_width(row[i]);
      if (columns_[i].align == Align::kRight) text.append(padding, ' ');
      text += row[i];
      if (columns_[i].align == Align::kLeft && !is_last) text.append(padding, ' ');
      text += is_last ? "\n" : kGutter;
    }
  }
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

}  // namespace baton::cli
