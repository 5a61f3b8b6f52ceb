#pragma once

#include <map>
#include <optional>

#include "coordinator/queues/queue_partition.h"
#include "tests/queue_simulation/keeper.h"
#include "tests/queue_simulation/referee.h"

namespace baton::test::queueing {

// Leads the partition in one epoch, by the contract in queue_partition.h. It goes on until it is fenced or
// crashes, so there can be several at once.
class Leader {
 public:
  Leader(World& world, Keeper& keeper, Referee& referee, LeaderEpoch epoch);

  using Deliver = std::function<void(const std::vector<coordinator::AcquiredJob>&)>;
  void poll(const std::string& worker, std::size_t max_jobs, const Deliver& deliver);
  void acknowledge(const std::string& worker, const coordinator::Acknowledgement& acknowledgement,
                   const std::function<void()>& confirm);
  void disconnect(const std::string& worker);

  void crash() { is_over_ = true; }
  bool is_over() const { return is_over_; }
  // Whether it has stored that every job in the log is finished.
  bool is_done() const;

 private:
  bool is_serving() const { return jobs_ && !is_over_; }
  void tick();
  void scan();
  void write_letters();
  void when_stored(std::function<void()> then);
  void begin_write();
  void send_request();
  void load(const coordinator::StateWrite& stored);

  World& world_;
  Keeper& keeper_;
  Referee& referee_;
  const LeaderEpoch epoch_;
  bool is_over_ = false;

  std::optional<coordinator::QueuePartition> jobs_;
  queue_topic::Fence fence_;
  std::optional<coordinator::StateRequest> request_;  // It is repeated until it is answered.
  int requests_answered_ = 0;
  std::multimap<std::int64_t, std::function<void()>> awaiting_writes_;
};

}  // namespace baton::test::queueing
