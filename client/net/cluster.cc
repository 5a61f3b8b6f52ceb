#include "client/net/cluster.h"

#include <algorithm>
#include <set>

#include "client/net/rpc.h"

namespace baton::client {
namespace {

constexpr Millis kWarningInterval = std::chrono::seconds(10);

Instant end_of_try(const Patience& patience, Millis request_timeout) {
  return std::min(patience.deadline, deadline_after(patience.per_try.value_or(request_timeout)));
}

// Of a try that failed.
bool may_have_taken_effect(ErrorCode code) {
  return is_retriable(code) && code != ErrorCode::kBrokerNotAvailable &&
         code != ErrorCode::kCoordinatorLoadInProgress;
}

}  // namespace

// One pass over the entry points, until one of them answers.
class Cluster::AnyNodeTry : public Work {
 public:
  AnyNodeTry(Cluster& cluster, Exchange exchange, Patience patience, Callback<void> done)
      : cluster_(cluster),
        exchange_(std::move(exchange)),
        patience_(patience),
        done_(std::move(done)),
        nodes_(cluster.entry_points()),
        first_(cluster.favourite_) {
    ask_next();
  }

 private:
  void ask_next() {
    const std::size_t index = (first_ + asked_++) % nodes_.size();
    call_ = exchange_(nodes_[index], end_of_try(patience_, cluster_.request_timeout()),
                      [this, index](Status status) { on_outcome(index, std::move(status)); });
  }

  void on_outcome(std::size_t index, Status status) {
    if (status || !is_retriable(status.error().code)) {
      cluster_.favourite_ = index;
      return finish(done_, std::move(status));
    }
    // The pass ends as kBrokerNotAvailable only if no node at all could be reached.
    if (failure_.code == ErrorCode::kBrokerNotAvailable) failure_.code = status.error().code;
    failure_.message += (asked_ > 1 ? "; " : "") + status.error().message;
    cluster_.favourite_ = index + 1;
    if (asked_ < nodes_.size() && steady_now() < patience_.deadline) return ask_next();
    finish(done_, std::unexpected(std::move(failure_)));
  }

  Cluster& cluster_;
  Exchange exchange_;
  Patience patience_;
  Callback<void> done_;
  std::vector<Node> nodes_;
  std::size_t first_;
  std::size_t asked_ = 0;
  Failure failure_{ErrorCode::kBrokerNotAvailable, ""};
  Pending call_;
};

// Finds a group's coordinator, unless it is known, and asks it once.
class Cluster::CoordinatorTry : public Work {
 public:
  CoordinatorTry(Cluster& cluster, std::string group, Exchange exchange, Patience patience,
                 Callback<void> done)
      : cluster_(cluster),
        group_(std::move(group)),
        exchange_(std::move(exchange)),
        patience_(patience),
        done_(std::move(done)) {
    if (const Node* known = cluster.coordinator(group_)) {
      ask(*known);
    } else {
      find();
    }
  }

 private:
  void find() {
    v1::FindCoordinatorRequest request;
    request.set_group(group_);
    const auto found = std::make_shared<v1::FindCoordinatorResponse>();
    step_ = Pending(std::make_unique<AnyNodeTry>(
        cluster_, cluster_.exchange(rpc::kFindCoordinator, std::move(request), found), patience_.deadline,
        [this, found](Status status) {
          if (status) status = status_of(*found);
          if (!status) return finish(done_, std::move(status));
          ask(cluster_.coordinators_[group_] = Node{found->node().id(), found->node().address()});
        }));
  }

  void ask(const Node& node) {
    step_ = exchange_(node, end_of_try(patience_, cluster_.request_timeout()), [this](Status status) {
      if (!status && status.error().code != ErrorCode::kCoordinatorLoadInProgress) {
        cluster_.coordinators_.erase(group_);
      }
      finish(done_, std::move(status));
    });
  }

  Cluster& cluster_;
  std::string group_;
  Exchange exchange_;
  Patience patience_;
  Callback<void> done_;
  Pending step_;
};

// Waits for the answer to the next metadata request.
class Cluster::RefreshTry : public Work {
 public:
  RefreshTry(Cluster& cluster, std::shared_ptr<TopicLookups> lookups, Instant deadline, Callback<void> done)
      : cluster_(cluster), lookups_(std::move(lookups)), done_(std::move(done)) {
    expiry_ = cluster.loop_.at(deadline, [this] {
      const std::vector<Node> nodes = cluster_.entry_points();
      end(fail(ErrorCode::kRequestTimedOut, "no answer from {}",
               describe(nodes[cluster_.favourite_ % nodes.size()])));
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

Result<TopicPtr> to_topic_info(const v1::TopicMetadata& topic) {
  BATON_TRY(status_of(topic));
  TopicInfo info{.name = topic.name(),
                 .id = TopicId::from_bytes(topic.id()).value_or(TopicId{}),
                 .internal = topic.internal(),
                 .replica_count = topic.replica_count()};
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

Cluster::Cluster(Loop& loop, ClusterOptions options, Logger log)
    : loop_(loop), options_(std::move(options)), log_(std::move(log)), transport_(loop) {}

Cluster::~Cluster() = default;

TopicPtr Cluster::topic(std::string_view name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : found->second;
}

const Node* Cluster::leader(std::string_view topic, PartitionIndex partition) const {
  const auto known = topics_.find(topic);
  if (known == topics_.end() || partition < 0 || partition >= std::ssize(known->second->partitions)) {
    return nullptr;
  }
  const auto node = nodes_.find(known->second->partitions[static_cast<std::size_t>(partition)].leader);
  return node == nodes_.end() ? nullptr : &node->second;
}

const Node* Cluster::coordinator(const std::string& group) const {
  const auto found = coordinators_.find(group);
  return found == coordinators_.end() ? nullptr : &found->second;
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
  return retry(deadline, attempt, [lookups, done = std::move(done)](Status status) {
    if (!status) return done(std::unexpected(std::move(status).error()));
    done(std::move(*lookups));
  });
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
  metadata_request_ = Pending(std::make_unique<AnyNodeTry>(
      *this, exchange(rpc::kMetadata, std::move(request), response), kNever, [this, response](Status status) {
        if (status) status = status_of(*response);
        if (!status) return end_refresh(std::unexpected(status.error()));
        end_refresh(remember(*response));
      }));
}

void Cluster::end_refresh(const Result<TopicLookups>& outcome) {
  while (!refreshes_sent_.empty()) refreshes_sent_.front()->on_answer(outcome);
  if (!refreshes_unsent_.empty()) metadata_request_ = loop_.soon([this] { send_refresh(); });
}

TopicLookups Cluster::remember(const v1::MetadataResponse& response) {
  nodes_.clear();
  for (const v1::Node& node : response.nodes()) nodes_[node.id()] = {node.id(), node.address()};

  TopicLookups lookups;
  for (const v1::TopicMetadata& topic : response.topics()) {
    Result<TopicPtr> info = to_topic_info(topic);
    if (info) {
      topics_[topic.name()] = *info;
    } else if (info.error().code == ErrorCode::kUnknownTopicOrPartition) {
      topics_.erase(topic.name());
    }
    lookups.emplace(topic.name(), std::move(info));
  }
  return lookups;
}

std::vector<Node> Cluster::entry_points() const {
  std::vector<Node> nodes;
  for (const std::string& address : options_.brokers) nodes.push_back({kNoNode, address});
  for (const auto& [id, node] : nodes_) {
    if (std::ranges::count(options_.brokers, node.address) == 0) nodes.push_back(node);
  }
  return nodes;
}

Pending Cluster::route(Target target, Exchange exchange, Patience patience, Callback<void> done) {
  auto attempt = [this, target = std::move(target), exchange = std::move(exchange),
                  patience](Callback<void> tried) {
    if (const auto* node = std::get_if<Node>(&target)) {
      return exchange(*node, end_of_try(patience, request_timeout()), std::move(tried));
    }
    if (const auto* of = std::get_if<CoordinatorOf>(&target)) {
      return Pending(
          std::make_unique<CoordinatorTry>(*this, of->group, exchange, patience, std::move(tried)));
    }
    return Pending(std::make_unique<AnyNodeTry>(*this, exchange, patience, std::move(tried)));
  };
  return retry(patience.deadline, std::move(attempt), std::move(done));
}

Pending Cluster::route_at_most_once(Target target, Exchange exchange, Patience patience,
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
  return route(std::move(target), std::move(guarded), patience,
               [in_doubt, done = std::move(done)](Status status) {
                 if (!status && *in_doubt)
                   status.error().message += "; the outcome is unknown, so check before trying again";
                 done(std::move(status));
               });
}

Pending Cluster::retry(Instant deadline, Operation<void> attempt, Callback<void> done) {
  const auto should_retry = [this, deadline](const Failure& failure) {
    if (!is_worth_retrying(failure)) return false;
    if (steady_now() < deadline) warn_retrying(failure);
    return true;
  };
  return client::retry(loop_, deadline, std::move(attempt), should_retry, std::move(done));
}

bool Cluster::is_worth_retrying(const Failure& failure) const {
  switch (failure.code) {
    case ErrorCode::kUnknownTopicOrPartition:
    case ErrorCode::kUnknownTopicId:
      return false;
    case ErrorCode::kBrokerNotAvailable:
      return !options_.fail_fast;
    default:
      return is_retriable(failure.code);
  }
}

void Cluster::warn_retrying(const Failure& failure) {
  // These pass by themselves whenever a node starts or a leader changes.
  const bool routine = failure.code == ErrorCode::kCoordinatorLoadInProgress ||
                       failure.code == ErrorCode::kNotCoordinator ||
                       failure.code == ErrorCode::kNotLeaderOrFollower;
  last_retried_cause_ = failure.message;
  const std::string message = failure.message + "; retrying";
  if (routine || steady_now() < next_warning_) return log_.write(LogLevel::kDebug, message);
  next_warning_ = deadline_after(kWarningInterval);
  log_.write(LogLevel::kWarning, message);
}

}  // namespace baton::client
