#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::test {

// Without their line ends. The last needs none.
std::vector<std::string> lines_of(std::string_view text);
std::vector<std::string> sorted_lines(std::string_view text);
// Leaves out a last line that has no end, as that of a program which was killed.
std::vector<std::string> complete_lines_of(std::string_view text);

}  // namespace baton::test
