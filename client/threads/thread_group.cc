#include "client/threads/thread_group.h"

#include "base/text.h"
#include "client/errors.h"

namespace baton::client {
namespace {

thread_local const ThreadGroup* group_of_this_thread = nullptr;

}  // namespace

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

void ThreadGroup::start(std::function<void()> body) {
  threads_.emplace_back([this, body = std::move(body)] {
    group_of_this_thread = this;
    try {
      body();
    } catch (...) {
      fail(std::current_exception());
    }
  });
}

void ThreadGroup::fail(std::exception_ptr error) {
  stop_();
  const std::lock_guard lock(failure_mutex_);
  if (!failure_) failure_ = std::move(error);
}

void ThreadGroup::wait() {
  if (group_of_this_thread == this) {
    raise(ErrorCode::kIllegalState, "a handler cannot wait for its own end; call stop() instead");
  }
  if (const auto failure = join()) std::rethrow_exception(failure);
}

void ThreadGroup::end() {
  stop_();
  if (const auto failure = join()) log_.error("consuming has failed: {}", printable(describe(failure)));
}

std::exception_ptr ThreadGroup::join() {
  const std::lock_guard joining(threads_mutex_);
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  const std::lock_guard lock(failure_mutex_);
  return std::exchange(failure_, nullptr);
}

}  // namespace baton::client
