#pragma once

#include <string>
#include <utility>

#include "base/result.h"
#include "base/server/log.h"

namespace baton {

// Logs the failures of something that is tried again and again, but not the same one twice in a row.
// Not thread-safe.
class FailureLog {
 public:
  // `subject` is as in "cannot elect leaders".
  explicit FailureLog(std::string subject) : subject_(std::move(subject)) {}

  void note(const Status& outcome) {
    const std::string cause = outcome ? "" : outcome.error().message;
    if (std::exchange(last_cause_, cause) != cause && !outcome) log::warn("{}: {}", subject_, cause);
  }

 private:
  const std::string subject_;
  std::string last_cause_;
};

}  // namespace baton
