#include "base/result.h"

#include <cstdio>
#include <cstdlib>

namespace baton {

void invariant_broken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: a bug in Baton: expected {}\n", file, line, condition);
  std::abort();
}

}  // namespace baton
