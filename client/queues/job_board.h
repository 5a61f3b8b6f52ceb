#pragma once

#include <baton/queue_consumer.h>

#include <deque>
#include <map>
#include <utility>

#include "base/ids.h"
#include "client/consumer/monitor.h"

namespace baton::client {

// What the jobs of one delivery share.
struct JobOrigin {
  static Job make_job(const Record& record, int delivery_count, std::shared_ptr<const JobOrigin> origin) {
    return {record, delivery_count, std::move(origin)};
  }
  static const std::shared_ptr<const JobOrigin>& of(const Job& job) { return job.origin_; }

  TopicPartition where;
  std::string topic_id;
  NodeId node = kNoNode;
};

struct JobAcknowledgement {
  // The API's numbers.
  enum class Type : std::uint8_t { kAccept = 1, kRelease, kReject, kRenew, kUnused };

  std::shared_ptr<const JobOrigin> origin;
  Offset offset = kNoOffset;
  int delivery_count = 0;
  Type type = Type::kAccept;
  std::string reason{};
  std::optional<Millis> delay{};

  // Set by JobBoard::add().
  std::uint64_t number = 0;
  // The node that delivered the job has not taken it, so it goes to the partition's leader.
  bool is_rerouted = false;
};

// What a worker's threads and its loop share: the jobs, and their acknowledgements. It does no I/O. Use it
// only under its monitor's lock.
class JobBoard {
 public:
  using Type = JobAcknowledgement::Type;

  JobBoard(bool renews_locks, Millis timeout) : renews_locks_(renews_locks), timeout_(timeout) {}

  Monitor monitor;
  // Why the broker refuses this worker.
  std::optional<Failure> refusal;
  Millis lock_duration{30'000};

  // For the application's threads.

  // A poll begins or ends. One that ends without jobs leaves its wish standing, so that the next finds some.
  void begin_poll(std::size_t count) {
    wanted_ += count;
    ++polls_;
  }
  std::vector<Job> end_poll(std::size_t count, bool takes_jobs, Instant now);
  bool has_jobs() const { return !arrived_.empty(); }
  void acknowledge(JobAcknowledgement acknowledgement, Instant now);
  // It wants no more jobs, and gives back those that nobody has taken.
  void stop_taking(Instant now);

  std::uint64_t last_number() const { return last_number_; }
  bool is_settled_up_to(std::uint64_t number) const {
    return unsettled_.empty() || unsettled_.begin()->first > number;
  }
  Status take_failure() { return std::exchange(first_failure_, {}); }

  // For the loop.

  std::size_t jobs_wanted() const;
  void add_job(Job job, Instant now);
  std::vector<JobAcknowledgement> take_unsent() { return std::exchange(unsent_, {}); }
  bool has_unsent() const { return !unsent_.empty(); }
  bool is_unsettled(const JobAcknowledgement& each) const { return unsettled_.contains(each.number); }
  // Returns whether the application has to hear of a failure.
  bool settle(std::uint64_t number, const Status& outcome);
  // Renews locks, gives back the jobs that have lain too long, and returns how many acknowledgements have
  // timed out for `cause`.
  int tend(Instant now, std::string_view cause);
  // The stream to the node has broken, so the jobs from there that nobody has taken may go to other workers.
  void give_back_from(NodeId node, Instant now);
  bool needs_tending() const { return !arrived_.empty() || !taken_.empty() || !unsettled_.empty(); }

 private:
  using JobId = std::pair<const JobOrigin*, Offset>;

  struct Arrived {
    Job job;
    Instant time;
  };
  struct Taken {
    std::shared_ptr<const JobOrigin> origin;
    int delivery_count = 0;
    Instant locked;
  };
  struct Unsettled {
    Instant deadline;
    bool is_automatic = false;  // Its failure is nothing that the application could act on.
  };

  void add(JobAcknowledgement acknowledgement, Instant now, bool is_automatic);
  void give_back(const Job& job, Instant now);
  void give_back_first(Instant now);

  const bool renews_locks_;
  const Millis timeout_;
  std::size_t polls_ = 0;
  std::size_t wanted_ = 0;
  std::size_t standing_wish_ = 0;
  bool is_taking_ = true;
  std::deque<Arrived> arrived_;
  std::map<JobId, Taken> taken_;

  std::vector<JobAcknowledgement> unsent_;
  std::map<std::uint64_t, Unsettled> unsettled_;  // By number.
  std::uint64_t last_number_ = 0;
  Status first_failure_;
};

}  // namespace baton::client
