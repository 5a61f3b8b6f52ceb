#include "tests/replication/node.h"

#include <optional>

#include "base/server/work_queue.h"
#include "broker/cluster/controller.h"
#include "broker/health/peer_prober.h"
#include "broker/metadata/schema.h"
#include "storage/files/data_folder.h"
#include "tests/replication/store_client.h"
#include "tests/replication/stream.h"
#include "tests/replication/transaction_service.h"

namespace baton::broker::simulation {

// One process, from its start to its death.
class Node::Run final : Catalog::Observer {
 public:
  explicit Run(Node& node)
      : process(node.world_.events),
        node_(node),
        store_(node.world_, node.id_, process),
        catalog_(store_, process, std::bind_front(&Run::record, this)) {
    storage::StoreOptions options{
        .journal_bytes = 16 << 10, .looks_for_missing_files = true, .background_threads = false};
    options.clock = [&node] { return node.clock_.now(); };
    options.expiry_clock = [&node] { return node.clock_.expiry_time(); };
    logs_ = storage::LogStore::open(*node.disk_, "/data", options).value();
    node.disk_->before_change = [this] { sync_soon(); };
    checkpoint_later();
    load_catalog();
  }

  ~Run() {
    process.kill();
    node_.disk_->before_change = nullptr;
  }

  void set_phase(NodeInfo::Phase phase) {
    phase_ = phase;
    if (replicas) store_.commit({.writes = {own_entry()}}, [](const auto& /*outcome*/) {});
  }

  Process process;

 private:
  void after(Micros delay, Task task) { process.post_at(process.now() + delay, std::move(task)); }

  void sync_soon() {
    if (is_sync_due_) return;
    is_sync_due_ = true;
    after(node_.world_.events.jitter(Micros(4000)), [this] {
      logs_->sync();
      is_sync_due_ = false;
      node_.note_synced();
    });
  }

  void checkpoint_later() {
    after(Millis(1500), [this] {
      std::ignore = logs_->checkpoint();
      if (replicas) logs_->clean();
      checkpoint_later();
    });
  }

  // As MetadataCopy does.
  void record(const Entries& changes) {
    if (!std::exchange(has_recorded_, true)) node_.metadata_copy_.clear();
    node_.metadata_revision_ = changes.revision;
    for (const Entry& entry : changes.entries) {
      node_.metadata_copy_.erase(entry.key);
      if (entry.value && !schema::is_transient(entry.key)) node_.metadata_copy_.emplace(entry.key, entry);
    }
  }

  // Null if a call to it would fail.
  Run* reach(NodeId id) const {
    Run* const run = node_.find_node_(id).run_.get();
    const Surroundings& world = node_.world_;
    return run != nullptr && run->streams_ && world.connects(node_.id_, id) && !world.hidden.contains(id)
               ? run
               : nullptr;
  }

  // Now and then it takes longer than any timeout.
  static void visit(Node& from, NodeId to, Callback<TransactionService&> task) {
    Surroundings& world = from.world_;
    if (!world.connects(from.id_, to) || world.hidden.contains(to)) return;
    world.events.after(
        world.events.one_in(100) ? world.events.up_to(Millis(4000)) : world.events.jitter(Micros(300)),
        [&node = from.find_node_(to), task = std::move(task)]() mutable {
          node.serve_transactions(std::move(task));
        });
  }

  void repair_soon(Partition& partition) {
    if (!being_repaired_.insert(partition.index()).second) return;
    after(Millis(20), [this, &partition] {
      storage::RepairRequest request;
      for (const NodeId id : partition.other_holders()) {
        request.sources.emplace_back([&, id](storage::OffsetSpan range) -> Result<storage::RangeCopy> {
          if (reach(id) == nullptr) return fail(ErrorCode::kNetworkException, "no answer");
          return storage::copy_range(node_.find_node_(id).partition(partition.index())->log(), range);
        });
      }
      std::ignore = partition.repair(request);
      being_repaired_.erase(partition.index());
    });
  }

  void load_catalog() {
    catalog_.load([this](const Status& loaded) { loaded ? keep_registered() : load_catalog(); });
  }

  // The node renews its lease, and registers whenever it has none.
  void keep_registered() {
    store_.renew_lease(lease_, [this](const Result<bool>& is_alive) {
      if (is_alive && !*is_alive) register_anew();
      after(node_.settings_.cluster.session_timeout / 4, [this] { keep_registered(); });
    });
  }

  void register_anew() {
    const auto roster = catalog_.roster();
    if (roster->node(node_.id_) != nullptr) return;
    const Member* before = roster->member(node_.id_);
    if (!member_) {
      if (before != nullptr && node_.world_.defect == Defect::kWipedNodePassesForIntact)
        node_.identity_ = {.node = node_.id_, .disk = before->disk, .run = before->run};
      member_ = node_.identity_.begin_run(before != nullptr ? std::optional(*before) : std::nullopt);
    }
    const MetadataTxn::Guard unchanged{schema::member_key(node_.id_),
                                       before != nullptr ? before->revision : kAbsent};
    store_.grant_lease(
        node_.settings_.cluster.session_timeout, [this, unchanged](const Result<Lease>& lease) {
          if (!lease) return;
          lease_ = lease->id;
          store_.commit({.guards = {unchanged, {schema::node_key(node_.id_), kAbsent}},
                         .writes = {{unchanged.key, schema::encode_member(*member_)}, own_entry()}},
                        [this](const Result<std::optional<Revision>>& revision) {
                          if (!revision || !*revision) lease_ = LeaseId::kNone;
                          if (revision && *revision && !replicas) open_partitions();
                        });
        });
  }

  MetadataTxn::Write own_entry() const {
    return {schema::node_key(node_.id_),
            schema::encode_node({.id = node_.id_, .phase = phase_, .unreachable = unreachable_}), lease_};
  }

  Result<std::unique_ptr<PeerStream>> open_stream(NodeId leader) const {
    Run* const run = node_.find_node_(leader).run_.get();
    if (run == nullptr || !run->streams_ || node_.world_.hidden.contains(leader))
      return fail(ErrorCode::kNetworkException, "it refuses connections");
    return run->streams_->accept(node_.id_);
  }

  void find_log_ends(NodeId asked, const std::vector<PartitionRef>& partitions,
                     Callback<Result<std::vector<LogEnd>>> done) const {
    done(outcome_of_each(partitions, [&](const PartitionRef& each) {
      const auto partition = node_.find_node_(asked).partition(each.where.partition);
      return partition ? LogEnd::of(partition->log()) : LogEnd{};
    }));
  }

  void open_partitions() {
    node_.hides_a_wipe_ = false;
    const MetadataAccess metadata{store_, catalog_, process, /*is_shared=*/true};
    replicas.emplace(ReplicaManager::Dependencies{
        .self = {{node_.id_, member_->incarnation}, member_->run},
        .settings = node_.settings_,
        .metadata = metadata,
        .logs = *logs_,
        .threads = {process, process, process, process},
        .open_stream = std::bind_front(&Run::open_stream, this),
        .on_outdated = [] {},
        .on_role_changed = [this](const Partition& partition) { transactions->on_role_changed(partition); },
        .on_copy_committed = [](const Partition&) {},
        .on_damage = std::bind_front(&Run::repair_soon, this)});
    transactions.emplace(TransactionService::Dependencies{node_.world_, node_.id_, process, catalog_,
                                                          replicas->partitions(),
                                                          std::bind_front(visit, std::ref(node_))});
    controller_.emplace(Controller::Dependencies{node_.id_, node_.settings_.cluster, metadata,
                                                 replicas->partitions(), [this] { return lease_; },
                                                 std::bind_front(&Run::find_log_ends, this)});
    streams_.emplace(node_.world_, node_.id_, process, *replicas);
    const auto probe = [this](NodeId id, Callback<Status> done) {
      done(reach(id) != nullptr ? Status() : fail(ErrorCode::kNetworkException, "no answer"));
    };
    const auto publish = [this](std::vector<NodeId> nodes) {
      unreachable_ = std::move(nodes);
      set_phase(phase_);
    };
    prober_.emplace(PeerProber::Dependencies{node_.id_, node_.settings_.cluster.session_timeout, catalog_,
                                             process, probe, publish});
    catalog_.observe(this);
    on_applied({.roster = true});
  }

  void on_topic_changed(const TopicPtr& topic) override { replicas->partitions().update(topic); }
  void on_topic_removed(const TopicInfo& topic) override { replicas->partitions().remove(topic); }
  void on_applied(const Catalog::Summary& summary) override {
    controller_->review(summary);
    if (summary.roster) replicas->on_roster_changed();
    if (summary.roster) prober_->on_roster_changed();
  }

  Node& node_;
  std::unique_ptr<storage::LogStore> logs_;
  bool is_sync_due_ = false;
  StoreClient store_;
  Catalog catalog_;
  std::optional<Member> member_;
  LeaseId lease_ = LeaseId::kNone;
  NodeInfo::Phase phase_ = NodeInfo::Phase::kServing;
  std::vector<NodeId> unreachable_;
  bool has_recorded_ = false;
  std::set<PartitionIndex> being_repaired_;

 public:
  // It outlives the replicas, which answer its appends as they close.
  std::optional<TransactionService> transactions;
  std::optional<ReplicaManager> replicas;

 private:
  std::optional<Controller> controller_;
  std::optional<StreamServer> streams_;
  std::optional<PeerProber> prober_;
};

Node::Node(Surroundings& world, NodeId id, FindNode find_node)
    : world_(world), id_(id), find_node_(std::move(find_node)), identity_{.node = id} {
  settings_.node_id = id;
  settings_.cluster.session_timeout = Millis(1000);
  settings_.cluster.max_replica_lag = Millis(1500);
  settings_.cluster.preferred_leader_interval = Millis(2000);
}

Node::~Node() = default;

void Node::start() {
  if (run_) return;
  disk_->capacity_bytes.reset();
  disk_->fail_next_sync_of.reset();
  run_ = std::make_unique<Run>(*this);
}

void Node::kill() {
  note_synced();
  run_.reset();
}

void Node::cut_power() {
  kill();
  disk_ = disk_->after_power_cut(world_.events.one_in(2) ? &world_.events.random() : nullptr);
}

void Node::replace_disk() {
  kill();
  disk_ = std::make_unique<storage::test::SimulatedDisk>();
  identity_ = {.node = id_};
  hides_a_wipe_ = true;
  metadata_copy_.clear();
}

bool Node::flip_a_bit(const TopicId& topic, PartitionIndex index) {
  constexpr std::size_t kInFirstRecord = 66;
  const std::shared_ptr<Partition> hosted = partition(index);
  if (!hosted || hosted->log().committed_offset() == 0) return false;
  const std::string path =
      storage::SegmentFileName{}.path_in(storage::partition_folder("/data", {kTopic, topic, index}));
  if (!disk_->open(path).value()) return false;
  std::string bytes = disk_->contents(path);
  if (bytes.size() <= kInFirstRecord) return false;
  bytes[kInFirstRecord] ^= 1;
  disk_->set_contents(path, bytes);
  return true;
}

std::optional<FolderState> Node::stop_and_read_folder(const TopicId& topic) {
  kill();
  if (metadata_copy_.empty() || identity_.run == kNoRun) return std::nullopt;
  disk_->capacity_bytes.reset();
  disk_->fail_next_sync_of.reset();
  FolderState state{.node = id_,
                    .disk = identity_.disk,
                    .run = identity_.run,
                    .metadata = {.revision = metadata_revision_}};
  for (const auto& [key, entry] : metadata_copy_) state.metadata.entries.push_back(entry);
  state.cluster = schema::find_cluster(state.metadata).value().value();
  storage::StoreOptions options{.journal_bytes = 16 << 10, .background_threads = false};
  options.clock = [this] { return clock_.now(); };
  const auto logs = storage::LogStore::open(*disk_, "/data", options).value();
  for (PartitionIndex index = 0; index < kPartitions; ++index)
    state.logs[{topic, index}] =
        LogEnd::of(*logs->open_log({kTopic, topic, index}, std::make_shared<storage::LogConfig>()));
  return state;
}

void Node::begin_leaving() {
  if (run_) run_->set_phase(NodeInfo::Phase::kLeaving);
}

void Node::pause() {
  if (run_) run_->process.pause();
}

void Node::resume() {
  if (run_) run_->process.resume();
}

std::shared_ptr<Partition> Node::partition(PartitionIndex index) const {
  return run_ && run_->replicas ? run_->replicas->partitions().find({{kTopic, index}}).value_or(nullptr)
                                : nullptr;
}

void Node::serve(Task request) {
  if (run_) run_->process.post(std::move(request));
}

void Node::serve_transactions(Callback<TransactionService&> request) {
  serve([this, request = std::move(request)]() mutable {
    if (run_->transactions) request(*run_->transactions);
  });
}

bool Node::has_synced(PartitionIndex index, Offset offset, LeaderEpoch epoch) {
  note_synced();
  return synced_[index].contains({offset, epoch});
}

void Node::note_synced() {
  for (PartitionIndex index = 0; index < kPartitions; ++index) {
    const std::shared_ptr<Partition> hosted = partition(index);
    if (!hosted) return;
    const storage::PartitionLog& log = hosted->log();
    Offset offset = log.durable_offset() - 1;
    while (offset >= log.start_offset() && synced_[index].emplace(offset, log.epoch_at(offset)).second)
      --offset;
  }
}

}  // namespace baton::broker::simulation
