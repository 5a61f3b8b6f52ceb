#pragma once

#include <baton/admin.h>

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "client/errors.h"
#include "client/net/cluster.h"
#include "client/net/loop.h"
#include "client/net/rpc.h"

namespace baton::client {

// A Cluster for the application's threads: each call waits, for at most the admin's timeout, and throws.
class BlockingCluster {
 public:
  explicit BlockingCluster(const AdminOptions& options)
      : timeout_(options.timeout),
        brokers_(options.brokers),
        cluster_(std::make_unique<Cluster>(loop_,
                                           ClusterOptions{.brokers = options.brokers,
                                                          .request_timeout = options.request_timeout,
                                                          .fail_fast = options.fail_fast,
                                                          .security = options.security},
                                           Logger(options.client_id, options.log))) {}
  ~BlockingCluster() {
    loop_.run([this] { cluster_.reset(); });
  }

  bool has_tls() const { return cluster_->transport().has_tls(); }
  // Whether a request can carry a secret: there is TLS, or all nodes are on this machine.
  bool is_private();

  // For a call that begins now.
  Instant deadline() const { return deadline_after(timeout_); }

  // `start(cluster, done)` runs on the loop and returns a Pending. The first call learns the nodes, so that
  // all can outlive the ones that the application named.
  template <typename T, typename Start>
  T run(Start start) {
    if (!knows_nodes_) ask_for_nodes(deadline());
    return wait_for<T>(std::move(start));
  }

  v1::MetadataResponse ask_for_nodes(Instant until) {
    auto response =
        checked(wait_for<v1::MetadataResponse>([&](Cluster& cluster, Callback<v1::MetadataResponse> done) {
          return cluster.call_any(rpc::kMetadata, {}, until, std::move(done));
        }));
    knows_nodes_ = true;
    return response;
  }

  // These also throw the response's own error.
  template <typename Response, typename Start>
  Response call(Start start) {
    return checked(run<Response>(std::move(start)));
  }

  template <typename Request, typename Response>
  Response call_any(Method<Request, Response> method, Request request,
                    std::optional<RetryPolicy> policy = {}) {
    return call<Response>([&](Cluster& cluster, Callback<Response> done) {
      return cluster.call_any(method, std::move(request), policy.value_or(deadline()), std::move(done));
    });
  }

  template <typename Request, typename Response>
  Response call_coordinator(Method<Request, Response> method, Request request,
                            std::optional<RetryPolicy> policy = {}) {
    return call<Response>([&](Cluster& cluster, Callback<Response> done) {
      return cluster.call_coordinator(method, std::move(request), policy.value_or(deadline()),
                                      std::move(done));
    });
  }

  template <typename Request, typename Response>
  Response call_transaction_coordinator(Method<Request, Response> method, Request request) {
    return call<Response>([&](Cluster& cluster, Callback<Response> done) {
      return cluster.call_transaction_coordinator(request.transactional_id(), method, request, deadline(),
                                                  std::move(done));
    });
  }

  // The same, for changes. A harmless question goes first, so that a stale connection or a silent node is
  // found out while retrying is still safe.
  template <typename Request, typename Response>
  Response change_at_any(Method<Request, Response> method, Request request,
                         RetryPolicy::Repeats repeats = RetryPolicy::Repeats::kIfUnheard) {
    const RetryPolicy policy = policy_for(repeats);
    ask_for_nodes(policy.deadline);
    return call_any(method, std::move(request), policy);
  }

  template <typename Request, typename Response>
  Response change_at_coordinator(Method<Request, Response> method, Request request) {
    const RetryPolicy policy = policy_for(RetryPolicy::Repeats::kIfUnheard);
    v1::DescribeGroupRequest question;
    question.set_group(request.group());
    run<v1::DescribeGroupResponse>([&](Cluster& cluster, Callback<v1::DescribeGroupResponse> done) {
      return cluster.call_coordinator(rpc::kDescribeGroup, question, policy.deadline, std::move(done));
    });
    return call_coordinator(method, std::move(request), policy);
  }

 private:
  template <typename Response>
  static Response checked(Response response) {
    value_or_raise(status_of(response));
    return response;
  }

  template <typename T, typename Start>
  T wait_for(Start start) {
    return value_or_raise(
        await<T>(loop_, [&](Callback<T> done) { return start(*cluster_, std::move(done)); }));
  }

  RetryPolicy policy_for(RetryPolicy::Repeats repeats) const {
    RetryPolicy policy(deadline());
    policy.repeats = repeats;
    return policy;
  }

  Loop& loop_ = Loop::pick();
  Millis timeout_;
  std::vector<std::string> brokers_;
  std::unique_ptr<Cluster> cluster_;
  std::atomic<bool> knows_nodes_ = false;
};

// The API's text fields hold only UTF-8. Throws kInvalidArgument, which calls the text `what`.
std::string checked_text(std::string_view what, const std::string& text);
// Throws kInvalidTopicException.
std::string checked_topic(const std::string& name);

}  // namespace baton::client
