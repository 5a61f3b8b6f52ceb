#include "client/logger.h"

#include <cstdio>

#include "base/text.h"

namespace baton::client {

void Logger::write(LogLevel level, std::string_view message) const {
  if (hook_) {
    try {
      hook_(level, message);
    } catch (...) {
      // There is nowhere left to report a broken log hook, and it must not end an I/O thread.
    }
  } else if (level >= LogLevel::kWarning) {
    const std::string line = fmt::format("{}: {}: {}\n", printable(client_id_),
                                         level == LogLevel::kError ? "error" : "warning", message);
    std::fwrite(line.data(), 1, line.size(), stderr);
  }
}

}  // namespace baton::client
