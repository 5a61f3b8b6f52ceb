#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "broker/queues/led_jobs.h"
#include "broker/queues/worker.h"

namespace baton::broker {

// This node's part of one queue: the partitions that it leads, and the workers that wait for their jobs.
// Use it only on its strand. Callbacks run on any thread.
class LedQueue : public std::enable_shared_from_this<LedQueue> {
 public:
  using WorkerPtr = std::shared_ptr<const Worker>;

  // The references must outlive it.
  LedQueue(const QueueContext& context, Strand& strand, GroupPtr queue);

  // Takes the queue's definition, and opens and closes partitions to match it and this node's roles.
  void refresh(GroupPtr queue);
  const GroupPtr& definition() const { return queue_; }
  // The last call.
  void close();
  void review();

  void exchange(const WorkerPtr& worker, Exchange exchange);
  // Answers the worker's demands with nothing.
  void end_waits(const Worker& worker);
  // It gives back the member's jobs, unless the member has a later session.
  void remove(const Worker& worker, coordinator::Departure departure);

  // It waits a moment for partitions that are loading, unless the question is about all queues.
  void answer(const QueueQuestion& question, Callback<QueueReport> done, Millis waited = Millis::zero());

 private:
  struct Waiting {
    WorkerPtr worker;
    Demand demand;
    Callback<Result<Received>> done;
    Received received{};
    Scheduler::TimerId timer = Scheduler::TimerId::kNone;
  };

  using Partitions = std::map<TopicPartition, std::shared_ptr<LedJobs>>;

  void refresh_topic(const TopicPtr& topic, const QueueTopic& subscription, Partitions& before);
  Result<LedJobs*> find(const Worker& worker, const TopicPartition& where,
                        const TopicId& topic_id = {}) const;
  void add_waiting(Waiting waiting);
  Status refuse_partitions(Waiting& waiting) const;
  void end_waits_if(const std::function<bool(const Waiting&)>& is_over);
  void end_wait(std::uint64_t number);

  void note_ready(LedJobs& partition);
  void dispatch_soon();
  void dispatch();
  // Returns whether it found jobs, and so has taken the callback.
  bool serve(Waiting& waiting);

  const QueueContext& context_;
  Strand& strand_;
  GroupPtr queue_;
  const std::shared_ptr<StateWriter> writer_;
  LedJobs::Host host_;
  Partitions partitions_;
  std::deque<std::shared_ptr<LedJobs>> ready_;  // In the order of their turns.

  std::unordered_map<std::string, std::uint64_t> latest_sessions_;  // By member.
  std::map<std::uint64_t, Waiting> waiting_;                        // In the order of their arrival.
  std::uint64_t waits_added_ = 0;
  bool is_dispatch_due_ = false;
};

}  // namespace baton::broker
