#pragma once

#include <baton/record.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

// The chores that every example shares: arguments, Ctrl-C and output.
namespace example {

// Throws unless the command line has exactly one argument for each of `names`.
template <typename... Names>
auto arguments(int argc, char** argv, Names... names) {
  if (argc != 1 + sizeof...(names)) {
    throw std::invalid_argument(("usage: " + std::string(argv[0])) + ((" " + std::string(names)) + ...));
  }
  std::array<std::string, sizeof...(names)> values;
  for (std::string& value : values) value = *++argv;
  return values;
}

inline void handle_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

// False once SIGINT or SIGTERM has arrived. Until the first call, those end the program as usual.
inline bool running() {
  static std::atomic<bool> stopped = false;
  handle_signals([](int) { stopped = true; });
  return !stopped;
}

// While it exists, SIGINT and SIGTERM call service.stop().
template <typename Service>
class StopOnSignal {
 public:
  explicit StopOnSignal(Service& service) {
    static std::atomic<Service*> target;
    target = &service;
    handle_signals([](int) { target.load()->stop(); });
  }
  ~StopOnSignal() { handle_signals(SIG_DFL); }
};

// Lines from several threads do not mix.
inline void print(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

// As in "orders/3@17 ann paid".
inline std::string describe(const baton::Record& record) {
  return to_string(record.topic_partition()) + "@" + std::to_string(record.offset()) + " " +
         std::string(record.key()) + " " + std::string(record.value());
}

// Returns the exit code.
inline int report(const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace example
