#pragma once

#include <filesystem>
#include <mutex>

namespace baton::broker {

// A file that holds disk space back from the logs, so that a node whose disk is full can still start, and
// can delete a topic to make room. Thread-safe.
class DiskReserve {
 public:
  // The space is free while any loan lasts. Afterwards the file takes back as much as it can.
  class [[nodiscard]] Loan {
   public:
    explicit Loan(DiskReserve& reserve);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

   private:
    DiskReserve& reserve_;
  };

  // The file is made when the first loan ends.
  explicit DiskReserve(std::filesystem::path file) : file_(std::move(file)) {}

 private:
  void release() const;
  void take() const;

  const std::filesystem::path file_;
  std::mutex mutex_;
  int loans_ = 0;
};

}  // namespace baton::broker
