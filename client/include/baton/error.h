#pragma once

#include <baton/error_code.h>

#include <stdexcept>
#include <string>

namespace baton {

// What the SDK throws when it cannot retry, or has run out of time to. what() names the cause in one line.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace baton
