#include "broker/settings/node_settings.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton::broker {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kHourMs = 60 * kMinuteMs;

constexpr std::size_t kMaxRackBytes = 255;

constexpr Range kNotNegative{0, kMaxInt32};
constexpr Range kPositive{1, kMaxInt32};
constexpr Range kReplicaCount{1, std::numeric_limits<std::int16_t>::max()};
constexpr Range kPartitionCount{1, 10'000'000};

// One of Kafka's broker-level names for the default of a topic setting.
struct Alias {
  std::string_view name;
  std::string_view topic_setting;
  std::int64_t unit_ms = 1;
  std::int64_t min_units = 0;  // Only where the unit differs from the topic setting's.
};

constexpr std::array kAliases{
    Alias{"log.cleaner.delete.retention.ms", "delete.retention.ms"},
    Alias{"log.cleaner.max.compaction.lag.ms", "max.compaction.lag.ms"},
    Alias{"log.cleaner.min.cleanable.ratio", "min.cleanable.dirty.ratio"},
    Alias{"log.cleaner.min.compaction.lag.ms", "min.compaction.lag.ms"},
    Alias{"log.cleanup.policy", "cleanup.policy"},
    Alias{"log.flush.interval.messages", "flush.messages"},
    Alias{"log.flush.interval.ms", "flush.ms"},
    Alias{"log.message.timestamp.after.max.ms", "message.timestamp.after.max.ms"},
    Alias{"log.message.timestamp.before.max.ms", "message.timestamp.before.max.ms"},
    Alias{"log.message.timestamp.type", "message.timestamp.type"},
    Alias{"log.retention.bytes", "retention.bytes"},
    Alias{"log.retention.hours", "retention.ms", kHourMs, -1},
    Alias{"log.retention.minutes", "retention.ms", kMinuteMs, -1},
    Alias{"log.retention.ms", "retention.ms"},
    Alias{"log.roll.hours", "segment.ms", kHourMs, 1},
    Alias{"log.roll.jitter.ms", "segment.jitter.ms"},
    Alias{"log.roll.ms", "segment.ms"},
    Alias{"log.segment.bytes", "segment.bytes"},
    Alias{"message.max.bytes", "max.message.bytes"},
};

// The same row, recording its value in `assigned`.
Setting recorded(const Setting& setting, SettingMap& assigned) {
  Setting row = setting;
  row.store = [setting, &assigned](std::string_view text) -> Status {
    BATON_TRY(setting.store(text));
    assigned.insert_or_assign(std::string(setting.name), setting.load());
    return {};
  };
  return row;
}

// The row of a topic setting as the node's default: under `alias`, and recording its value in `defaults`.
Setting as_node_default(const Setting& setting, const Alias& alias, SettingMap& defaults) {
  Setting row = recorded(setting, defaults);
  row.name = alias.name;
  if (alias.unit_ms == 1) return row;
  row.store = [store_ms = row.store, alias](std::string_view text) -> Status {
    BATON_ASSIGN(const std::int64_t units, parse_in_range(text, {alias.min_units, kMaxInt32}));
    return store_ms(std::to_string(units < 0 ? units : units * alias.unit_ms));
  };
  return row;
}

// The settings while they are being assigned. Some make sense only together, so finish() checks them.
class NodeDraft {
 public:
  SettingTable own_table() {
    SettingTable table = general_table();
    for (const SettingTable& part :
         {storage_table(), group_table(), transaction_table(), kafka_table(), http_table(), security_table(),
          identity_table(settings_.security.identity), cluster_table()}) {
      table.insert(table.end(), part.begin(), part.end());
    }
    return table;
  }

  SettingTable whole_table() {
    SettingTable table;
    for (const Setting& setting : own_table()) table.push_back(recorded(setting, settings_.assigned));
    const SettingTable topic_table = topic_setting_table(topic_);
    for (const Setting& setting : topic_table) {
      if (!setting.has_effect) continue;
      table.push_back(as_node_default(setting, {.name = setting.name}, settings_.topic_defaults));
    }
    for (const Alias& alias : kAliases) {
      const Setting& setting = *find_setting(topic_table, alias.topic_setting);
      table.push_back(as_node_default(setting, alias, settings_.topic_defaults));
    }
    return table;
  }

  const NodeSettings& settings() const { return settings_; }

  Result<NodeSettings> finish() {
    BATON_ASSIGN(settings_.grpc_listeners, parse_listeners("grpc", grpc_listen_, grpc_advertise_));
    if (settings_.grpc_listeners.empty()) return fail(ErrorCode::kInvalidConfig, "grpc.listen is empty");
    BATON_ASSIGN(settings_.kafka_listeners, parse_listeners("kafka", kafka_listen_, kafka_advertise_));
    if (settings_.data_dir.empty()) return fail(ErrorCode::kInvalidConfig, "data.dir is empty");

    const coordinator::Options& groups = settings_.coordinator;
    BATON_TRY(
        check_order("num.partitions", settings_.num_partitions, "max.partitions", settings_.max_partitions));
    BATON_TRY(check_order("group.min.session.timeout.ms", groups.min_session_timeout.count(),
                          "group.max.session.timeout.ms", groups.max_session_timeout.count()));
    BATON_TRY(check_order("group.consumer.heartbeat.interval.ms", groups.heartbeat_interval.count(),
                          "group.consumer.session.timeout.ms", groups.heartbeat_session_timeout.count()));
    BATON_TRY(resolve_topic_config(settings_.topic_defaults, {}));
    BATON_TRY(finish_cluster());
    BATON_TRY(finish_doors());
    BATON_TRY(check_security(settings_));
    return settings_;
  }

 private:
  static Status check_order(std::string_view low_name, std::int64_t low, std::string_view high_name,
                            std::int64_t high) {
    if (low <= high) return {};
    return fail(ErrorCode::kInvalidConfig, "{} is {}, which is above {} ({})", low_name, low, high_name,
                high);
  }

  Status finish_doors() {
    BATON_ASSIGN(settings_.http.listeners, parse_named_addresses("http.listen", http_listen_));
    for (const std::string_view host : split_list(http_hosts_))
      settings_.http.allowed_hosts.emplace_back(host);
    for (auto* door : {&settings_.grpc_listeners, &settings_.kafka_listeners, &settings_.http.listeners}) {
      for (Listener& listener : *door) listener.has_tls = settings_.security.has_tls();
    }
    BATON_TRY(leave_tls_out("grpc", grpc_plaintext_, settings_.grpc_listeners));
    return leave_tls_out("kafka", kafka_plaintext_, settings_.kafka_listeners);
  }

  static Status leave_tls_out(std::string_view door, std::string_view names,
                              std::vector<Listener>& listeners) {
    for (const std::string_view name : split_list(names)) {
      const auto listener = std::ranges::find(listeners, name, &Listener::name);
      if (listener == listeners.end()) {
        return fail(ErrorCode::kInvalidConfig,
                    "{0}.plaintext.listeners has {1}, but {0}.listen has no such listener", door,
                    quote(name));
      }
      listener->has_tls = false;
    }
    return {};
  }

  SettingTable http_table() {
    return {
        list_setting("http.listen", http_listen_,
                     "Where the console and the metrics are served. Empty turns them off."),
        list_setting("http.allowed.hosts", http_hosts_,
                     "Further names by which browsers may reach the console."),
        duration_setting("metrics.lag.interval.ms", settings_.http.lag_interval, {10, kMaxInt32},
                         "How often the lag of groups is measured."),
    };
  }

  SettingTable security_table() {
    SecuritySettings& security = settings_.security;
    return {
        text_setting("ssl.certificate.location", security.tls_paths.certificate,
                     "The node's certificate. It turns TLS on for every listener."),
        text_setting("ssl.key.location", security.tls_paths.key, "That certificate's private key."),
        text_setting("ssl.ca.location", security.tls_paths.authority,
                     "Who signs the certificates of other nodes and of clients."),
        choice_setting<ClientAuth>("ssl.client.auth", security.client_auth,
                                   {{"none", ClientAuth::kNone},
                                    {"requested", ClientAuth::kRequested},
                                    {"required", ClientAuth::kRequired}},
                                   "Whether clients must show a certificate."),
        list_setting("grpc.plaintext.listeners", grpc_plaintext_, "The gRPC listeners that do without TLS."),
        list_setting("kafka.plaintext.listeners", kafka_plaintext_,
                     "The Kafka listeners that do without TLS."),
        text_setting("etcd.ssl.ca.location", security.etcd_tls_paths.authority,
                     "Who signs etcd's certificates. It turns TLS to etcd on."),
        text_setting("etcd.ssl.certificate.location", security.etcd_tls_paths.certificate,
                     "The certificate to show to etcd."),
        text_setting("etcd.ssl.key.location", security.etcd_tls_paths.key, "That certificate's private key."),
        text_setting("etcd.user", security.etcd_user, "The user to log in to etcd as."),
        text_setting("etcd.password.file", security.etcd_password_file, "That user's password."),
        boolean_setting("authentication.enable", security.authentication,
                        "Whether clients must log in, and may do only what rules allow."),
        text_setting("admin.password.file", security.admin_password_file, "The password of the user admin."),
        text_setting("cluster.secret.file", security.cluster_secret_file,
                     "The secret by which nodes know each other."),
        text_setting("cluster.alternate.secret.file", security.alternate_secret_file,
                     "Another secret that is accepted from other nodes, while the secret is being changed."),
        boolean_setting("allow.remote.unauthenticated", security.allow_remote_unauthenticated,
                        "Whether to listen beyond loopback without authentication."),
        duration_setting("authentication.timeout.ms", security.log_in_timeout, kPositive,
                         "How long a connection may take to set up TLS and log in."),
        integer_setting("max.connections", security.max_connections, kPositive,
                        "The most connections for each protocol."),
        integer_setting("max.connections.per.ip", security.max_connections_per_ip, kPositive,
                        "The most of those from one address."),
    };
  }

  Status finish_cluster() {
    ClusterSettings& cluster = settings_.cluster;
    BATON_ASSIGN(cluster.etcd_endpoints, parse_addresses("etcd.endpoints", etcd_endpoints_));
    if (printable(cluster.rack) != cluster.rack || cluster.rack.size() > kMaxRackBytes)
      return fail(ErrorCode::kInvalidConfig, "broker.rack takes up to {} bytes of text, not {}",
                  kMaxRackBytes, quote(cluster.rack));
    if (!cluster.etcd_prefix.ends_with('/')) {
      return fail(ErrorCode::kInvalidConfig, "etcd.prefix must end with '/', as in {}",
                  quote(cluster.etcd_prefix + "/"));
    }
    const std::vector<Listener>& listeners = settings_.grpc_listeners;
    if (cluster.peer_listener.empty()) cluster.peer_listener = listeners.front().name;
    if (std::ranges::find(listeners, cluster.peer_listener, &Listener::name) == listeners.end()) {
      return fail(ErrorCode::kInvalidConfig,
                  "inter.broker.listener.name is {}, but grpc.listen has no such listener",
                  quote(cluster.peer_listener));
    }
    if (!cluster.is_clustered()) {
      if (cluster.default_replicas == 1) return {};
      return fail(ErrorCode::kInvalidConfig,
                  "default.replication.factor is {}, but without etcd.endpoints there is 1 node",
                  cluster.default_replicas);
    }
    if (settings_.assigned.try_emplace("default.replication.factor", "3").second)
      cluster.default_replicas = 3;
    settings_.topic_defaults.try_emplace("min.insync.replicas", "2");
    // Missing files are repaired before anybody needs them.
    settings_.store.looks_for_missing_files = true;
    return {};
  }

  SettingTable cluster_table() {
    ClusterSettings& cluster = settings_.cluster;
    return {
        list_setting("etcd.endpoints", etcd_endpoints_,
                     "The etcd of the cluster to join. Empty runs a single node."),
        text_setting("etcd.prefix", cluster.etcd_prefix, "What the cluster's keys in etcd begin with."),
        text_setting("inter.broker.listener.name", cluster.peer_listener,
                     "The gRPC listener that other nodes connect to. Empty is the first."),
        text_setting("broker.rack", cluster.rack,
                     "The node's zone. Each partition's replicas are spread over the zones."),
        duration_setting("broker.session.timeout.ms", cluster.session_timeout, {1000, kMaxInt32},
                         "How long a node may be silent before it counts as dead."),
        duration_setting("replica.lag.time.max.ms", cluster.max_replica_lag, {100, kMaxInt32},
                         "How far a follower may fall behind and stay in sync."),
        duration_setting("controlled.shutdown.timeout.ms", cluster.hand_over_timeout, kNotNegative,
                         "How long a stopping node waits for others to take its partitions."),
        integer_setting("default.replication.factor", cluster.default_replicas, kReplicaCount,
                        "The replicas of a topic that is created without a count; 3 in a cluster."),
        integer_setting("offsets.topic.replication.factor", cluster.offsets_replicas, kReplicaCount,
                        "The replicas that each internal topic grows to as nodes join."),
        boolean_setting("auto.leader.rebalance.enable", cluster.return_to_preferred_leaders,
                        "Whether partitions return to their preferred leaders."),
        duration_setting<std::chrono::seconds>("leader.imbalance.check.interval.seconds",
                                               cluster.preferred_leader_interval, kPositive,
                                               "How often they do."),
    };
  }

  SettingTable general_table() {
    return {
        text_setting("data.dir", settings_.data_dir, "The folder that holds everything the node stores."),
        integer_setting("node.id", settings_.node_id, kNotNegative, "The node's number."),
        list_setting("grpc.listen", grpc_listen_, "Where gRPC is served."),
        list_setting("grpc.advertise", grpc_advertise_,
                     "The address that each listener's clients are told to use."),
        log_level_setting(settings_.log_level),
        choice_setting<log::Format>("log.format", settings_.log_format,
                                    {{"text", log::Format::kText}, {"json", log::Format::kJson}},
                                    "How each line of the log is written."),
        boolean_setting("auto.create.topics.enable", settings_.auto_create_topics,
                        "Whether a missing topic is created when a client first uses it."),
        boolean_setting("delete.topic.enable", settings_.allows_topic_deletion,
                        "Whether clients may delete topics through this node."),
        integer_setting("num.partitions", settings_.num_partitions, kPartitionCount,
                        "The partitions of a topic that is created without a count."),
        integer_setting("max.partitions", settings_.max_partitions, kPartitionCount,
                        "The most partitions that all topics together may have."),
        integer_setting("queued.max.request.bytes", settings_.max_queued_bytes, {.min = kMiB},
                        "Clients are held back while their requests and responses take this much."),
        duration_setting("mirror.sync.interval.ms", settings_.mirror_sync_interval, kPositive,
                         "How often a mirror asks its source for new topics, settings, offsets and rules."),
        integer_setting("view.fetch.scan.bytes", settings_.views.scan_bytes, {1024, 1024 * kMiB},
                        "How much of their sources one fetch from views may scan."),
        integer_setting("view.cache.bytes", settings_.views.cache_bytes, {kMiB, 65'536 * kMiB},
                        "Bytes of memory for what was scanned, which the lanes of a view share."),
    };
  }

  SettingTable storage_table() {
    storage::StoreOptions& store = settings_.store;
    return {
        choice_setting<storage::Durability>(
            "durability", store.durability,
            {{"sync", storage::Durability::kSync}, {"os", storage::Durability::kOs}},
            "Whether a record is committed on the disk or in the page cache."),
        duration_setting("log.retention.check.interval.ms", store.cleaning_interval, kPositive,
                         "How often retention and compaction look for work."),
        duration_setting("log.flush.offset.checkpoint.interval.ms", store.checkpoint_interval, kPositive,
                         "How soon a write is covered by a recovery point."),
        duration_setting(
            "log.scrub.interval.ms", store.scrub_interval, {0, Millis(std::chrono::days(366)).count()},
            "How often every replica is read from the disk and verified; 0 for only on request."),
        integer_setting("log.scrub.bytes.per.second", store.scrub_bytes_per_second, {kMiB, 65'536 * kMiB},
                        "How fast a scrub reads."),
        integer_setting("log.cleaner.dedupe.buffer.size", store.compaction_memory_bytes,
                        {kMiB, 65'536 * kMiB}, "Bytes of memory for the keys of one compaction pass."),
        integer_setting("log.journal.bytes", store.journal_bytes, {kMiB, 1024 * kMiB},
                        "The size of each of the journal's two files."),
        integer_setting("log.journal.max.write.bytes", store.max_journaled_bytes, {0, kMiB},
                        "A partition with more than this to sync bypasses the journal."),
        integer_setting("log.max.unsynced.bytes", store.max_unsynced_bytes, {.min = kMiB},
                        "Writes wait while this many bytes await a sync."),
        integer_setting("log.max.open.files", store.max_open_files, {16, kMaxInt32},
                        "How many segment files are kept open."),
        duration_setting("producer.id.expiration.ms", store.producer_expiry, kPositive,
                         "How long a partition remembers an idle idempotent producer."),
        integer_setting("max.producers.per.partition", store.max_producers_per_log, kPositive,
                        "How many idempotent producers a partition remembers."),
    };
  }

  SettingTable group_table() {
    coordinator::Options& groups = settings_.coordinator;
    return {
        duration_setting("group.initial.rebalance.delay.ms", groups.initial_rebalance_delay, kNotNegative,
                         "How long an empty group waits after each join for another."),
        duration_setting("group.max.hold.ms", groups.max_hold, kNotNegative,
                         "How long the answer to a classic member's heartbeat or sync may wait for news."),
        duration_setting("group.min.session.timeout.ms", groups.min_session_timeout, kPositive,
                         "The shortest session timeout that a member may ask for."),
        duration_setting("group.max.session.timeout.ms", groups.max_session_timeout, kPositive,
                         "The longest session timeout that a member may ask for."),
        duration_setting("group.disconnect.grace.ms", groups.disconnect_grace, kPositive,
                         "How long an SDK member whose stream has closed may take to open another."),
        duration_setting("group.consumer.session.timeout.ms", groups.heartbeat_session_timeout, kPositive,
                         "The session timeout of Kafka's clients under group.protocol=consumer."),
        duration_setting("group.consumer.heartbeat.interval.ms", groups.heartbeat_interval, kPositive,
                         "How often those clients ask for changes."),
        duration_setting("group.consumer.waiting.heartbeat.interval.ms", groups.waiting_heartbeat_interval,
                         kPositive, "How often they ask while they wait for a partition."),
        duration_setting("group.load.interval.ms", groups.load_interval, kPositive,
                         "How often the load assignor measures, and how late a congested partition is."),
        duration_setting("group.load.cooldown.ms", groups.load_cool_down, kNotNegative,
                         "How long a partition stays after the load assignor has moved it."),
        integer_setting("max.groups", groups.max_groups, kPositive,
                        "A node that coordinates this many groups refuses new ones."),
        integer_setting("group.max.size", groups.max_group_size, kPositive, "The most members of one group."),
        integer_setting("offsets.topic.num.partitions", groups.offsets_partitions, {1, 10'000},
                        "The partitions of each internal topic, fixed at the first start."),
        duration_setting<std::chrono::minutes>("offsets.retention.minutes", groups.offsets_retention,
                                               kPositive, "How long offsets stay after their group empties."),
        duration_setting("offsets.retention.check.interval.ms", groups.retention_check_interval, kPositive,
                         "How often expired offsets are looked for."),
        integer_setting("offset.metadata.max.bytes", groups.max_offset_metadata_bytes, {0, kMaxStringBytes},
                        "The longest note that a commit may carry."),
    };
  }

  SettingTable transaction_table() {
    coordinator::TransactionOptions& transactions = settings_.transactions;
    return {
        duration_setting("transaction.max.timeout.ms", transactions.max_timeout, kPositive,
                         "The longest transaction timeout that a producer may ask for."),
        duration_setting("transactional.id.expiration.ms", transactions.id_expiry, kPositive,
                         "How long a transactional id is kept after its last transaction."),
        integer_setting("max.transactional.ids", transactions.max_ids, kPositive,
                        "A node that coordinates this many transactional ids refuses new ones."),
        integer_setting("max.partitions.per.transaction", transactions.max_partitions, {1, 50'000},
                        "The most partitions that one transaction may write to."),
    };
  }

  SettingTable kafka_table() {
    KafkaLimits& limits = settings_.kafka;
    return {
        list_setting("kafka.listen", kafka_listen_, "Where Kafka's protocol is served. Empty turns it off."),
        list_setting("kafka.advertise", kafka_advertise_,
                     "The address that each Kafka listener's clients are told to use."),
        integer_setting("socket.request.max.bytes", limits.max_request_bytes, {1024, 1024 * kMiB},
                        "The largest Kafka request."),
        integer_setting("kafka.fetch.sessions.max.partitions", limits.max_session_partitions, kNotNegative,
                        "The most partitions that all incremental fetch sessions together remember."),
        duration_setting("kafka.receive.timeout.ms", limits.receive_timeout, kPositive,
                         "How long a Kafka client may take to send one request."),
        duration_setting("kafka.send.timeout.ms", limits.send_timeout, kPositive,
                         "How long a Kafka client may leave its responses unread."),
        duration_setting("connections.max.idle.ms", limits.idle_timeout, kPositive,
                         "How long a Kafka connection stays open without a request."),
    };
  }

  NodeSettings settings_;
  TopicConfig topic_;
  std::string grpc_listen_ = "127.0.0.1:7092";
  std::string grpc_advertise_;
  std::string kafka_listen_ = "127.0.0.1:9092";
  std::string kafka_advertise_;
  std::string grpc_plaintext_;
  std::string kafka_plaintext_;
  std::string http_listen_ = "127.0.0.1:8092";
  std::string http_hosts_;
  std::string etcd_endpoints_;
};

Status assign(const SettingTable& table, const Assignment& assignment) {
  const Setting* setting = find_setting(table, assignment.name);
  if (setting == nullptr) return unknown_setting("setting", assignment.name, names_in(table));
  return setting->assign(assignment.value);
}

}  // namespace

Result<NodeSettings> resolve_node_settings(std::span<const Assignment> assignments) {
  NodeDraft draft;
  const SettingTable table = draft.whole_table();
  for (const Assignment& assignment : assignments) {
    if (const Status assigned = assign(table, assignment); !assigned) {
      return fail(assigned.error().code, "{}{}{}", assignment.origin, assignment.origin.empty() ? "" : ": ",
                  assigned.error().message);
    }
  }
  return draft.finish();
}

std::string_view canonical_setting_name(std::string_view name) {
  const auto* alias = std::ranges::find(kAliases, name, &Alias::name);
  return alias == kAliases.end() ? name : alias->topic_setting;
}

std::string_view broker_level_name(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kAliases, [name](const Alias& alias) { return alias.topic_setting == name && alias.unit_ms == 1; });
  return found == kAliases.end() ? name : found->name;
}

Result<Assignment> as_live_setting(const std::string& name, const std::string& value) {
  NodeDraft draft;
  BATON_TRY(assign(draft.whole_table(), {name, value}));
  const SettingMap& made =
      name == kLogLevelSetting ? draft.settings().assigned : draft.settings().topic_defaults;
  if (!made.empty()) return Assignment{made.begin()->first, made.begin()->second};
  return fail(
      ErrorCode::kInvalidConfig,
      "{} changes only when batond is started with another value; topic defaults and {} change while it runs",
      name, kLogLevelSetting);
}

std::vector<std::string_view> node_setting_names() { return names_in(NodeDraft().whole_table()); }

std::vector<DescribedSetting> describe_node_defaults() {
  NodeDraft draft;
  std::vector<DescribedSetting> described;
  for (const Setting& setting : draft.own_table()) described.push_back(DescribedSetting::of(setting));
  return described;
}

std::vector<DescribedSetting> describe_node_settings(const NodeSettings& settings, const LiveSettings& live) {
  std::vector<DescribedSetting> described = describe_node_defaults();
  for (DescribedSetting& setting : described) {
    setting.overlay(settings.assigned, SettingSource::kNode);
    setting.overlay(live.values, SettingSource::kCluster);
  }
  for (DescribedSetting& setting : describe_topic_settings(settings.topic_defaults, {}, live.values)) {
    if (!setting.has_effect) continue;
    setting.name = broker_level_name(setting.name);
    described.push_back(std::move(setting));
  }
  std::ranges::sort(described, {}, &DescribedSetting::name);
  return described;
}

}  // namespace baton::broker
