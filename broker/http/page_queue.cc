#include "broker/http/page_queue.h"

#include "base/server/log.h"

namespace baton::broker::http_door {
namespace {

constexpr std::size_t kMaxPagesInTheMaking = 16;
constexpr std::size_t kMaxWaitingPages = 256;

}  // namespace

void PageQueue::make(Page page, std::shared_ptr<const Visit> visit, Reply done) {
  thread_->post([self = shared_from_this(),
                 order = Order{std::move(page), std::move(visit), std::move(done)}]() mutable {
    if (self->waiting_.size() == kMaxWaitingPages) {
      const std::string cause = fmt::format("{} pages are waiting already; try again", kMaxWaitingPages);
      log::refusal("refusing an HTTP request: " + cause);
      return order.done(Response{HttpStatus::kUnavailable, cause + "\n"});
    }
    self->waiting_.push_back(std::move(order));
    self->begin_next();
  });
}

void PageQueue::begin_next() {
  if (waiting_.empty() || in_the_making_ == kMaxPagesInTheMaking) return;
  Order order = std::move(waiting_.front());
  waiting_.pop_front();
  ++in_the_making_;
  order.page(*order.visit, [weak = weak_from_this(), thread = thread_,
                            done = std::move(order.done)](Result<Response> page) mutable {
    done(std::move(page));
    thread->post([weak] {
      const auto self = weak.lock();
      if (!self) return;
      --self->in_the_making_;
      self->begin_next();
    });
  });
}

}  // namespace baton::broker::http_door
