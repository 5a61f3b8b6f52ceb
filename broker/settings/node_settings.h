#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "base/server/log.h"
#include "broker/settings/listener.h"
#include "broker/settings/live_settings.h"
#include "broker/settings/security_settings.h"
#include "broker/settings/topic_settings.h"
#include "coordinator/options.h"
#include "storage/log_store.h"

namespace baton::broker {

// What the Kafka door allows its clients.
struct KafkaLimits {
  std::size_t max_request_bytes = std::size_t{100} << 20;
  // Of all incremental fetch sessions together.
  std::size_t max_session_partitions = 1'000'000;

  Millis receive_timeout = std::chrono::minutes(1);
  // Some consumers read only when their application polls, which it may put off for five minutes.
  Millis send_timeout = std::chrono::minutes(5);
  Millis idle_timeout = std::chrono::minutes(10);
};

// What reading views may cost a node.
struct ViewLimits {
  // Of their sources, for one fetch.
  std::size_t scan_bytes = std::size_t{8} << 20;
  std::size_t cache_bytes = std::size_t{64} << 20;
};

// The door for metrics and the console.
struct HttpSettings {
  std::vector<Listener> listeners;  // None turns it off.
  std::vector<std::string> allowed_hosts;
  Millis lag_interval{10'000};
};

// How a node takes part in a cluster.
struct ClusterSettings {
  bool is_clustered() const { return !etcd_endpoints.empty(); }

  std::vector<std::string> etcd_endpoints;  // None for a single node.
  std::string etcd_prefix = "baton/";
  std::string peer_listener;  // The gRPC listener that followers connect to.
  std::string rack;           // The node's zone. May be empty.
  Millis session_timeout{2000};
  Millis max_replica_lag{10'000};
  Millis hand_over_timeout{10'000};
  // Of a topic that is created without a count. In a cluster the default is 3.
  std::int32_t default_replicas = 1;
  std::int32_t offsets_replicas = 3;
  bool return_to_preferred_leaders = true;
  Millis preferred_leader_interval{5000};
};

// Everything that can be set on a node. A member's initial value is the setting's default.
struct NodeSettings {
  std::string data_dir = "./baton-data";
  NodeId node_id = 1;

  // Of a topic that is created without a count.
  std::int32_t num_partitions = 6;
  bool auto_create_topics = true;
  bool allows_topic_deletion = true;
  // Of all topics together, and so of any one.
  std::int32_t max_partitions = 200'000;
  // Of unanswered requests and unsent responses, on all doors together.
  std::size_t max_queued_bytes = std::size_t{512} << 20;
  // How often a mirror asks its source for new topics, settings, offsets and rules.
  Millis mirror_sync_interval{5000};
  // By the topic-level names. They have passed resolve_topic_config().
  SettingMap topic_defaults;
  // The node's own settings that were assigned, as text, for describe_node_settings().
  SettingMap assigned;

  storage::StoreOptions store;
  coordinator::Options coordinator;
  coordinator::TransactionOptions transactions;

  log::Level log_level = log::Level::kInfo;
  log::Format log_format = log::Format::kText;
  std::vector<Listener> grpc_listeners;
  std::vector<Listener> kafka_listeners;  // None turns that door off.
  KafkaLimits kafka;
  ViewLimits views;
  HttpSettings http;
  SecuritySettings security;
  ClusterSettings cluster;
};

// One `name = value` from a file, the environment or the command line.
struct Assignment {
  std::string name;
  std::string value;
  // Begins the message of a failure, as in "baton.toml:3". May be empty.
  std::string origin{};
};

// Applies `assignments` to the defaults in order, so that a later one wins. Fails with kInvalidConfig, naming
// the setting and the nearest valid name or value.
Result<NodeSettings> resolve_node_settings(std::span<const Assignment> assignments);

// The setting that `name` changes: its topic-level name for one of Kafka's broker-level names, otherwise
// itself.
std::string_view canonical_setting_name(std::string_view name);

// The reverse: Kafka's broker-level name for a topic setting, in the same unit, if there is one.
std::string_view broker_level_name(std::string_view name);

// A topic default or log.level, by any of its names, as LiveSettings stores it. Fails with kInvalidConfig for
// a bad value, an unknown setting, or one that needs a restart.
Result<Assignment> as_live_setting(const std::string& name, const std::string& value);

// Every name that resolve_node_settings() takes.
std::vector<std::string_view> node_setting_names();

// The node's own settings with their defaults, without the topic settings.
std::vector<DescribedSetting> describe_node_defaults();

// Every setting with its value in force on the node, sorted by broker-level name.
std::vector<DescribedSetting> describe_node_settings(const NodeSettings& settings,
                                                     const LiveSettings& live = {});

}  // namespace baton::broker
