#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/cluster.h"
#include "tests/support/kafka/door.h"

namespace baton::test {

// How long a request waits for a commit that must not happen.
inline constexpr Millis kBriefWait{500};

// A cluster in which nothing happens unless the story makes it. Unless its settings say otherwise, leases and
// the allowed lag outlast the test, leaders stay where they are, and the offsets topic has one partition and
// one replica. Node 1 starts first, so it is the first controller and the first coordinator.
//
// Whatever waits here fails the test if it waits in vain.
class Stage : public TestCluster {
 public:
  explicit Stage(ClusterOptions options = {});

  Door door(NodeId id) { return Door(node(id)); }
  // Returns once every replica's node knows the topic, and its leader serves.
  void create(const Nodes& replicas, const Settings& settings = {}, const std::string& topic = "orders");

  // Ends a node's lease now. Until then the cluster counts on a node, even one that is paused or killed.
  void expire(NodeId id);
  // Kills them all, and then ends their leases.
  void crash(const Nodes& nodes);
  void pause(NodeId id);
  void resume(NodeId id);

  // Until the node itself knows that it leads.
  void await_leader(NodeId id, std::string_view topic = "orders");
  void await_in_sync(NodeId asked, const Nodes& expected, std::string_view topic = "orders");
  void await_log(NodeId id, std::string_view text);
  // Until the first node's copy of "orders" has just these values, and the others' have the same bytes.
  void await_copies(const Nodes& nodes, const Values& expected);

  // Runs `baton cluster` through that node.
  Outcome cluster_command(Arguments arguments, NodeId asked = 1);

  // Returns its output.
  std::string etcdctl(const Arguments& arguments);
  // A number from etcd's answer about a key of the cluster, such as its "Lease". 0 if it has none.
  std::int64_t etcd_field(const std::string& key, std::string_view field);
};

// The stopped node must refuse to start with these flags, in one line, and keep its records.
void expect_refusal(BrokerProcess& node, Arguments flags, std::string_view reason);

// The segment files that a node has of a topic with one partition, in order.
std::vector<std::filesystem::path> segments_on(const BrokerProcess& node, std::string_view topic = "orders");
// Their bytes.
std::string copy_on(const BrokerProcess& node, std::string_view topic = "orders");

}  // namespace baton::test
