#pragma once

#include <boost/asio/io_context.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "broker/net/socket.h"

namespace baton::broker::net {

// Its thread works in rounds (round.h): a round ends once the events that were ready have been handled. This
// header is heavy, and only for this folder.
class AsioLoop final : public Loop, public std::enable_shared_from_this<AsioLoop> {
 public:
  explicit AsioLoop(std::string thread_name);

  void post(Task task) override;
  std::shared_ptr<Executor> handle() override { return shared_from_this(); }
  bool is_this_thread() const override;

  boost::asio::io_context& context() { return *context_; }

  // Joins the thread, unless that has been done.
  void stop();
  // Call it after stop(). The tasks own the connections, which own this loop.
  void drop_tasks();

 private:
  void wake();  // Call it with the mutex held.
  void run_tasks();

  std::mutex mutex_;
  std::unique_ptr<boost::asio::io_context> context_ = std::make_unique<boost::asio::io_context>(1);
  std::vector<Task> tasks_;
  bool is_woken_ = false;      // run_tasks() has been posted.
  bool is_wake_owed_ = false;  // Another thread will see to that at the end of its round.

  std::vector<Task> running_;
  std::thread thread_;
};

}  // namespace baton::broker::net
