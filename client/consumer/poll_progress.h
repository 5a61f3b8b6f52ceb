#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>

namespace baton::client {

// How far the application has got through the records of one poll. Records and its iterators report to it,
// from any thread, and the consumer reads it at its next poll. Records are named by their index in the poll.
class PollProgress : public std::enable_shared_from_this<PollProgress> {
 public:
  enum class State : std::uint8_t {
    kInLoop,  // A loop is still running, so `finished` may yet rise.
    kEnded,
    kFailed,  // An exception ended the work.
  };

  struct Reading {
    State state = State::kEnded;
    std::size_t finished = 0;  // How many records, from the first.
  };

  explicit PollProgress(std::size_t size) : size_(size) {}

  void enter_loop();
  // The body of a loop is about to run for this record. Of nested loops, the outer one counts.
  void take_in_hand(std::size_t index) {
    if (running_loops_.load(std::memory_order_relaxed) == 1) in_hand_.store(index, std::memory_order_relaxed);
  }
  void note_read(std::size_t index) { read_end_.store(index + 1, std::memory_order_relaxed); }
  // A loop is over before its end. Its iterator is at `index`, which is past `in_hand` after a `*it++`.
  void leave_loop(std::size_t in_hand, std::size_t index);
  // A loop has come to its end, which is just before this record.
  void complete_loop(std::size_t index);
  // A backward loop has come to the first record, and so has passed them all.
  void complete_backward_loop();

  // Records were handed out by index or as a span, where no loop can be seen.
  void note_handed_out(std::size_t count);
  // Call it when a copy of the records is destroyed, and before read(), to notice an exception in flight.
  void note_unwinding();

  // `are_records_alive` is false once every copy of the records is gone, which ends any loop.
  Reading read(bool are_records_alive) const;

 private:
  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_at_poll_; }

  const std::size_t size_;
  const int exceptions_at_poll_ = std::uncaught_exceptions();
  std::atomic<int> running_loops_ = 0;
  std::atomic<std::size_t> in_hand_ = 0;
  std::atomic<std::size_t> read_end_ = 0;    // Just after the record that an iterator last gave.
  std::atomic<std::size_t> handed_out_ = 0;  // Since a loop was last left.

  mutable std::mutex mutex_;
  // The outcome of the last loop to end, which is the outer one of two that are nested.
  std::optional<Reading> outcome_;
  std::size_t furthest_completed_ = 0;
};

}  // namespace baton::client
