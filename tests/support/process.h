#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/eventually.h"

namespace baton::test {

// A program, found on PATH unless it has a '/', and its arguments. No shell reads them.
using Arguments = std::vector<std::string>;

struct ProcessOptions {
  // Standard input is a pipe that carries `input` and then ends...
  std::string input;
  // ...unless it stays open for write() until close_input()...
  bool keep_input_open = false;
  // ...or is this file instead.
  std::filesystem::path input_file;

  // Added to the test's own environment, which is passed on without its BATON_* variables.
  std::map<std::string, std::string> environment;
  std::filesystem::path working_directory;
};

struct Outcome {
  // As a shell reports it: 128 plus the signal's number if one ended the process.
  int exit_code = 0;
  std::string out;
  std::string err;
};

// A child process whose output is collected in the background, so that it never blocks on a pipe. It is
// killed on destruction, with its descendants, and when the test process dies. Thread-safe.
class Process {
 public:
  // Sees all of a stream so far. It must not call the Process.
  using Condition = std::function<bool(std::string_view)>;

  // A program that cannot be run exits with 127 and says so on standard error.
  explicit Process(const Arguments& arguments, ProcessOptions options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const;
  bool is_running() const;

  // Queues `text` for standard input and returns at once.
  void write(std::string_view text);
  // Ends standard input after what is queued.
  void close_input();
  // Closes the pipe that standard output goes to, as `| head` does when it has seen enough.
  void close_output();
  // Does nothing once the process has ended.
  void signal(int number);

  // Standard output and standard error so far.
  std::string out() const;
  std::string err() const;

  // False if the process ends, or `patience` runs out, before the stream holds `text` or meets `condition`.
  [[nodiscard]] bool wait_for_out(std::string_view text, Millis patience = kPatience) const;
  [[nodiscard]] bool wait_for_err(std::string_view text, Millis patience = kPatience) const;
  [[nodiscard]] bool wait_for_out(const Condition& condition, Millis patience = kPatience) const;
  [[nodiscard]] bool wait_for_err(const Condition& condition, Millis patience = kPatience) const;

  // Waits for the end. Throws, which fails the test, if `patience` runs out first.
  Outcome wait(Millis patience = kPatience) const;
  // signal(), then wait().
  Outcome stop(int signal_number = SIGTERM);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Runs a program to its end.
Outcome run_program(const Arguments& arguments, std::string input = {});

}  // namespace baton::test
