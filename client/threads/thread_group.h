#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/logger.h"

namespace baton::client {

// The what() of `error`, if it has one.
std::string describe(const std::exception_ptr& error);

// Threads that stop together, and whose first failure goes to their owner. Declare it after all that they
// use.
class ThreadGroup {
 public:
  // `stop` makes every thread end soon. It is called from any thread, any number of times.
  ThreadGroup(const Logger& log, std::function<void()> stop) : log_(log), stop_(std::move(stop)) {}
  ~ThreadGroup() { end(); }

  // Not after wait(). What `body` throws goes to fail().
  void start(std::function<void()> body);
  // Stops the threads, and keeps `error` if it is the first.
  void fail(std::exception_ptr error);
  // Joins the threads and throws the first failure, once. Several threads may call it, but not the group's.
  void wait();
  // Stops and joins the threads, and logs a failure that wait() has not thrown. An owner that handlers may
  // call must do this while it is still whole.
  void end();

 private:
  // Returns the failure that has yet to be reported.
  std::exception_ptr join();

  const Logger& log_;
  std::function<void()> stop_;
  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace baton::client
