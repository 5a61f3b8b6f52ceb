#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/metadata/catalog.h"
#include "broker/partitions/requests.h"
#include "broker/sessions/fetch_session.h"
#include "broker/sessions/produce_session.h"
#include "broker/settings/node_settings.h"
#include "broker/topics/topic_admin.h"
#include "coordinator/coordinator.h"

namespace baton::broker {

class AccessAdmin;
class Authenticator;
class ClusterAdmin;
class Feed;
class LagMonitor;
class Peers;

// One node's core. It does whatever it is asked, so requests reach it through an Api, which checks rights.
//
// Thread-safe. Only start(), announce(), hand_over(), stop() and render_metrics() block. Callbacks run on any
// thread unless they say otherwise. The order of a node's life: start(); bind the doors' ports; announce();
// serve; hand_over(); stop the doors' traffic; stop(); destroy the doors' sessions; destroy the broker.
class Broker {
 public:
  // Locks the data folder, recovers it, and loads the groups. A failure is one sentence for the operator.
  static Result<std::unique_ptr<Broker>> start(NodeSettings settings);
  ~Broker();

  // Enters the node in the catalogue, with the addresses to give to clients.
  Status announce(std::vector<Endpoint> endpoints);

  // Has other nodes take over what this one leads, as far as they can, while it still serves.
  void hand_over();
  // Fails the waiting group requests and syncs the logs. It posts nothing to a door's executor after it has
  // returned; requests that it has not answered by then are dropped. The destructor calls it.
  Status stop();

  const NodeSettings& settings() const;
  const Uuid& cluster_id() const;
  // A serving node, and the controller unless one is being elected. Any node takes admin calls.
  NodeId controller_id() const;
  // Fails if the node has lost etcd and knows that its catalogue is out of date, so clients should ask
  // another.
  Status check_informed() const;

  const Catalog& catalog() const;
  TopicAdmin& topics();
  ClusterAdmin& cluster();
  coordinator::Coordinator& groups();
  Authenticator& authenticator();
  AccessAdmin& access();
  Peers& peers();
  LagMonitor& lag();

  // Whether clients should be sent here.
  Status check_ready() const;
  // In Prometheus's text format. Blocks.
  std::string render_metrics() const;

  Result<NodeInfo> find_coordinator(std::string_view group) const;

  // An id that no producer has had. Its first epoch is 0.
  void new_producer_id(Callback<Result<ProducerId>> done);

  std::shared_ptr<ProduceSession> open_produce_session(std::shared_ptr<Executor> loop, Rights rights);
  std::shared_ptr<FetchSession> open_fetch_session(std::shared_ptr<Executor> loop, Rights rights);
  // For another node that copies from this one. Only in a cluster.
  std::shared_ptr<Feed> open_feed(std::shared_ptr<Executor> loop, std::function<void()> on_news);

  // The first offsets of partitions, wherever they are led. Leaves out those whose leader does not answer.
  void find_starts(std::vector<TopicPartition> partitions,
                   Callback<Result<std::map<TopicPartition, Offset>>> done);

  // Each of these gives one outcome for each query, in order.
  void list_offsets(std::vector<OffsetQuery> queries, Callback<std::vector<Result<FoundOffset>>> done);
  std::vector<Result<storage::EpochEnd>> find_epoch_ends(const std::vector<EpochQuery>& queries) const;
  void count_records(std::vector<CountQuery> queries, Callback<std::vector<Result<RecordCount>>> done);
  // The outcome is the partition's new start.
  void delete_records(std::vector<RecordCut> cuts, Callback<std::vector<Result<Offset>>> done);

 private:
  struct Parts;

  explicit Broker(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace baton::broker
