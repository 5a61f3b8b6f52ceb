#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/server/executor.h"
#include "broker/access/rights.h"
#include "broker/partitions/requests.h"

namespace baton::broker {

class Catalog;
class SourceTable;

// One reader's partitions and its position in each. A fetch looks only at the partitions that have changed
// or are unread, so idle ones cost nothing, and a waiting fetch holds no thread.
//
// Use it only on the executor that it was opened with, where its callbacks run too, perhaps before the call
// returns. Destroying it drops unanswered requests without calling back.
class FetchSession : public std::enable_shared_from_this<FetchSession> {
 public:
  struct Dependencies {
    SourceTable& sources;
    Scheduler& timers;
    const Catalog& catalog;
    std::string_view rack;  // This node's.
  };

  // A fetch reads no more partitions than this, besides those that it seeks, so that its cost does not grow
  // with the number that are behind. With that many to read, it does not wait for min_bytes.
  static constexpr std::size_t kMaxPartitionsRead = 1024;
  // What a fetch returns at most while memory is short, besides a larger first batch.
  static constexpr std::size_t kLimitedReplyBytes = std::size_t{64} << 10;

  FetchSession(const Dependencies& dependencies, Rights rights, std::shared_ptr<Executor> loop);
  ~FetchSession();

  // `memory_is_short` is asked on any thread, just before each read: a fetch can wait long for records or for
  // the disk, and many can end their waits together.
  void limit_replies_while(std::function<bool()> memory_is_short) {
    memory_is_short_ = std::move(memory_is_short);
  }

  // Requests are answered in order, and each ends the wait of the one before; the door bounds how many are
  // unanswered. The reply holds the partitions that were sought, or have records, a failure or new bounds.
  // Those that got records go last next time.
  void fetch(FetchRequest request, Callback<FetchReply> done);

  // Answers the first unanswered request with whatever there is.
  void end_wait();

  // A fetch does not move positions: it is for the door to say how far the client has got, by a `seek` in the
  // next request or by calling this before that. Ignores a partition that the session lacks.
  void move_to(const TopicPartition& where, Offset offset);
  // Drops a partition. Like move_to(), it is for between two fetches.
  void forget(const TopicPartition& where);

  std::size_t partition_count() const { return readers_.size(); }

 private:
  struct Reader;
  struct Attempt;

  struct Call {
    FetchRequest request;
    Callback<FetchReply> done;
    bool started = false;
    bool out_of_time = false;
    bool has_waited = false;
  };

  void serve();
  void start(Call& call);
  void seek(const FetchPosition& position);

  std::unique_ptr<Attempt> plan(const FetchRequest& request);
  void plan_sought(const FetchRequest& request, Attempt& attempt) const;
  void read_off_the_loop(std::unique_ptr<Attempt> attempt);
  bool conclude(Attempt& attempt);
  void answer(Attempt& attempt);
  void await_news(const Call& call);

  void note_change(Reader& reader);
  void wake_if_changed();  // Call with the mutex held.
  void take_changes();

  const Dependencies dependencies_;
  const Rights rights_;
  const std::shared_ptr<Executor> loop_;
  std::function<bool()> memory_is_short_;
  std::string client_rack_;  // As of the latest request.

  std::unordered_map<TopicPartition, std::unique_ptr<Reader>> readers_;
  std::list<Reader*> candidates_;  // Those that may have news, in the order in which they are served.
  std::deque<Call> calls_;
  bool busy_ = false;  // In serve(), or waiting for another thread to read.
  std::uint64_t calls_answered_ = 0;
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;

  // Shared with the partitions, which report changes from any thread.
  std::mutex mutex_;
  std::vector<Reader*> changed_;
  bool wake_on_change_ = false;
};

}  // namespace baton::broker
