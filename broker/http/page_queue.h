#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "base/server/thread_pool.h"
#include "broker/http/routes.h"

namespace baton::broker::http_door {

// Makes the console's pages, a few at a time, since each holds the replies that it is made from. The pages
// have a thread of their own, so that they delay neither the health checks nor the metrics. Thread-safe.
class PageQueue : public std::enable_shared_from_this<PageQueue> {
 public:
  const std::shared_ptr<ThreadPool>& thread() const { return thread_; }

  // Fails at once if too many pages are waiting.
  void make(Page page, std::shared_ptr<const Visit> visit, Reply done);

 private:
  struct Order {
    Page page;
    std::shared_ptr<const Visit> visit;
    Reply done;
  };

  void begin_next();

  const std::shared_ptr<ThreadPool> thread_ = std::make_shared<ThreadPool>("console", 1);
  // These belong to that thread.
  std::deque<Order> waiting_;
  std::size_t in_the_making_ = 0;
};

}  // namespace baton::broker::http_door
