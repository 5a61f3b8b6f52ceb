#include "tools/cli/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/text.h"

namespace baton::cli {

void require(const Status& status) {
  if (!status) throw std::runtime_error(status.error().message);
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Being open is not enough: if 0 is free, gRPC leaks a close-on-exec descriptor there before main().
    const bool is_inherited = fcntl(stream, F_GETFD) == 0;
    if (is_inherited) continue;
    close(stream);
    open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);  // Takes the lowest free number.
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void print_line(std::string_view text) { print(fmt::format("{}\n", text)); }

void print_error(std::string_view message) {
  std::fputs(fmt::format("baton: {}\n", printable(message)).c_str(), stderr);
}

void print_warning(std::string_view message) { print_error(fmt::format("warning: {}", message)); }

void print_progress(std::string_view message) {
  std::fputs(fmt::format("{}\n", printable(message)).c_str(), stderr);
}

void print_log(LogLevel level, std::string_view message) {
  if (level >= LogLevel::kWarning) print_warning(message);
}

}  // namespace baton::cli
