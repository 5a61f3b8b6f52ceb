#pragma once

#include <baton/consumer.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "client/consumer/background_link.h"
#include "client/consumer/commit_calls.h"
#include "client/consumer/shared_state.h"
#include "client/logger.h"

namespace baton::client {

// The side of a consumer that runs on the application's thread: the calls that change what it owns.
class ConsumerCore {
 public:
  // Claims the consumer for this thread during one public call. Throws kConcurrentUse, and kClosed unless
  // it `may_be_closed`.
  class Use {
   public:
    explicit Use(ConsumerCore& core, bool may_be_closed = false);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

    ConsumerCore* operator->() const { return &core_; }

   private:
    ConsumerCore& core_;
    bool is_outermost_ = false;
  };

  explicit ConsumerCore(ConsumerOptions options);

  // As in Consumer.
  void subscribe(std::vector<std::string> topics, RebalanceListener listener);
  void subscribe(const SubscriptionPattern& pattern, RebalanceListener listener);
  void assign(std::vector<TopicPartition> partitions);
  void unsubscribe();
  Records poll(Millis timeout);
  // Moves back to what the last poll's loop left behind, if its Records are gone. Needs the lock.
  void update_positions() { state_.open_polls.settle_if_destroyed(log_); }
  void close(Millis timeout);
  // As Consumer's destructor.
  void close_quietly() noexcept;

  // Needs no Use.
  ConsumerMetrics metrics();

  bool is_subscribed() const { return source_ == Source::kList || source_ == Source::kPattern; }

  SharedState& state() { return state_; }
  BackgroundLink& link() { return link_; }
  CommitCalls& commits() { return commits_; }
  Lock lock() { return state_.monitor.lock(); }

 private:
  enum class Exit : std::uint8_t { kUnsubscribe, kClose, kUnwind };
  // How the application chose its partitions.
  enum class Source : std::uint8_t { kNone, kList, kPattern, kHand };

  // Throws unless partitions may now be chosen in this way.
  void check_can_choose(Source source) const;
  void check_not_in_callback(std::string_view call) const;
  bool can_deliver();
  // Whether a waiting poll has something to do.
  bool has_work();
  // Returns false if the deadline came first.
  bool await_work(Lock& lock, Instant deadline);

  void carry_out_next_move(Lock& lock);
  void take_on(Lock& lock, const Move& move);
  CommitPtr revoke(Lock& lock, const std::vector<TopicPartition>& partitions,
                   Parting parting = Parting::kNone);
  void lose_all(Lock& lock);
  // Removes the partitions, and queues the commit that must precede their handing over.
  CommitPtr release(const std::vector<TopicPartition>& partitions, bool commit_finished,
                    Parting parting = Parting::kNone);
  // Returns false if the listener threw, and keeps the exception for rethrow_listener_error().
  bool tell(Lock& lock, const RebalanceListener::Callback& callback,
            const std::vector<TopicPartition>& partitions);
  void rethrow_listener_error();

  void shut_down(Exit exit, Instant deadline);
  // Returns the outcome of the last automatic commit.
  Status give_up_everything(Exit exit, Instant deadline);
  // Fails if the partitions, which are lost, were due an automatic commit.
  Status check_nothing_is_dropped();
  void leave_group(Parting parting, Instant deadline);

  SharedState state_;
  Logger log_;
  BackgroundLink link_{state_, log_};
  CommitCalls commits_{state_, link_, log_};

  Source source_ = Source::kNone;
  RebalanceListener listener_;
  bool in_listener_ = false;
  std::exception_ptr listener_error_;
  // on_partitions_assigned threw, perhaps before its seeks, and no poll has begun since.
  bool positions_in_doubt_ = false;

  bool closed_ = false;
  std::atomic<std::thread::id> user_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace baton::client
