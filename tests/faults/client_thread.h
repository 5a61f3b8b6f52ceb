#pragma once

#include <baton/baton.h>

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace baton::test {

// For the clients of a load, whose warnings about each fault would bury the notes.
inline void say_nothing(LogLevel /*level*/, std::string_view /*message*/) {}

// Runs a client of a load. If it fails, a line is added to `violations`, which `mutex` guards.
inline std::jthread client_thread(std::function<void(const std::stop_token&)> work, std::mutex& mutex,
                                  std::vector<std::string>& violations) {
  return std::jthread([work = std::move(work), &mutex, &violations](const std::stop_token& stop) {
    try {
      work(stop);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      violations.push_back(std::string("client error: ") + error.what());
    }
  });
}

}  // namespace baton::test
