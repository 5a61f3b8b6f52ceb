#include "tools/cli/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/text.h"

namespace baton::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
std::atomic<bool> shows_status = false;

}  // namespace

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
  StatusLine::erase();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void print_line(std::string_view text) { print(fmt::format("{}\n", text)); }

void print_error(std::string_view message) { print_progress(fmt::format("baton: {}", message)); }

void print_warning(std::string_view message) { print_error(fmt::format("warning: {}", message)); }

void print_progress(std::string_view message) {
  StatusLine::erase();
  std::fputs(fmt::format("{}\n", printable(message)).c_str(), stderr);
}

StatusLine::StatusLine(bool is_wanted)
    : next_draw_(is_wanted && isatty(STDERR_FILENO) != 0 ? steady_now() + Millis(500) : Instant::max()) {}

void StatusLine::draw(std::string_view text) {
  next_draw_ = steady_now() + Millis(200);
  shows_status = true;
  std::fputs(fmt::format("{}{}", kEraseLine, text).c_str(), stderr);
}

void StatusLine::erase() {
  if (shows_status.exchange(false)) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

void print_log(LogLevel level, std::string_view message) {
  if (level >= LogLevel::kWarning) print_warning(message);
}

}  // namespace baton::cli
