#pragma once

#include <baton/metadata.h>
#include <baton/view.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "client/logger.h"
#include "client/net/directory.h"
#include "client/net/retry.h"
#include "client/net/transport.h"

// The messages that headers name. Their definitions come with rpc.h, which is slow to compile.
namespace baton::v1 {
class CommitOffsetsRequest;
class CommitOffsetsResponse;
class GroupOffset;
class JoinGroupResponse;
class MetadataResponse;
class ParticipateRequest;
class ParticipateResponse;
class ProduceRequest;
class ProduceResponse;
class TopicMetadata;
class TransactionalProducer;
}  // namespace baton::v1

namespace baton::client {

// The `error` field of a response, or of a part of one.
template <typename Part>
Status status_of(const Part& part) {
  if (!part.has_error()) return {};
  return std::unexpected(Failure{static_cast<ErrorCode>(part.error().code()), part.error().message()});
}

// Turns a response that reports an error into a failure, like one that never came.
template <typename Response>
Status outcome_of(const Result<Response>& response) {
  BATON_TRY(response);
  return status_of(*response);
}

// For a response with a part for each partition that was asked about.
inline Status check_answer_count(int answers, std::size_t questions) {
  if (std::cmp_equal(answers, questions)) return {};
  return fail(ErrorCode::kUnknownServerError, "the broker gave {} answers about {} partitions", answers,
              questions);
}

template <typename Part>
Part& set_partition(Part& part, const TopicPartition& where) {
  part.set_topic(where.topic);
  part.set_partition(where.partition);
  return part;
}

// A topic as of one answer. Never changed, so any thread may hold it.
struct TopicInfo {
  std::string name;
  TopicId id;
  bool internal = false;
  std::int32_t replica_count = 0;
  std::vector<PartitionInfo> partitions;
  std::optional<ViewDefinition> view{};
};
using TopicPtr = std::shared_ptr<const TopicInfo>;

// For each name: the topic, or why there is none, such as kUnknownTopicOrPartition.
using TopicLookups = std::map<std::string, Result<TopicPtr>>;

std::optional<ViewDefinition> view_of(const v1::TopicMetadata& topic);

struct ClusterOptions {
  std::vector<std::string> brokers;
  Millis request_timeout{};
  // Looking up a missing topic creates it.
  bool create_topics = false;
  // kBrokerNotAvailable ends a call instead of being retried, unless a failover may yet cure it.
  bool fail_fast = false;
  SecurityOptions security{};
};

inline bool is_missing_topic(const Failure& failure) {
  return failure.code == ErrorCode::kUnknownTopicOrPartition || failure.code == ErrorCode::kUnknownTopicId;
}

// The failure of a call to a node that the others no longer count as live.
Failure gone(const Node& node);

// How long a call may take, and how often it may be sent. It converts from a deadline.
struct RetryPolicy {
  enum class Repeats : std::uint8_t {
    // Even to several nodes at once.
    kFreely,
    // Only once the try before has ended, since a straggler could undo a later change.
    kInTurn,
    // Only if the try before certainly had no effect. Otherwise the call fails with kTimedOut and says that
    // the outcome is unknown.
    kIfUnheard,
  };

  RetryPolicy(Instant when, std::optional<Millis> each = std::nullopt) : deadline(when), per_try(each) {}

  // For all tries together. May be kNever.
  Instant deadline;
  // For one answer, in place of the request timeout: a join waits for the whole group.
  std::optional<Millis> per_try;
  Repeats repeats = Repeats::kFreely;
};

// One client's view of the cluster, and its calls that find the right node and retry. Construct it anywhere;
// use and destroy it on its loop, after every Pending that it returned.
//
// The calls retry lost connections and retriable errors, except that a missing topic is an answer. While they
// do, they log a warning every few seconds. At their deadline they fail with kTimedOut and the last cause.
//
// A node that is paused or cut off keeps its connections open, but loses its lease. So while an answer is
// overdue the other nodes are asked who is live, and the call is given up once its node is not.
class Cluster {
 public:
  Cluster(Loop& loop, ClusterOptions options, Logger log);

  Loop& loop() const { return loop_; }
  const Logger& log() const { return log_; }
  Transport& transport() { return transport_; }
  const Directory& directory() const { return directory_; }
  Millis request_timeout() const { return options_.request_timeout; }

  // What is cached. Null if it is not known.
  TopicPtr topic(std::string_view name) const;
  const Node* leader(std::string_view topic, PartitionIndex partition) const;
  const Node* coordinator(const std::string& group) const;

  // Caches the topic with that id from another client in this process, if one has it and this one does not.
  void borrow(const std::string& name, const TopicId& id);

  // Brings the nodes and these topics up to date, with a request sent after this call. Concurrent refreshes
  // share requests. A topic that has gone leaves the cache. A node that lags cannot take a partition back to
  // an older leader.
  Pending refresh(std::vector<std::string> topics, Instant deadline, Callback<TopicLookups> done);

  // Has the next question go to another node, because the last answer did not help. Retries do so too.
  void ask_elsewhere() { directory_.doubt(); }
  // Whether a node that lacks a topic, first asked for at `since`, may only have yet to hear of it.
  bool may_be_lagging(Instant since) const;

  // Brings the live nodes up to date, in one short try at a node that does not have the address `except`.
  Pending refresh_live_nodes(const std::string& except, Callback<void> done);
  // For whoever begins to wait for `node`: reports if the cluster loses it.
  Pending watch(const Node& node, std::function<void(const Failure&)> on_gone);

  // One try, under such a watch.
  template <typename Request, typename Response>
  Pending call_once(const Node& node, Method<Request, Response> method, const Request& request,
                    Instant deadline, std::type_identity_t<Callback<Response>> done) {
    const auto answer = std::make_shared<Response>();
    const auto call = [&](Callback<void> ended) {
      return transport_.call_raw(node, method.path, request, *answer, deadline, std::move(ended));
    };
    return watched(node, call, deliver(answer, std::move(done)));
  }

  // The three calls below deliver a response whose `error` is absent or not worth a retry: see status_of().

  // Asks whichever node answers.
  template <typename Request, typename Response>
  Pending call_any(Method<Request, Response> method, Request request, RetryPolicy policy,
                   std::type_identity_t<Callback<Response>> done) {
    return call(std::nullopt, method, std::move(request), policy, std::move(done));
  }

  // Asks the coordinator of `request.group()`, and follows it when it moves.
  template <typename Request, typename Response>
  Pending call_coordinator(Method<Request, Response> method, Request request, RetryPolicy policy,
                           std::type_identity_t<Callback<Response>> done) {
    CoordinatorKey key{.id = request.group()};
    return call(std::move(key), method, std::move(request), policy, std::move(done));
  }

  // The same for the coordinator of a transactional id.
  template <typename Request, typename Response>
  Pending call_transaction_coordinator(std::string id, Method<Request, Response> method, Request request,
                                       RetryPolicy policy, std::type_identity_t<Callback<Response>> done) {
    CoordinatorKey key{.id = std::move(id), .is_transactional = true};
    return call(std::move(key), method, std::move(request), policy, std::move(done));
  }

  // Retries any operation by the rules above.
  Pending retry(Instant deadline, Operation<void> attempt, Callback<void> done);
  static bool is_worth_retrying(const Failure& failure);
  // Logs that a failure is being retried, unless that was done lately. For those who retry a stream.
  void warn_retrying(const Failure& failure);
  // The message of the last such failure, for those who give up on a call that is still retrying.
  const std::string& last_retried_cause() const { return last_retried_cause_; }

 private:
  // A group or a transactional id.
  struct CoordinatorKey {
    std::string id;
    bool is_transactional = false;

    friend auto operator<=>(const CoordinatorKey&, const CoordinatorKey&) = default;
  };
  // Nothing means any node.
  using Target = std::optional<CoordinatorKey>;
  // One try at one node.
  using Exchange = std::function<Pending(const Node&, Instant deadline, Callback<void>)>;
  class CoordinatorTry;
  class RefreshTry;

  template <typename Request, typename Response>
  Pending call(Target target, Method<Request, Response> method, Request request, RetryPolicy policy,
               Callback<Response> done) {
    auto answer = std::make_shared<Response>();
    const bool at_most_once = policy.repeats == RetryPolicy::Repeats::kIfUnheard;
    const auto send = at_most_once ? &Cluster::route_at_most_once : &Cluster::route;
    return (this->*send)(std::move(target), exchange(method, std::move(request), answer), policy,
                         deliver(answer, std::move(done)));
  }

  // Succeeds when `answer` holds a response that is not worth asking for again.
  template <typename Request, typename Response>
  Exchange exchange(Method<Request, Response> method, Request request, std::shared_ptr<Response> answer) {
    auto shared = std::make_shared<const Request>(std::move(request));
    return [this, method, shared, answer](const Node& node, Instant deadline, Callback<void> tried) {
      return call_once(node, method, *shared, deadline, [this, answer, tried](Result<Response> response) {
        if (!response) return tried(std::unexpected(std::move(response).error()));
        const Status status = status_of(*response);
        if constexpr (std::is_same_v<Response, v1::MetadataResponse>) {
          if (status) learn_nodes(*response);
        }
        *answer = std::move(*response);
        tried(status || !is_worth_retrying(status.error()) ? Status() : status);
      });
    };
  }

  Pending route(Target target, Exchange exchange, RetryPolicy policy, Callback<void> done);
  Pending route_at_most_once(Target target, Exchange exchange, RetryPolicy policy, Callback<void> done);
  Pending try_any(const Exchange& exchange, RetryPolicy policy, Callback<void> done);
  Pending watched(const Node& node, const Operation<void>& call, Callback<void> done);
  void learn_nodes(const v1::MetadataResponse& response);
  void send_refresh();
  void end_refresh(const Result<TopicLookups>& outcome);
  TopicLookups remember(const v1::MetadataResponse& response);
  TopicPtr newest_of(const TopicPtr& known, TopicPtr told);

  Loop& loop_;
  ClusterOptions options_;
  Logger log_;
  Transport transport_;

  Directory directory_;
  // Whether any entry point could be reached when they were last tried.
  bool is_in_touch_ = false;
  std::map<std::string, TopicPtr, std::less<>> topics_;
  std::map<CoordinatorKey, Node> coordinators_;
  Instant next_warning_{};
  std::string last_retried_cause_ = "no answer";

  // Refreshes that wait for the next metadata request, and for the answer to the present one.
  std::deque<RefreshTry*> refreshes_unsent_;
  std::deque<RefreshTry*> refreshes_sent_;
  Pending metadata_request_;
};

}  // namespace baton::client
