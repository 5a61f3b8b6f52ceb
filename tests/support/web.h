#pragma once

#include <string>

#include "tests/support/process.h"

namespace baton::test {

struct WebReply {
  int status = 0;  // 0 if there was no answer.
  std::string body;
};

// By curl, with any further flags of its.
inline WebReply http_get(const std::string& url, Arguments flags = {}) {
  flags.insert(flags.begin(), {"curl", "--disable", "--silent", "--globoff", "--noproxy", "*", "--write-out",
                               "%{stderr}%{http_code}", url});
  const Outcome outcome = run_program(flags);
  return {std::stoi(outcome.err), outcome.out};
}

}  // namespace baton::test
