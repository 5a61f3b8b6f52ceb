#pragma once

#include <filesystem>
#include <mutex>

namespace baton::broker {

// A file that holds disk space back from the logs, so that a node whose disk is full can still start, and
// can delete a topic to make room. Thread-safe.
class DiskReserve {
 public:
  // The space is free while any of these exists. Afterwards the file takes back as much as it can.
  class [[nodiscard]] ScopedRelease {
   public:
    explicit ScopedRelease(DiskReserve& reserve);
    ~ScopedRelease();
    ScopedRelease(const ScopedRelease&) = delete;
    ScopedRelease& operator=(const ScopedRelease&) = delete;

   private:
    DiskReserve& reserve_;
  };

  // The file is made when the first ScopedRelease ends.
  explicit DiskReserve(std::filesystem::path file) : file_(std::move(file)) {}

 private:
  void take() const;

  const std::filesystem::path file_;
  std::mutex mutex_;
  int releases_ = 0;
};

}  // namespace baton::broker
