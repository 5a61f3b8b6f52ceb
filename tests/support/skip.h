#pragma once

#include <unistd.h>

#include <string_view>

#include "tests/support/programs.h"

namespace baton::test {

// Prints the line that makes CTest list the test as skipped.
void print_skip(std::string_view needed);
// The same, but with CI=true it fails the test instead.
void report_skip(std::string_view needed);

}  // namespace baton::test

// Each leaves the test case unless the machine has what it needs.
#define SKIP_UNLESS(condition, needed)      \
  do {                                      \
    if (!(condition)) {                     \
      ::baton::test::report_skip((needed)); \
      return;                               \
    }                                       \
  } while (false)
#define SKIP_UNLESS_ROOT() SKIP_UNLESS(::geteuid() == 0, "root")
#define SKIP_UNLESS_INSTALLED(program) SKIP_UNLESS(::baton::test::is_installed(program), program)
