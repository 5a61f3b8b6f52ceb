#include "tests/coordinator/scenario.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "tests/support/catch.h"

namespace baton::test {
namespace {

std::set<std::filesystem::path> scenario_files() {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator("tests/scenarios")) {
    if (entry.path().extension() == ".txt") files.insert(entry.path());
  }
  return files;
}

void check_scenario(const std::filesystem::path& file) {
  std::ifstream input(file);
  const std::string expected(std::istreambuf_iterator<char>(input), {});
  const std::string actual = play_scenario(expected);
  if (std::getenv("BATON_REGENERATE") != nullptr) {
    std::ofstream(file) << actual;
    return;
  }
  const std::string same(expected.begin(), std::ranges::mismatch(expected, actual).in1);
  const std::size_t line_start = same.rfind('\n') + 1;
  INFO(file.string() << ", from line " << std::ranges::count(same, '\n') + 1);
  CHECK(actual.substr(line_start) == expected.substr(line_start));
}

TEST_CASE("Every scenario plays as written") {
  const std::set<std::filesystem::path> files = scenario_files();
  REQUIRE(!files.empty());
  for (const std::filesystem::path& file : files) {
    DYNAMIC_SECTION(file.stem().string()) { check_scenario(file); }
  }
}

}  // namespace
}  // namespace baton::test
