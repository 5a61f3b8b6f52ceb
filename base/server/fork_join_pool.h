#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/server/thread_pool.h"

namespace baton {

// Threads that help a caller with the parts of a job. Thread-safe.
class ForkJoinPool {
 public:
  // `width` counts the caller, so the default pool has no thread of its own.
  explicit ForkJoinPool(const std::string& name = "", std::size_t width = 1)
      : width_(width), helpers_(name, static_cast<int>(width) - 1) {}

  // Calls `work` for each index below `count`, and returns when all of those calls have. The caller takes
  // every index that no helper has begun, so it never waits for a helper to wake.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& work);

  // Cuts `items` into runs of nearly equal length: at most one for each thread, and at most `most_parts`.
  template <typename T>
  std::vector<std::span<T>> split(std::span<T> items, std::size_t most_parts) const {
    std::vector<std::span<T>> parts(std::min({width_, items.size(), most_parts}));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i] = items.first(items.size() / (parts.size() - i));
      items = items.subspan(parts[i].size());
    }
    return parts;
  }

 private:
  const std::size_t width_;
  ThreadPool helpers_;
};

}  // namespace baton
