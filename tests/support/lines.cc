#include "tests/support/lines.h"

#include <algorithm>

namespace baton::test {

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

std::vector<std::string> sorted_lines(std::string_view text) {
  std::vector<std::string> lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> complete_lines_of(std::string_view text) {
  return lines_of(text.substr(0, text.rfind('\n') + 1));
}

}  // namespace baton::test
