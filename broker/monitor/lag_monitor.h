#pragma once

#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/server/strand.h"
#include "broker/partitions/requests.h"
#include "broker/peers/leader_queries.h"
#include "coordinator/coordinator.h"

namespace baton::broker {

struct PartitionLag {
  TopicPartition where;
  std::optional<Offset> committed{};
  std::optional<RecordCount> count{};  // Absent if the leader did not answer.
  Millis delay{};                      // The age of the first record that is counted.
  // The partition's oldest open transaction, or else one that has an offset for it.
  std::optional<AwaitedTransaction> held_up_by{};
};

struct LagSample {
  TimestampMs time = kNoTimestamp;
  std::int64_t records = 0;
  Millis delay{};
};

// As of now.
LagSample total_of(const std::vector<PartitionLag>& partitions);

struct GroupLag {
  // Those that the group subscribes to or has a commit in, sorted.
  std::vector<PartitionLag> partitions;
  // Oldest first. The last is of `partitions`.
  std::vector<LagSample> samples;
  // Those that any earlier sample counts.
  std::vector<std::string> sampled_topics;
};

// Measures the lag of the groups that this node coordinates, with or without members. Thread-safe, and no
// call blocks.
class LagMonitor {
 public:
  static constexpr std::size_t kMaxSamples = 90;

  // The latest that is known of one group.
  struct Standing {
    std::size_t member_count = 0;
    // Where a partition could not be measured, these are no lower than they were before.
    std::map<std::string, LagSample> topics;
    bool is_complete = true;  // The last measurement covered every partition.
  };

  // The references must outlive it.
  LagMonitor(coordinator::Coordinator& groups, const Catalog& catalog, const LeaderQueries& leaders,
             Millis interval, Scheduler& threads);

  void measure(const std::string& group, Callback<Result<GroupLag>> done);
  std::optional<Standing> standing(const std::string& group) const;
  std::map<std::string, Standing> standings() const;

 private:
  struct Watched {
    Standing latest;
    std::list<LagSample> samples;                   // An empty deque would take 600 bytes for each group.
    std::map<std::string, std::size_t> topic_ages;  // How many samples have come since the last to count it.

    void add_sample(const std::vector<PartitionLag>& partitions);
  };

  struct Request {
    std::string group;
    Callback<Result<GroupLag>> done;
  };

  // Groups without members can be very many, so they are surveyed apart from the others.
  enum class Scope : std::uint8_t { kWithMembers, kWithoutMembers };

  // One pass over the groups of a scope, which are measured one at a time.
  struct Survey {
    Scope scope;
    Instant began;
    coordinator::GroupSummaries left{};
  };

  void serve_requests();
  GroupLag with_samples(const std::string& group, std::vector<PartitionLag> partitions) const;
  void survey_after(Scope scope, Instant::duration delay);
  void begin_survey(Survey survey, Result<coordinator::GroupSummaries> groups);
  void continue_survey(Survey survey);
  // Calls back on the strand.
  void measure_partitions(const std::string& group, Callback<Result<std::vector<PartitionLag>>> done);
  void count_behind(const std::vector<std::string>& subscribed, const coordinator::FetchedOffsets& commits,
                    Callback<Result<std::vector<PartitionLag>>> done);

  coordinator::Coordinator& groups_;
  const Catalog& catalog_;
  const LeaderQueries& leaders_;
  const Millis interval_;

  mutable std::mutex mutex_;
  std::map<std::string, Watched> watched_;

  // These belong to the strand.
  std::deque<Request> requests_;
  int requests_under_way_ = 0;
  Strand strand_;
};

}  // namespace baton::broker
