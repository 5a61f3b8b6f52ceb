#pragma once

#include <list>
#include <map>

#include "broker/mirrors/partition_copy.h"

namespace baton::kafka {
struct FetchRequest;
}  // namespace baton::kafka

namespace baton::broker {

// The partitions that one fetcher has, and what its next request must say about them. With many partitions it
// keeps a fetch session, so that a request and its answer name only those that have changed.
class FetchPlan {
 public:
  struct Entry {
    std::shared_ptr<PartitionCopy> copy;
    TopicId topic_id;                // Nil if the source has no ids.
    std::int32_t leader_epoch = -1;  // The source's.
    bool is_in_session = false;
    bool needs_asking = true;
  };

  // Also drops those that are no longer to be fetched.
  void update(std::vector<Entry> added);
  bool empty() const { return entries_.empty(); }
  bool has_ids() const { return !names_.contains(TopicId()); }

  // Names the partitions in `request`. Returns how many are left out, because they await their followers.
  std::size_t fill(kafka::FetchRequest& request);
  // Takes the session that the answer names, or 0 for none.
  void keep_session(std::int32_t id) { session_id_ = id; }
  // Whose answer this is, or null if nobody has asked for it.
  PartitionCopy* claim(const std::string& topic, const TopicId& topic_id, PartitionIndex partition,
                       bool has_records);
  void interrupt(const Failure& cause);

 private:
  // The first gets a batch of any size, so they take turns.
  std::list<Entry> entries_;
  std::map<TopicPartition, std::list<Entry>::iterator> index_;
  std::map<TopicId, std::string> names_;

  std::int32_t session_id_ = 0;
  std::int32_t session_epoch_ = 0;
  Instant renew_at_{};
};

}  // namespace baton::broker
