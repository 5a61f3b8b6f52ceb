#include "client/net/metadata_lag.h"

#include <algorithm>

#include "client/net/rpc.h"

namespace baton::client {

Pending look_up_topics(Cluster& cluster, std::vector<std::string> names, Instant deadline,
                       Callback<TopicLookups> done) {
  auto refresh = [&cluster, names = std::move(names), deadline](Callback<TopicLookups> refreshed) {
    return cluster.refresh(names, deadline, std::move(refreshed));
  };
  const auto lacks_topic = [](const TopicLookups& lookups) {
    return std::ranges::any_of(
        lookups, [](const auto& named) { return !named.second && is_missing_topic(named.second.error()); });
  };
  return outwait_lag<TopicLookups>(cluster, std::move(refresh), lacks_topic, std::move(done));
}

Pending look_up_topic(Cluster& cluster, const std::string& name, Instant deadline, Callback<TopicPtr> done) {
  return look_up_topics(cluster, {name}, deadline,
                        [name, done = std::move(done)](Result<TopicLookups> lookups) {
                          done(lookups ? lookups->at(name) : std::unexpected(lookups.error()));
                        });
}

Pending commit_offsets(Cluster& cluster, const v1::CommitOffsetsRequest& request, Instant deadline,
                       Callback<v1::CommitOffsetsResponse> done) {
  auto commit = [&cluster, request, deadline](Callback<v1::CommitOffsetsResponse> answered) {
    return cluster.call_coordinator(rpc::kCommitOffsets, request, deadline, std::move(answered));
  };
  const auto lacks_topic = [](const v1::CommitOffsetsResponse& response) {
    return std::ranges::any_of(response.offsets(), says_topic_is_missing<v1::Outcome>);
  };
  return outwait_lag<v1::CommitOffsetsResponse>(cluster, std::move(commit), lacks_topic, std::move(done));
}

}  // namespace baton::client
