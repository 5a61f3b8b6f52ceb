#pragma once

#include <baton/consumer.h>
#include <baton/parallel_consumer.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/logger.h"
#include "client/threads/work_board.h"

namespace baton::client {

// The polling thread of a ParallelConsumer: brings records to the board, and commits the board's progress.
// It never runs a handler, so the membership does not depend on how long those take.
class Feeder {
 public:
  // Subscribes. The references must outlive the feeder.
  Feeder(const ParallelConsumerOptions& options, std::vector<std::string> topics, WorkBoard& board,
         const Logger& log);

  // Polls until the board is done. Throws what the consumer cannot retry.
  void run();
  // Commits and leaves the group.
  void close();
  // Has run() look at the board. Safe from any thread and from a signal handler.
  void wake() noexcept { consumer_.wakeup(); }

 private:
  using Partitions = std::vector<TopicPartition>;

  void poll();
  void update_pauses();
  void commit_in_background();
  void report_positions(const Partitions& partitions);
  Offsets uncommitted(const std::map<TopicPartition, Progress>& progress) const;

  void on_assigned(const Partitions& partitions);
  void on_revoked(const Partitions& partitions);
  void on_lost(const Partitions& partitions);
  void open(const Partitions& partitions);
  void forget(const Partitions& partitions);

  const ParallelConsumerOptions& options_;
  WorkBoard& board_;
  const Logger& log_;
  // What the group is known to hold, for each open partition.
  Offsets committed_;
  std::set<TopicPartition> paused_;
  Instant next_commit_{};
  bool is_committing_ = false;
  bool is_closing_ = false;
  // Last, because its listener uses the above.
  Consumer consumer_;
};

}  // namespace baton::client
