#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "storage/files/file_system.h"

namespace baton::storage {

// Syncs the whole volume, and counts the failures. A failure is reported to one caller but may concern any
// file, so a sync vouches for a write only if the count is still what it was before that write. Thread-safe.
class VolumeSyncer {
 public:
  explicit VolumeSyncer(std::unique_ptr<Volume> volume) : volume_(std::move(volume)) {}

  std::uint64_t failures() const { return failures_; }

  // Gives the count after a success, and nothing after a failure.
  std::optional<std::uint64_t> sync() {
    const std::scoped_lock lock(mutex_);
    if (volume_->sync()) return failures();
    ++failures_;
    return std::nullopt;
  }

 private:
  const std::unique_ptr<Volume> volume_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> failures_ = 0;
};

}  // namespace baton::storage
