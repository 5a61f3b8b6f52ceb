#pragma once

#include <baton/client_options.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace baton::client {

// Sends a client's messages to its hook, or its warnings to standard error. Thread-safe; never throws.
class Logger {
 public:
  Logger(std::string client_id, LogHook hook) : client_id_(std::move(client_id)), hook_(std::move(hook)) {}

  const std::string& client_id() const { return client_id_; }

  void write(LogLevel level, std::string_view message) const;

  template <typename... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kInfo, fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kWarning, fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kError, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  std::string client_id_;
  LogHook hook_;
};

}  // namespace baton::client
