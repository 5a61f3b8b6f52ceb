#include "tests/support/skip.h"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace baton::test {

void print_skip(std::string_view needed) { fmt::print("SKIPPED: this test needs {}\n", needed); }

void report_skip(std::string_view needed) {
  if (const char* ci = std::getenv("CI"); ci != nullptr && std::string_view(ci) == "true") {
    throw std::runtime_error(fmt::format("this test needs {}, and CI may skip nothing", needed));
  }
  print_skip(needed);
}

}  // namespace baton::test
