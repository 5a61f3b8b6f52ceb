#include "tests/support/cluster.h"

namespace baton::test {

TestCluster::TestCluster(ClusterOptions options)
    : options_(std::move(options)), etcd_(options_.etcd_hosts, options_.etcd_tls_flags) {
  options_.settings.try_emplace("offsets.topic.num.partitions", "3");
  while (size() < options_.nodes) launch_node();
  for (const auto& node : nodes_) node->wait_until_ready();
}

TestCluster::~TestCluster() {
  for (const auto& node : nodes_) node->request_stop();
}

BrokerProcess& TestCluster::node(int id) { return *nodes_.at(static_cast<std::size_t>(id - 1)); }

BrokerProcess& TestCluster::add_node() {
  BrokerProcess& node = launch_node();
  node.wait_until_ready();
  return node;
}

std::vector<std::string> TestCluster::addresses() const {
  std::vector<std::string> list;
  list.reserve(nodes_.size());
  for (const auto& node : nodes_) list.push_back(node->address());
  return list;
}

std::string TestCluster::brokers() const {
  std::string list;
  for (const std::string& address : addresses()) list += (list.empty() ? "" : ",") + address;
  return list;
}

BrokerProcess& TestCluster::launch_node() {
  BrokerOptions options{.settings = options_.settings,
                        .flags = {"--node-id", std::to_string(size() + 1), "--etcd", etcd_.endpoints()},
                        .environment = options_.environment,
                        .program = options_.program};
  if (!options_.node_hosts.empty()) options.host = options_.node_hosts.at(nodes_.size());
  return *nodes_.emplace_back(std::make_unique<BrokerProcess>(std::move(options), Startup::kInBackground));
}

}  // namespace baton::test
