#include "client/net/cluster.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "client/net/rpc.h"
#include "proto/view_settings.h"

namespace baton::client {
namespace {

constexpr Millis kWarningInterval = std::chrono::seconds(10);
// Both with room to spare: for a change to reach every node, and for a dead node to be replaced.
constexpr Millis kMetadataLag{300};
constexpr Millis kFailoverTime = std::chrono::seconds(10);

constexpr Millis kLivenessCheckTimeout = std::chrono::seconds(1);

// A watch checks often for about as long as a lease lasts. An answer that takes longer is mostly just slow.
constexpr Millis kOverdue{500};
constexpr Millis kFrequentInterval{200};
constexpr int kFrequentChecks = 15;
constexpr Millis kUsualInterval = std::chrono::seconds(2);

Instant end_of_try(const RetryPolicy& policy, Millis request_timeout) {
  return std::min(policy.deadline, deadline_after(policy.per_try.value_or(request_timeout)));
}

// Of a try that failed.
bool may_have_taken_effect(ErrorCode code) {
  return is_retriable(code) && code != ErrorCode::kBrokerNotAvailable &&
         code != ErrorCode::kCoordinatorLoadInProgress;
}

Result<TopicPtr> to_topic_info(const v1::TopicMetadata& topic) {
  BATON_TRY(status_of(topic));
  TopicInfo info{.name = topic.name(),
                 .id = TopicId::from_bytes(topic.id()).value_or(TopicId{}),
                 .internal = topic.internal(),
                 .replica_count = topic.replica_count(),
                 .view = view_of(topic)};
  info.partitions.reserve(static_cast<std::size_t>(topic.partitions_size()));
  for (const v1::PartitionMetadata& partition : topic.partitions()) {
    info.partitions.push_back(
        {.partition = partition.partition(),
         .leader = partition.leader(),
         .leader_epoch = partition.leader_epoch(),
         .replicas = {partition.replicas().begin(), partition.replicas().end()},
         .in_sync_replicas = {partition.in_sync_replicas().begin(), partition.in_sync_replicas().end()}});
  }
  return std::make_shared<const TopicInfo>(std::move(info));
}

// The topics that this process's clients hold, so that a thousand members of one group need not each fetch
// and keep ten thousand partitions. Clients share only if they were given the same `brokers`. Thread-safe.
class SharedTopics {
 public:
  // Never destroyed, since the I/O threads last until the process ends.
  static SharedTopics& instance() {
    static auto* const shared = new SharedTopics;
    return *shared;
  }

  void add(const std::vector<std::string>& brokers, const TopicPtr& topic) {
    const std::lock_guard lock(mutex_);
    topics_[{topic->id, brokers}] = topic;
    if (topics_.size() <= 2 * size_after_sweep_) return;
    std::erase_if(topics_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = topics_.size();
  }

  // Null unless some client still holds it. It may be out of date.
  TopicPtr find(const std::vector<std::string>& brokers, const TopicId& id) {
    const std::lock_guard lock(mutex_);
    const auto found = topics_.find({id, brokers});
    return found == topics_.end() ? nullptr : found->second.lock();
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<TopicId, std::vector<std::string>>, std::weak_ptr<const TopicInfo>> topics_;
  std::size_t size_after_sweep_ = 0;
};

// Finds out that a node which is being waited for will never answer.
class NodeWatch : public Work {
 public:
  NodeWatch(Cluster& cluster, Node node, std::function<void(const Failure&)> on_gone)
      : cluster_(cluster), node_(std::move(node)), on_gone_(std::move(on_gone)) {
    check_after(kOverdue);
  }

 private:
  void check_after(Millis delay) {
    step_ = cluster_.loop().after(delay, [this] {
      if (!cluster_.directory().has_alternatives()) return;
      step_ =
          cluster_.refresh_live_nodes(node_.address, [this](const Status& status) { on_checked(status); });
    });
  }

  void on_checked(const Status& status) {
    if (status && !cluster_.directory().is_live(node_)) return finish(on_gone_, gone(node_));
    check_after(++checks_ < kFrequentChecks ? kFrequentInterval : kUsualInterval);
  }

  Cluster& cluster_;
  Node node_;
  std::function<void(const Failure&)> on_gone_;
  int checks_ = 0;
  Pending step_;
};

class WatchedCall : public Work {
 public:
  WatchedCall(Cluster& cluster, const Node& node, const Operation<void>& call, Callback<void> done)
      : done_(std::move(done)),
        call_(call([this](Status status) { end(std::move(status)); })),
        watch_(cluster.watch(node, [this](const Failure& why) { end(std::unexpected(why)); })) {}

 private:
  void end(Status status) {
    call_.cancel();
    watch_.cancel();
    finish(done_, std::move(status));
  }

  Callback<void> done_;
  Pending call_;
  Pending watch_;
};

}  // namespace

// Finds a coordinator, unless it is known, and asks it once.
class Cluster::CoordinatorTry : public Work {
 public:
  CoordinatorTry(Cluster& cluster, CoordinatorKey key, Exchange exchange, RetryPolicy policy,
                 Callback<void> done)
      : cluster_(cluster),
        key_(std::move(key)),
        exchange_(std::move(exchange)),
        policy_(policy),
        done_(std::move(done)) {
    if (const auto known = cluster.coordinators_.find(key_); known != cluster.coordinators_.end()) {
      ask(known->second);
    } else {
      find();
    }
  }

 private:
  void find() {
    v1::FindCoordinatorRequest request;
    key_.is_transactional ? request.set_transactional_id(key_.id) : request.set_group(key_.id);
    const auto found = std::make_shared<v1::FindCoordinatorResponse>();
    step_ = cluster_.try_any(
        cluster_.exchange(rpc::kFindCoordinator, std::move(request), found), policy_.deadline,
        [this, found](Status status) {
          if (status) status = status_of(*found);
          if (!status) return finish(done_, std::move(status));
          ask(cluster_.coordinators_[key_] = Node{found->node().id(), found->node().address()});
        });
  }

  void ask(Node node) {
    step_ = exchange_(node, end_of_try(policy_, cluster_.request_timeout()), [this](Status status) {
      if (!status && status.error().code != ErrorCode::kCoordinatorLoadInProgress) {
        cluster_.coordinators_.erase(key_);
      }
      finish(done_, std::move(status));
    });
  }

  Cluster& cluster_;
  CoordinatorKey key_;
  Exchange exchange_;
  RetryPolicy policy_;
  Callback<void> done_;
  Pending step_;
};

// Waits for the answer to the next metadata request.
class Cluster::RefreshTry : public Work {
 public:
  RefreshTry(Cluster& cluster, std::shared_ptr<TopicLookups> lookups, Instant deadline, Callback<void> done)
      : cluster_(cluster), lookups_(std::move(lookups)), done_(std::move(done)) {
    expiry_ = cluster.loop_.at(deadline, [this] {
      end(fail(ErrorCode::kRequestTimedOut, "no answer from {}",
               describe(cluster_.directory_.entry_points().front())));
    });
    cluster.refreshes_unsent_.push_back(this);
    if (!cluster.metadata_request_.is_active()) {
      cluster.metadata_request_ = cluster.loop_.soon([&cluster] { cluster.send_refresh(); });
    }
  }
  ~RefreshTry() override { withdraw(); }

  const TopicLookups& wanted() const { return *lookups_; }

  void on_answer(const Result<TopicLookups>& answer) {
    if (!answer) return end(std::unexpected(answer.error()));
    for (auto& [name, lookup] : *lookups_) {
      if (const auto found = answer->find(name); found != answer->end()) lookup = found->second;
    }
    end({});
  }

 private:
  void withdraw() {
    std::erase(cluster_.refreshes_unsent_, this);
    std::erase(cluster_.refreshes_sent_, this);
  }

  void end(Status status) {
    withdraw();
    expiry_.cancel();
    finish(done_, std::move(status));
  }

  Cluster& cluster_;
  std::shared_ptr<TopicLookups> lookups_;
  Callback<void> done_;
  Pending expiry_;
};

std::optional<ViewDefinition> view_of(const v1::TopicMetadata& topic) {
  if (!topic.has_view()) return std::nullopt;
  const v1::View& view = topic.view();
  ViewDefinition definition{view.source(), {view.match().begin(), view.match().end()}, view.lanes()};
  if (const auto tombstones = parse_view_tombstones(view.tombstones())) definition.tombstones = *tombstones;
  return definition;
}

Cluster::Cluster(Loop& loop, ClusterOptions options, Logger log)
    : loop_(loop),
      options_(std::move(options)),
      log_(std::move(log)),
      transport_(loop, Identity::of(options_.security, log_.client_id())),
      directory_(options_.brokers) {}

TopicPtr Cluster::topic(std::string_view name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : found->second;
}

const Node* Cluster::leader(std::string_view topic, PartitionIndex partition) const {
  const auto known = topics_.find(topic);
  if (known == topics_.end() || partition < 0 || partition >= std::ssize(known->second->partitions)) {
    return nullptr;
  }
  return directory_.find(known->second->partitions[static_cast<std::size_t>(partition)].leader);
}

const Node* Cluster::coordinator(const std::string& group) const {
  const auto found = coordinators_.find({group});
  return found == coordinators_.end() ? nullptr : &found->second;
}

void Cluster::borrow(const std::string& name, const TopicId& id) {
  if (topics_.contains(name)) return;
  if (TopicPtr shared = SharedTopics::instance().find(options_.brokers, id))
    topics_.emplace(name, std::move(shared));
}

Pending Cluster::refresh(std::vector<std::string> topics, Instant deadline, Callback<TopicLookups> done) {
  const auto lookups = std::make_shared<TopicLookups>();
  for (std::string& name : topics) {
    const Status valid = check_topic_name(name);
    const Failure unanswered{ErrorCode::kLeaderNotAvailable, "the broker did not describe the topic"};
    lookups->emplace(std::move(name), std::unexpected(valid ? unanswered : valid.error()));
  }
  const auto attempt = [this, lookups, deadline](Callback<void> tried) {
    return Pending(std::make_unique<RefreshTry>(*this, lookups, deadline, std::move(tried)));
  };
  return retry(deadline, attempt, deliver(lookups, std::move(done)));
}

void Cluster::send_refresh() {
  refreshes_sent_ = std::exchange(refreshes_unsent_, {});
  std::set<std::string_view> names;
  for (const RefreshTry* waiting : refreshes_sent_) {
    for (const auto& [name, lookup] : waiting->wanted()) {
      if (check_topic_name(name)) names.insert(name);
    }
  }
  v1::MetadataRequest request;
  for (const std::string_view name : names) request.add_topics(name.data(), name.size());
  request.set_create_missing(options_.create_topics);

  const auto response = std::make_shared<v1::MetadataResponse>();
  metadata_request_ = try_any(exchange(rpc::kMetadata, std::move(request), response), kNever,
                              [this, response](Status status) {
                                if (status) status = status_of(*response);
                                if (!status) return end_refresh(std::unexpected(status.error()));
                                end_refresh(remember(*response));
                              });
}

void Cluster::end_refresh(const Result<TopicLookups>& outcome) {
  while (!refreshes_sent_.empty()) refreshes_sent_.front()->on_answer(outcome);
  if (!refreshes_unsent_.empty()) metadata_request_ = loop_.soon([this] { send_refresh(); });
}

void Cluster::learn_nodes(const v1::MetadataResponse& response) {
  std::map<NodeId, Node> live;
  for (const v1::Node& node : response.nodes()) live[node.id()] = {node.id(), node.address()};
  directory_.learn(std::move(live));
  std::erase_if(coordinators_, [this](const auto& entry) { return !directory_.is_live(entry.second); });
}

TopicLookups Cluster::remember(const v1::MetadataResponse& response) {
  TopicLookups lookups;
  for (const v1::TopicMetadata& topic : response.topics()) {
    Result<TopicPtr> info = to_topic_info(topic);
    if (info) {
      TopicPtr& known = topics_[topic.name()];
      known = newest_of(known, *info);
      info = known;
      SharedTopics::instance().add(options_.brokers, known);
    } else if (info.error().code == ErrorCode::kUnknownTopicOrPartition) {
      topics_.erase(topic.name());
    }
    lookups.emplace(topic.name(), std::move(info));
  }
  return lookups;
}

// A former leader could refuse a batch that its successor has stored, and the producer would send it anew.
// A single node never lags: its epochs fall only if it was restored from a backup, and then it is right.
TopicPtr Cluster::newest_of(const TopicPtr& known, TopicPtr told) {
  if (!known || known->id != told->id || !directory_.is_cluster()) return told;
  std::shared_ptr<TopicInfo> merged;
  for (std::size_t index = 0; index < known->partitions.size(); ++index) {
    const PartitionInfo& before = known->partitions[index];
    const bool was_told = index < told->partitions.size();
    if (was_told && told->partitions[index].leader_epoch >= before.leader_epoch) continue;
    if (!merged) merged = std::make_shared<TopicInfo>(*told);
    (was_told ? merged->partitions[index] : merged->partitions.emplace_back()) = before;
  }
  if (!merged) return told;
  ask_elsewhere();
  return merged;
}

bool Cluster::may_be_lagging(Instant since) const {
  return directory_.is_cluster() && steady_now() < since + kMetadataLag;
}

Failure gone(const Node& node) {
  return fail(ErrorCode::kNetworkException, "the cluster has lost {}", describe(node)).error();
}

Pending Cluster::refresh_live_nodes(const std::string& except, Callback<void> done) {
  const Node witness = directory_.next_witness(except);
  return transport_.call(witness, rpc::kMetadata, {}, deadline_after(kLivenessCheckTimeout),
                         [this, witness, done = std::move(done)](Result<v1::MetadataResponse> response) {
                           const Status status = outcome_of(response);
                           status ? learn_nodes(*response) : directory_.on_silence(witness);
                           done(status);
                         });
}

Pending Cluster::watch(const Node& node, std::function<void(const Failure&)> on_gone) {
  return Pending(std::make_unique<NodeWatch>(*this, node, std::move(on_gone)));
}

Pending Cluster::watched(const Node& node, const Operation<void>& call, Callback<void> done) {
  if (node.id == kNoNode) return call(std::move(done));
  return Pending(std::make_unique<WatchedCall>(*this, node, call, std::move(done)));
}

Pending Cluster::try_any(const Exchange& exchange, RetryPolicy policy, Callback<void> done) {
  const auto attempt = [this, exchange, policy](const Node& node, Callback<void> tried) {
    return exchange(node, end_of_try(policy, request_timeout()), std::move(tried));
  };
  return try_any_node(loop_, directory_, attempt, policy.deadline,
                      policy.repeats == RetryPolicy::Repeats::kFreely,
                      [this, done = std::move(done)](Status status) {
                        is_in_touch_ = status || status.error().code != ErrorCode::kBrokerNotAvailable;
                        done(std::move(status));
                      });
}

Pending Cluster::route(Target target, Exchange exchange, RetryPolicy policy, Callback<void> done) {
  auto attempt = [this, target = std::move(target), exchange = std::move(exchange),
                  policy](Callback<void> tried) {
    if (!target) return try_any(exchange, policy, std::move(tried));
    return Pending(std::make_unique<CoordinatorTry>(*this, *target, exchange, policy, std::move(tried)));
  };
  return retry(policy.deadline, std::move(attempt), std::move(done));
}

Pending Cluster::route_at_most_once(Target target, Exchange exchange, RetryPolicy policy,
                                    Callback<void> done) {
  // Also true during a try, which the deadline may cut short.
  const auto in_doubt = std::make_shared<bool>(false);
  auto guarded = [in_doubt, exchange = std::move(exchange)](const Node& node, Instant deadline,
                                                            Callback<void> tried) {
    *in_doubt = true;
    return exchange(node, deadline, [in_doubt, tried = std::move(tried)](Status status) {
      *in_doubt = !status && may_have_taken_effect(status.error().code);
      if (*in_doubt) status.error().code = ErrorCode::kTimedOut;  // Which nothing retries.
      tried(std::move(status));
    });
  };
  return route(std::move(target), std::move(guarded), policy,
               [in_doubt, done = std::move(done)](Status status) {
                 if (!status && *in_doubt)
                   status.error().message += "; the outcome is unknown, so check before trying again";
                 done(std::move(status));
               });
}

Pending Cluster::retry(Instant deadline, Operation<void> attempt, Callback<void> done) {
  const auto should_retry = [this, deadline,
                             failed_over = deadline_after(kFailoverTime)](const Failure& failure) {
    if (!is_worth_retrying(failure)) return false;
    const bool may_fail_over = directory_.is_cluster() && is_in_touch_ && steady_now() < failed_over;
    if (options_.fail_fast && failure.code == ErrorCode::kBrokerNotAvailable && !may_fail_over) return false;
    ask_elsewhere();
    if (steady_now() < deadline) warn_retrying(failure);
    return true;
  };
  // On a busy machine the deadline can come before the first try has said whom it asked.
  auto name_the_silent = [this, done = std::move(done)](Status status) {
    if (!status && status.error().message.ends_with("no answer")) {
      status.error().message += " by way of " + options_.brokers.front();
    }
    done(std::move(status));
  };
  return client::retry(loop_, deadline, std::move(attempt), should_retry, std::move(name_the_silent));
}

bool Cluster::is_worth_retrying(const Failure& failure) {
  return is_retriable(failure.code) && !is_missing_topic(failure);
}

void Cluster::warn_retrying(const Failure& failure) {
  // These pass by themselves whenever a node starts or a leader changes.
  const bool routine =
      failure.code == ErrorCode::kCoordinatorLoadInProgress || failure.code == ErrorCode::kNotCoordinator ||
      failure.code == ErrorCode::kNotLeaderOrFollower || failure.code == ErrorCode::kFencedLeaderEpoch ||
      failure.code == ErrorCode::kUnknownLeaderEpoch || failure.code == ErrorCode::kOffsetNotAvailable;
  last_retried_cause_ = failure.message;
  const std::string message = failure.message + "; retrying";
  if (routine || steady_now() < next_warning_) return log_.write(LogLevel::kDebug, message);
  next_warning_ = deadline_after(kWarningInterval);
  log_.write(LogLevel::kWarning, message);
}

}  // namespace baton::client
