#pragma once

#include <baton/admin.h>
#include <baton/consumer.h>
#include <baton/parallel_consumer.h>

#include <functional>
#include <map>
#include <set>
#include <span>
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
  // By name, as looked up since the last poll. Empty where that failed.
  using TopicIds = std::map<std::string, std::string>;

  void poll();
  void deliver(std::span<const Record> records, TopicIds& ids);
  const std::string& topic_id(const std::string& topic, TopicIds& ids);
  // False if the consumer had to be moved back from `offset`.
  bool follow(const TopicPartition& where, Offset offset);
  void update_pauses();
  void commit_in_background();
  void report_positions(const Partitions& partitions);
  Checkpoints uncommitted(Checkpoints checkpoints) const;
  void note_committed(const Checkpoints& checkpoints);
  bool needs_start(const TopicPartition& where) const;
  void commit_starts(const Partitions& partitions);
  // Repeats `call` after a wake() or a timeout, unless the board is halted.
  void insist(const std::function<void()>& call);

  void on_assigned(const Partitions& partitions);
  void on_revoked(const Partitions& partitions);
  void on_lost(const Partitions& partitions);
  void open(const Partitions& partitions);
  void find_starts(const Partitions& partitions);
  void forget(const Partitions& partitions);

  const ParallelConsumerOptions& options_;
  WorkBoard& board_;
  const Logger& log_;
  // What the group is known to hold, for each open partition.
  Checkpoints committed_;
  std::set<TopicPartition> paused_;
  Instant next_commit_{};
  bool is_committing_ = false;
  bool is_closing_ = false;
  Admin admin_;
  // Last, because its listener uses the above.
  Consumer consumer_;
};

}  // namespace baton::client
