#include "broker/cluster/joining.h"

#include <filesystem>
#include <thread>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "broker/etcd/etcd_store.h"
#include "broker/metadata/await.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/embedded_store.h"
#include "broker/metadata/metadata_copy.h"
#include "broker/metadata/rollback.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr Millis kPollInterval{50};
constexpr Millis kOwnExpiryMargin{10'000};
constexpr Millis kLongestImport{30'000};
// A single node's lease ends with its process.
constexpr Millis kEndlessLease = std::chrono::days(1);

class Joining {
 public:
  Joining(const NodeSettings& settings, storage::LogStore& logs, DiskReserve& reserve, Executors& executors)
      : settings_(settings),
        cluster_(settings.cluster),
        logs_(logs),
        reserve_(reserve),
        executors_(executors) {}

  Result<Membership> run() && {
    BATON_ASSIGN(saved_, Identity::load(settings_.data_dir));
    if (saved_ && saved_->node != settings_.node_id) return belongs_to(saved_->node);
    if (saved_) {
      BATON_ASSIGN(copy_, MetadataCopy::read(settings_.data_dir));
    }
    identity_ = saved_.value_or(Identity{.node = settings_.node_id});
    BATON_TRY(cluster_.is_clustered() ? open_shared_metadata() : open_own_metadata());
    return enter();
  }

 private:
  std::unexpected<Failure> belongs_to(NodeId owner) const {
    return fail(ErrorCode::kInvalidConfig, "node.id is {}, but this data folder belongs to node {}",
                settings_.node_id, owner);
  }

  std::filesystem::path embedded_folder() const {
    return std::filesystem::path(settings_.data_dir) / "metadata";
  }

  Status open_own_metadata() {
    if (identity_.clustered) {
      return fail(ErrorCode::kInvalidConfig,
                  "this data folder belongs to cluster {}; give that cluster's --etcd",
                  identity_.cluster.to_string());
    }
    // No other node's release has a say, and the metadata is in the folder.
    BATON_TRY(logs_.raise_format());
    BATON_ASSIGN(store_, open_embedded_store(embedded_folder(), reserve_, executors_.control, copy_));
    BATON_ASSIGN(const std::optional<ClusterRecord> found, read_cluster());
    if (!found) BATON_TRY(refuse_orphaned_logs("no metadata; restore its metadata folder"));
    BATON_ASSIGN(const ClusterRecord cluster,
                 found ? *found : create_cluster({.id = Uuid::random(), .level = kSupportedLevel}));
    identity_.cluster = cluster.id;

    // Nobody would lead another node's partitions.
    BATON_ASSIGN(const Entries members,
                 await(*store_, &MetadataStore::read, std::string(schema::kMembersPrefix)));
    for (const Entry& entry : members.entries) {
      const NodeId owner = schema::parse_key(entry.key).node;
      if (owner != settings_.node_id) return belongs_to(owner);
    }
    return {};
  }

  Status open_shared_metadata() {
    if (!saved_)
      BATON_TRY(refuse_orphaned_logs("no file `node` to say which cluster they are from; restore it"));
    store_ = open_etcd_store(etcd_options_of(settings_), executors_.timers, *executors_.rpc);
    Result<std::optional<ClusterRecord>> found = read_cluster();
    if (!found) found = read_cluster();
    BATON_TRY(found);
    if (!*found && identity_.clustered) {
      return fail(ErrorCode::kInvalidConfig,
                  "this data folder belongs to cluster {}, but etcd has nothing under {}; if it was wiped, "
                  "rebuild it with `batond --recover`",
                  identity_.cluster.to_string(), quote(cluster_.etcd_prefix));
    }
    const ClusterRecord own{saved_ ? saved_->cluster : Uuid::random(), /*importing=*/saved_.has_value(),
                            kSupportedLevel};
    BATON_ASSIGN(const ClusterRecord cluster, *found ? **found : create_cluster(own));
    if (saved_ && saved_->cluster != cluster.id) {
      return fail(ErrorCode::kInvalidConfig,
                  "this data folder belongs to cluster {}, but etcd has cluster {} under {}{}",
                  saved_->cluster.to_string(), cluster.id.to_string(), quote(cluster_.etcd_prefix),
                  saved_->clustered ? "" : "; a single node must be the first to start with --etcd");
    }
    identity_.cluster = cluster.id;
    identity_.clustered = true;
    if (!cluster.importing) return check_history();
    if (cluster.recovery_count > 0)
      return fail(ErrorCode::kInvalidConfig,
                  "`batond --recover` has not finished rebuilding etcd; run it again");
    return saved_ ? import_own_metadata() : await_import();
  }

  Status check_history() {
    if (copy_.entries.empty()) return {};
    BATON_ASSIGN(const Entries stored, await(*store_, &MetadataStore::read, ""));
    return check_not_behind_copy(copy_, stored);
  }

  // Starting would hide them, and give their producer ids out again.
  Status refuse_orphaned_logs(std::string_view what_is_missing) {
    BATON_ASSIGN(const auto topics, logs_.stored_topics());
    if (topics.empty()) return {};
    return fail(ErrorCode::kKafkaStorageError, "the data folder has records of topic {} but {}",
                quote(topics.front().name), what_is_missing);
  }

  Result<std::optional<ClusterRecord>> read_cluster() {
    BATON_ASSIGN(const std::optional<Entry> entry, read_entry(*store_, guard_.key));
    if (!entry) return std::nullopt;
    guard_.revision = entry->revision;
    BATON_ASSIGN(record_, schema::decode_cluster(*entry->value));
    return record_;
  }

  // Gives the cluster that the store then has, which is another if another node was quicker.
  Result<ClusterRecord> create_cluster(const ClusterRecord& cluster) {
    BATON_TRY(await(*store_, &MetadataStore::commit,
                    MetadataTxn{{guard_}, {{guard_.key, schema::encode_cluster(cluster)}}}));
    BATON_ASSIGN(const std::optional<ClusterRecord> found, read_cluster());
    if (!found)
      return fail(ErrorCode::kKafkaStorageError, "the metadata store lost the cluster that was just founded");
    return *found;
  }

  // It may be cut short and repeated. The embedded store stays on the disk, unused.
  Status import_own_metadata() {
    BATON_ASSIGN(const auto embedded,
                 open_embedded_store(embedded_folder(), reserve_, executors_.control, copy_));
    BATON_ASSIGN(Entries own, await(*embedded, &MetadataStore::read, ""));
    if (std::erase_if(own.entries, [this](const Entry& entry) { return entry.key == guard_.key; }) == 0) {
      return fail(ErrorCode::kKafkaStorageError,
                  "the data folder has no metadata to move into etcd; restore its metadata folder");
    }
    // Its revisions are not etcd's.
    BATON_TRY(MetadataCopy::remove(settings_.data_dir));
    BATON_TRY(identity_.save(settings_.data_dir));
    for (MetadataTxn& step : changes::copy(std::move(own.entries))) {
      step.guards.push_back(guard_);
      BATON_ASSIGN(const std::optional<Revision> written,
                   await(*store_, &MetadataStore::commit, std::move(step)));
      if (!written)
        return fail(ErrorCode::kInvalidConfig, "another copy of this data folder is joining etcd too");
    }
    BATON_TRY(create_cluster({.id = identity_.cluster, .level = kSupportedLevel}));
    log::info("moved this node's metadata into etcd; it is now the first node of cluster {}",
              identity_.cluster.to_string());
    return {};
  }

  Status await_import() {
    for (const Instant deadline = steady_now() + kLongestImport; steady_now() < deadline;) {
      std::this_thread::sleep_for(kPollInterval);
      BATON_ASSIGN(const std::optional<ClusterRecord> cluster, read_cluster());
      if (cluster && !cluster->importing) return {};
    }
    return fail(ErrorCode::kInvalidConfig,
                "the first node has not finished moving its metadata into etcd; start it again");
  }

  Result<std::optional<Member>> read_member() {
    BATON_ASSIGN(const std::optional<Entry> entry,
                 read_entry(*store_, schema::member_key(settings_.node_id)));
    if (!entry) return std::nullopt;
    return schema::decode_member(*entry);
  }

  // A node that was killed stays listed until its lease ends. One that outlasts that is alive.
  Status await_vacancy() {
    BATON_ASSIGN(const std::optional<Member> member, read_member());
    const Millis margin = member && member->disk == identity_.disk ? kOwnExpiryMargin : kExpiryMargin;
    BATON_ASSIGN(const bool has_gone,
                 outwait_lease(*store_, settings_.node_id, cluster_.session_timeout, margin));
    if (has_gone) return {};
    return fail(ErrorCode::kInvalidConfig, "a live node has id {} already; give this one another --node-id",
                settings_.node_id);
  }

  Result<Membership> enter() {
    const bool is_clustered = cluster_.is_clustered();
    if (is_clustered) BATON_TRY(await_vacancy());
    BATON_ASSIGN(const std::optional<Member> before, read_member());
    Member member = identity_.begin_run(before);
    member.rack = cluster_.rack;
    const bool trusts_page_cache = settings_.store.durability == storage::Durability::kOs;
    identity_.unsynced = identity_.unsynced || trusts_page_cache;
    BATON_TRY(identity_.save(settings_.data_dir));

    // Nobody can call a single node too early, so it may be elected before it has opened its ports.
    const NodeInfo node{.id = settings_.node_id,
                        .phase = is_clustered ? NodeInfo::Phase::kStarting : NodeInfo::Phase::kServing};
    auto registration = std::make_unique<Registration>(
        *store_, record_, guard_.revision, node, is_clustered ? cluster_.session_timeout : kEndlessLease,
        executors_.lease);
    BATON_TRY(registration->start(member));
    if (std::exchange(identity_.unsynced, trusts_page_cache) != trusts_page_cache)
      BATON_TRY(identity_.save(settings_.data_dir));
    if (is_clustered && before && before->incarnation != member.incarnation) {
      log::warn(
          "this data folder may lack records that node {} had, so its replicas are out of sync until they "
          "catch up",
          node.id);
    }
    return Membership{
        std::move(store_), identity_, {{node.id, member.incarnation}, member.run}, std::move(registration)};
  }

  const NodeSettings& settings_;
  const ClusterSettings& cluster_;
  storage::LogStore& logs_;
  DiskReserve& reserve_;
  Executors& executors_;

  std::optional<Identity> saved_;
  Entries copy_;
  Identity identity_;
  std::unique_ptr<MetadataStore> store_;
  MetadataTxn::Guard guard_{std::string(schema::kClusterKey), kAbsent};
  ClusterRecord record_;  // What that key holds.
};

}  // namespace

Result<Membership> join_cluster(const NodeSettings& settings, storage::LogStore& logs, DiskReserve& reserve,
                                Executors& executors) {
  return Joining(settings, logs, reserve, executors).run();
}

Result<bool> outwait_lease(MetadataStore& store, NodeId node, Millis usual_time, Millis margin) {
  for (const Instant began = steady_now();; std::this_thread::sleep_for(kPollInterval)) {
    BATON_ASSIGN(const std::optional<Entry> entry, read_entry(store, schema::node_key(node)));
    if (!entry) return true;
    BATON_ASSIGN(const NodeInfo live, schema::decode_node(node, *entry->value));
    const Millis lease_time = live.lease_time > Millis::zero() ? live.lease_time : usual_time;
    if (steady_now() > began + std::chrono::ceil<std::chrono::seconds>(lease_time) + margin) return false;
  }
}

Status report_stray_logs(const Catalog& catalog, storage::LogStore& logs) {
  BATON_ASSIGN(const auto topics, logs.stored_topics());
  for (const storage::StoredTopic& topic : topics) {
    if (catalog.find(topic.id) || catalog.find_leftovers(topic.id)) continue;
    log::warn("logs/{}/{} belongs to no topic, and is left alone", topic.name, topic.id.to_string());
  }
  return {};
}

}  // namespace baton::broker
