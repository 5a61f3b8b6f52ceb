#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/server/strand.h"
#include "coordinator/runtime/state_log.h"
#include "coordinator/runtime/state_machine.h"

namespace baton::coordinator {

// Drives the state machine of a loaded partition: appends its records without waiting for earlier ones, holds
// its replies until they are committed, and wakes it at its deadlines. Use it only on the host's strand.
class LedPartition : public std::enable_shared_from_this<LedPartition> {
 public:
  // What all partitions share. It must outlive them.
  struct Host {
    StateLog& log;
    Strand& strand;
    std::function<TimestampMs()> clock;
    std::function<void(PartitionIndex)> on_commit;
    // The machine is now ahead of the log, so the partition must be closed and loaded again.
    std::function<void(PartitionIndex, const Failure&)> on_append_failure;
  };

  static constexpr std::size_t kMaxHeldReplies = 100'000;
  static constexpr std::size_t kMaxUncommittedBytes = std::size_t{64} << 20U;

  LedPartition(const Host& host, PartitionIndex index, LeaderEpoch epoch,
               std::unique_ptr<StateMachine> machine)
      : host_(host), index_(index), epoch_(epoch), machine_(std::move(machine)) {}

  // Calls `action(machine, step)` and carries out the step.
  template <typename Action>
  void run(Action&& action) {
    Step step = begin_step();
    std::forward<Action>(action)(*machine_, step);
    carry_out(step);
  }

  const StateMachine& machine() const { return *machine_; }

  // Whether so much awaits the log that new requests should be refused.
  bool is_backed_up() const;
  // Fails every held or parked request. The last call.
  void close(const Failure& why);

 private:
  // A batch on its way, and the replies that wait for it and for all before it.
  struct Append {
    std::size_t bytes = 0;
    bool committed = false;
    std::vector<Callback<Status>> replies;
  };

  Step begin_step() const;
  void carry_out(Step& step);
  void append_records(const Step& step);
  void append_batch(std::string batch);
  void finish_append(std::uint64_t number, const Status& outcome);
  void mark_committed(std::uint64_t number);
  void release_committed();
  void wake_by(Instant deadline);

  const Host& host_;
  PartitionIndex index_;
  LeaderEpoch epoch_;
  std::unique_ptr<StateMachine> machine_;

  std::deque<Append> appends_;
  std::uint64_t first_append_ = 0;  // The number of the first in `appends_`.
  std::size_t held_replies_ = 0;
  std::size_t uncommitted_bytes_ = 0;
  // Set by the log's callback at once, on its own thread, so that no batch follows one that was refused.
  std::shared_ptr<std::atomic<bool>> append_failed_ = std::make_shared<std::atomic<bool>>(false);

  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  Instant timer_deadline_ = kNever;
};

}  // namespace baton::coordinator
