#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/metadata/writer.h"
#include "tests/replication/clients.h"
#include "tests/replication/transactional_clients.h"

namespace baton::broker::simulation {

// One seeded run of a cluster of four nodes with a topic of three replicas. Faults strike while clients write
// and read, some of them in transactions. Then all is repaired, the cluster must recover by itself, and its
// replicas are compared with what the clients were told.
class History final : Catalog::Observer {
 public:
  explicit History(unsigned seed, Defect defect = Defect::kNone);
  ~History();

  // Gives the guarantees of docs/cluster.md that were broken.
  std::set<std::string> run();

  // The faults and elections, each with its time and the number of events before it.
  const std::vector<std::string>& trace() const { return trace_; }
  std::size_t committed_count() const { return clients_.seen().size(); }
  std::size_t transaction_count() const { return transactions_.committed_count(); }
  std::size_t election_count() const { return elections_; }

 private:
  void found_cluster();
  void strike();
  void strike_node(Node& node);
  void cut(NodeId one, NodeId other, Micros duration);
  void move_a_partition();
  void flip_a_bit(Node& victim);
  void recover_metadata();
  bool may_lose_a_disk() const;
  void repair_all();
  bool awaits_an_operator(const PartitionState& state) const;
  bool has_recovered();
  bool is_whole() const;
  void check_transactions();

  Node& node(NodeId id) { return nodes_.at(static_cast<std::size_t>(id - 1)); }
  Micros outage();
  void note(const std::string& what);

  // These watch the metadata as the store has it.
  void on_topic_changed(const TopicPtr& topic) override;
  void on_topic_removed(const TopicInfo& /*topic*/) override {}
  void on_applied(const Catalog::Summary& /*summary*/) override {}

  Surroundings world_;
  Catalog catalog_{*world_.store, world_.store_process};
  std::optional<MetadataWriter> administrator_;
  std::deque<Node> nodes_;
  Clients clients_{world_, nodes_};
  TransactionalClients transactions_{world_, nodes_};
  TopicPtr topic_;
  std::vector<std::string> trace_;
  std::size_t elections_ = 0;
  bool has_flipped_a_bit_ = false;
  bool is_recovering_ = false;  // Until the rebuilt metadata shows.
  Entries snapshot_;            // From just after the topic was made.
};

}  // namespace baton::broker::simulation
