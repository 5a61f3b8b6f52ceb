#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace baton::client {

class PollProgress;

// Where a loop ended early: it has not finished the records from `first` up to, but without, `end`.
struct LoopStop {
  std::size_t first = 0;
  std::size_t end = 0;
  bool is_failure = false;
};

// A loop over some of a poll's records, for as long as it runs. It belongs to the iterator that drives it.
class RecordLoop {
 public:
  // The loop would end just before the record `end`.
  RecordLoop(std::shared_ptr<PollProgress> progress, std::size_t in_hand, std::size_t end);
  ~RecordLoop();

  // The body is about to run for this record.
  void take_in_hand(std::size_t index) { in_hand_.store(index, std::memory_order_relaxed); }
  // The loop goes on, so it no longer matters how the loops inside its body ended.
  void advance();
  // Call one of these if the loop ends before its end: with the first record that it has not got to, or with
  // the first that an exception makes doubtful.
  void stop_at(std::size_t index);
  void fail_at(std::size_t index);

  std::size_t in_hand() const { return in_hand_.load(std::memory_order_relaxed); }
  bool has_advanced() const { return has_advanced_; }
  bool is_unwinding() const;

 private:
  friend class PollProgress;

  const std::shared_ptr<PollProgress> progress_;
  const std::size_t end_;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<std::size_t> in_hand_;
  bool has_advanced_ = false;
  // Its own and those of inner loops. They take effect when it ends, and are under the progress's mutex.
  std::vector<LoopStop> stops_;
  std::atomic<bool> has_stops_ = false;
};

// How far the application has got through the records of one poll, which are named by their index in it.
// Records and its iterators report to it, from any thread, and the consumer reads it at its next poll.
//
// A record that has been read is finished, unless a loop then ends before it. Reading it again undoes a
// `break`, but not an exception: a handler that only logs the records must not finish them.
class PollProgress : public std::enable_shared_from_this<PollProgress> {
 public:
  struct Reading {
    std::size_t finished = 0;  // How many records, from the first.
    bool has_failed = false;   // An exception ended the work on the next one.
  };

  explicit PollProgress(std::size_t size) : marks_(size) {}

  void note_read(std::size_t index);
  // These records, or all, went out as plain memory, whose reading cannot be seen.
  void note_handed_out(std::size_t first, std::size_t end);
  void note_all_handed_out() { is_all_handed_out_ = true; }
  // Call it when a copy of the records is destroyed, and before read(), to notice an exception in flight.
  void note_unwinding();

  bool has_running_loop() const;
  // For one partition's records. A loop that still runs has not finished the record in hand.
  Reading read(std::size_t first, std::size_t end) const;

 private:
  friend class RecordLoop;

  enum class Mark : std::uint8_t { kUnread, kRead, kLeftBehind, kAfterFailure, kFailed };

  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_at_poll_; }
  // These need the mutex.
  void end_loop(RecordLoop& loop);
  void apply(const LoopStop& stop);

  const int exceptions_at_poll_ = std::uncaught_exceptions();
  std::vector<std::atomic<Mark>> marks_;
  std::atomic<bool> is_touched_ = false;
  std::atomic<bool> is_all_handed_out_ = false;

  mutable std::mutex mutex_;
  std::vector<RecordLoop*> running_loops_;  // In the order in which they began.
};

}  // namespace baton::client
