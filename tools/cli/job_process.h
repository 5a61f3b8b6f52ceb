#pragma once

#include <baton/queue_consumer.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace baton::cli {

// Runs one command for each job, without a shell. The value is its standard input, and the rest of the job is
// in variables whose names begin with BATON_JOB_. Thread-safe.
class JobCommand {
 public:
  // Throws UsageError if there is no such program.
  explicit JobCommand(std::vector<std::string> arguments);

  // Waits for the command. Fails, with what to keep for the dead letter, unless it exits with 0. Throws
  // std::system_error if it cannot be started.
  Status run(const Job& job) const;

 private:
  std::vector<std::string> arguments_;
  std::filesystem::path program_;
  std::vector<std::string> inherited_;
};

}  // namespace baton::cli
