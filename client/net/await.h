#pragma once

#include <future>
#include <memory>
#include <utility>

#include "client/net/loop.h"

namespace baton::client {

// Starts an operation on `loop` and waits for its result, so the operation may refer to the caller's locals.
template <typename T>
Result<T> await(Loop& loop, const Operation<T>& operation) {
  if (Loop::is_io_thread()) return fail(ErrorCode::kIllegalState, "a log hook must not call the SDK");
  struct Waiting {
    std::promise<Result<T>> promise;
    Pending work;
  };
  const auto waiting = std::make_shared<Waiting>();
  auto future = waiting->promise.get_future();
  loop.post([waiting, &operation] {
    waiting->work = operation([waiting](Result<T> result) {
      waiting->work.cancel();
      waiting->promise.set_value(std::move(result));
    });
  });
  return future.get();
}

}  // namespace baton::client
