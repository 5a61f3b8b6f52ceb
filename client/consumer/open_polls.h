#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "client/consumer/assignment.h"
#include "client/consumer/poll_progress.h"
#include "client/logger.h"

namespace baton::client {

// One partition's records in one poll.
struct Delivered {
  PartitionPtr partition;
  TopicId topic_id;
  // Where the partition stood before each record.
  std::vector<Position> before{};
  Assignment::Replay replay{};
  // The application has committed or sought past what is below this, so that is never returned again.
  Offset floor = 0;
  // Of its first record, in the poll.
  std::size_t first_index = 0;
};

// The polls whose records may be unfinished, under automatic commits. It keeps commits behind the first
// unfinished record, and has the records that a loop left behind returned again.
class OpenPolls {
 public:
  // In the order of the records of a poll.
  using Deliveries = std::map<TopicPartition, Delivered>;

  explicit OpenPolls(Assignment& assignment) : assignment_(assignment) {}

  // Gives what the poll's Records are to report to.
  std::shared_ptr<PollProgress> add(Deliveries deliveries);

  // The application's own seeks and commits overrule what its loops did.
  void note_seek(const TopicPartition& where);
  void note_commit(const TopicPartition& where, Offset offset);

  // Call it before Assignment::finish(). Afterwards only the polls whose loops still run are open.
  void settle(const Logger& log);
  // The same if no Records is left that the application could still read, so that positions are up to date.
  void settle_if_destroyed(const Logger& log);

 private:
  struct Poll {
    Deliveries deliveries;
    std::shared_ptr<PollProgress> progress;
    // Expires with the last copy of the Records.
    std::weak_ptr<PollProgress> records;
  };

  void hold_commits(const Poll& poll);
  void return_unfinished(const Poll& poll, const Logger& log);
  void return_again(const Delivered& delivered, Position first, bool has_failed, const Logger& log);

  Assignment& assignment_;
  std::deque<Poll> polls_;
};

}  // namespace baton::client
