#pragma once

#include <string>

#include <stdexcept>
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

// The path of a program that requirements.txt names. The first call on a machine installs them.
inline std::string python_tool(const std::string& name) {
  const Outcome outcome =
      Process({"tools/scripts/python-tools", "tests/support/requirements.txt"}).wait(std::chrono::minutes(5));
  if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);
  return outcome.out.substr(0, outcome.out.find('\n')) + "/" + name;
}

// The value of one series of a node's metrics, or -1 if there is none.
inline double metric_of(const std::string& http_address, const std::string& series) {
  const std::string text = http_get("http://" + http_address + "/metrics").body;
  const std::size_t found = text.find("\n" + series + " ");
  return found == std::string::npos ? -1 : std::stod(text.substr(found + series.size() + 2, 32));
}

}  // namespace baton::test
