#pragma once

#include <baton/client_options.h>
#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/result.h"

// How commands speak: results on standard output, everything else on standard error. They fail by throwing.
namespace baton::cli {

// A mistake in the arguments.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command may or may not have taken effect, so running it again is not safe.
class UnknownOutcome : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_command(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

// Fails the command unless `status` is a success.
void require(const Status& status);

// Call first. If a standard stream is closed, a library's socket could take its number, and records would
// be written there. This holds the number with a descriptor on which reading or writing fails.
void reserve_standard_streams();

// Writes and flushes standard output. Throws std::system_error if it cannot.
void print(std::string_view text);
void print_line(std::string_view text);

// One printable line on standard error. Thread-safe.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_progress(std::string_view message);

// Shows a long command's progress in one line, if standard error is a terminal. Any other output erases it,
// and so does its destructor.
class StatusLine {
 public:
  explicit StatusLine(bool is_wanted = true);
  ~StatusLine() { erase(); }

  // It may be called for every record: it draws a few times a second, and not in the first half.
  template <typename... Args>
  void show(fmt::format_string<Args...> format, Args&&... args) {
    if (next_draw_ != Instant::max() && steady_now() >= next_draw_)
      draw(fmt::format(format, std::forward<Args>(args)...));
  }

  // Thread-safe.
  static void erase();

 private:
  void draw(std::string_view text);

  Instant next_draw_;
};

// A LogHook that shows the SDK's warnings and errors.
void print_log(LogLevel level, std::string_view message);

}  // namespace baton::cli
