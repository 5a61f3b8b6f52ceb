#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/net/cluster.h"

// A node hears of a new topic a moment after the node that made it. These calls allow for that.
namespace baton::client {

// Of a response, or of a part of one.
template <typename Part>
bool says_topic_is_missing(const Part& part) {
  const Status status = status_of(part);
  return !status && is_missing_topic(status.error());
}

// Runs `operation` again while its answer `lacks_topic` and Cluster::may_be_lagging(). Reports the last
// answer.
template <typename T>
Pending outwait_lag(Cluster& cluster, Operation<T> operation, std::function<bool(const T&)> lacks_topic,
                    Callback<T> done) {
  const auto answer = std::make_shared<Result<T>>();
  auto attempt = [answer, operation = std::move(operation),
                  lacks_topic = std::move(lacks_topic)](Callback<void> tried) {
    return operation([answer, lacks_topic, tried = std::move(tried)](Result<T> result) {
      *answer = std::move(result);
      if (!*answer || !lacks_topic(**answer)) return tried({});
      tried(std::unexpected(Failure{ErrorCode::kUnknownTopicOrPartition, ""}));
    });
  };
  const auto should_retry = [&cluster, since = steady_now()](const Failure& /*missing*/) {
    if (!cluster.may_be_lagging(since)) return false;
    cluster.ask_elsewhere();
    return true;
  };
  return retry(cluster.loop(), kNever, std::move(attempt), should_retry,
               [answer, done = std::move(done)](const Status& /*status*/) { done(std::move(*answer)); });
}

// As Cluster::refresh().
Pending look_up_topics(Cluster& cluster, std::vector<std::string> names, Instant deadline,
                       Callback<TopicLookups> done);
// Fails with kUnknownTopicOrPartition if there is none.
Pending look_up_topic(Cluster& cluster, const std::string& name, Instant deadline, Callback<TopicPtr> done);

// As Cluster::call_coordinator().
Pending commit_offsets(Cluster& cluster, const v1::CommitOffsetsRequest& request, Instant deadline,
                       Callback<v1::CommitOffsetsResponse> done);

}  // namespace baton::client
