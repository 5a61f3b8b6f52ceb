#pragma once

#include <baton/producer.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/net/cluster.h"
#include "client/producer/accumulator.h"
#include "client/producer/link.h"

namespace baton::client {

// The totals of ProducerMetrics. The loop adds to them, and any thread may read them.
struct ProducerTotals {
  std::atomic<std::int64_t> records_delivered = 0;
  std::atomic<std::int64_t> records_failed = 0;
  std::atomic<std::int64_t> batches_sent = 0;
  std::atomic<std::int64_t> bytes_sent = 0;
  std::atomic<std::int64_t> batch_retries = 0;
};

// Who a producer is to the brokers.
struct ProducerIdentity {
  ProducerId id = kNoProducer;
  std::int16_t epoch = 0;
};

// The half of a producer that lives on a loop: it carries the accumulator's batches to their leaders, until
// each is settled or its time is up. Construct it anywhere; use and destroy it on its loop.
class Sender {
 public:
  // `options` has passed its checks and says whether it is idempotent. `finished` receives each batch's
  // outcome, settled but not yet published, in order for each partition.
  Sender(Loop& loop, const ProducerOptions& options, Accumulator& accumulator, ProducerTotals& totals,
         std::function<void(OutcomePtr)> finished);
  ~Sender();

  // Attends to the accumulator's stirred queues.
  void stir();
  // Fetches a topic's metadata, creating it if need be, and tells the accumulator. Always reports.
  void look_up(const std::string& topic, Instant deadline, Callback<TopicPtr> done);
  // Reports once the nodes have read all that was sent. For Acks::kNone, which leaves that in doubt.
  void confirm_receipt(const std::function<void()>& done);
  // For a transactional producer, between its transactions: the identity of the batches that follow.
  void set_identity(ProducerIdentity identity) { identity_ = identity; }
  // Fails every batch that is not settled. The accumulator must be refusing records.
  void give_up(const Failure& why);
  Cluster& cluster() { return cluster_; }
  // Fails all that is left with kClosed, and closes the streams. The accumulator must be closed.
  void stop();

 private:
  class Lane;
  struct Lookup {
    Callback<TopicPtr> done;
    Pending work;
  };

  Link& link_to(const Node& node);
  void on_loss(const Failure& why);
  // These resume the lane once they have what it lacks.
  void await_identity(Lane& lane);
  void await_metadata(Lane& lane);
  void request_identity();
  void keep_fresh(const std::string& topic);
  void refresh_stale_topics();
  Result<TopicPtr> learn(Result<TopicPtr> lookup);

  const ProducerOptions& options_;
  Accumulator& accumulator_;
  ProducerTotals& totals_;
  std::function<void(OutcomePtr)> finished_;
  Cluster cluster_;
  bool stopped_ = false;

  std::unordered_map<const Accumulator::Queue*, std::unique_ptr<Lane>> lanes_;
  std::map<std::pair<NodeId, std::string>, Link> links_;
  std::list<Lookup> lookups_;
  Instant next_loss_warning_{};
  Instant next_stall_warning_{};

  std::optional<ProducerIdentity> identity_;
  std::vector<Lane*> awaiting_identity_;
  Pending identity_request_;

  // When each topic's metadata is next refreshed, if the topic is in use then.
  std::unordered_map<std::string, Instant> fresh_until_;
  std::set<std::string> stale_topics_;
  std::vector<Lane*> awaiting_metadata_;
  Pending refresh_;
};

}  // namespace baton::client
