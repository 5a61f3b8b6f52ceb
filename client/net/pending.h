#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "base/result.h"

namespace baton::client {

template <typename T>
using Callback = std::function<void(Result<T>)>;

// A callback for work that fills `answer` in. It passes that on to `done` if the work succeeds.
template <typename T>
Callback<void> deliver(std::shared_ptr<T> answer, Callback<T> done) {
  return [answer = std::move(answer), done = std::move(done)](Status status) {
    if (!status) return done(std::unexpected(std::move(status).error()));
    done(std::move(*answer));
  };
}

// Something that ends by running one callback on a loop. Its destructor cancels it.
class Work {
 public:
  Work() = default;
  virtual ~Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  bool is_finished() const { return finished_; }

 protected:
  // The callback may destroy this object, so touch nothing afterwards.
  template <typename Function, typename... Args>
  void finish(Function& callback, Args&&... args) {
    finished_ = true;
    std::exchange(callback, nullptr)(std::forward<Args>(args)...);
  }

 private:
  bool finished_ = false;
};

// Owns a timer, a call or a chain of them. Destroying or replacing it cancels the work, whose callback then
// never runs: so a callback may capture `this` of whatever holds its Pending. Use it on its loop only.
//
// A callback never runs inside the call that starts its work, and may destroy or replace its own Pending.
class [[nodiscard]] Pending {
 public:
  Pending() = default;
  explicit Pending(std::unique_ptr<Work> work) : work_(std::move(work)) {}

  // True until the callback begins or the work is cancelled.
  bool is_active() const { return work_ && !work_->is_finished(); }
  void cancel() { work_.reset(); }

 private:
  std::unique_ptr<Work> work_;
};

// Starts work that reports to the callback.
template <typename T>
using Operation = std::function<Pending(Callback<T>)>;

}  // namespace baton::client
