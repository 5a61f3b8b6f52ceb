#include "client/consumer/topic_watch.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

// After this long without a refresh, the next trouble counts as new.
constexpr Millis kCalmPeriod = std::chrono::seconds(1);

// Whether it only says that the cached metadata is out of date, which is not worth a warning.
bool is_stale_metadata(ErrorCode code) {
  return code == ErrorCode::kUnknownTopicOrPartition || code == ErrorCode::kUnknownTopicId ||
         code == ErrorCode::kNotLeaderOrFollower || code == ErrorCode::kFencedLeaderEpoch ||
         code == ErrorCode::kUnknownLeaderEpoch;
}

bool is_passing(ErrorCode code) {
  return code == ErrorCode::kTimedOut || (is_retriable(code) && code != ErrorCode::kCorruptMessage);
}

}  // namespace

Pending count_partitions(Cluster& cluster, const std::vector<std::string>& topics,
                         Callback<assignors::PartitionCounts> done) {
  v1::MetadataRequest request;
  request.set_omit_partitions(true);
  for (const std::string& topic : topics) request.add_topics(topic);
  return cluster.call_any(rpc::kMetadata, std::move(request), kNever,
                          [done = std::move(done)](Result<v1::MetadataResponse> response) {
                            if (const Status status = outcome_of(response); !status)
                              return done(std::unexpected(status.error()));
                            assignors::PartitionCounts counts;
                            for (const v1::TopicMetadata& topic : response->topics()) {
                              const Status known = status_of(topic);
                              // Taking it for missing would leave it unread without a word.
                              if (!known && known.error().code == ErrorCode::kTopicAuthorizationFailed) {
                                return done(std::unexpected(known.error()));
                              }
                              if (known) counts.emplace(topic.name(), topic.partition_count());
                            }
                            done(std::move(counts));
                          });
}

void TopicWatch::recover(const PartitionPtr& partition, const Failure& failure) {
  if (is_stale_metadata(failure.code)) return park(partition);
  if (is_passing(failure.code)) {
    context_.cluster.warn_retrying(failure);
    return park(partition);
  }
  context_.state.assignment.fail(
      partition,
      {failure.code, fmt::format("cannot read {}: {}", to_string(partition->where), failure.message)});
}

void TopicWatch::check_exist(const std::vector<std::string>& topics) {
  existence_check_ = count_partitions(
      context_.cluster, topics, context_.step([this, topics](Result<assignors::PartitionCounts> counts) {
        for (const std::string& topic : topics) {
          if (counts && !counts->contains(topic)) warn_missing("topic " + quote(topic));
        }
      }));
}

void TopicWatch::advance() {
  if (parked_.empty() || refresh_.is_active()) return;
  if (steady_now() > next_refresh_ + kCalmPeriod) backoff_.reset();
  refresh_ = context_.loop().at(next_refresh_, context_.step([this] { refresh(); }));
}

void TopicWatch::refresh() {
  std::set<std::string> topics;
  for (const PartitionPtr& partition : parked_) topics.insert(partition->where.topic);
  if (steady_now() < next_refresh_ + kCalmPeriod) context_.cluster.ask_elsewhere();
  refresh_ = context_.cluster.refresh(
      {topics.begin(), topics.end()}, kNever,
      context_.step([this, partitions = std::exchange(parked_, {})](Result<TopicLookups> found) {
        on_refreshed(partitions, found);
      }));
}

void TopicWatch::on_refreshed(const std::set<PartitionPtr>& partitions, const Result<TopicLookups>& topics) {
  next_refresh_ = steady_now() + std::min(backoff_.next(), context_.options.metadata_max_age);
  for (const PartitionPtr& partition : partitions) {
    if (!partition->assigned) continue;
    const std::string& name = partition->where.topic;
    const Result<TopicPtr> topic = topics ? topics->at(name) : std::unexpected(topics.error());
    if (topic) {
      adopt(partition, **topic);
      continue;
    }
    if (topic.error().code == ErrorCode::kUnknownTopicOrPartition) warn_missing("topic " + quote(name));
    recover(partition, topic.error());
  }
}

void TopicWatch::adopt(const PartitionPtr& partition, const TopicInfo& topic) {
  Assignment& assignment = context_.state.assignment;
  const TopicId old_id = std::exchange(partition->topic_id, topic.id);
  if (!missing_.empty()) missing_.erase("topic " + quote(topic.name));
  if (!old_id.is_nil() && old_id != topic.id) {
    context_.log().warn("topic {} was deleted and made again, so {} starts over", quote(topic.name),
                        to_string(partition->where));
    assignment.start_over(partition);
  }
  if (std::cmp_less(partition->where.partition, topic.partitions.size())) {
    return assignment.mark_changed(partition);
  }
  warn_missing("partition " + to_string(partition->where));
  park(partition);
}

void TopicWatch::warn_missing(const std::string& what) {
  if (missing_.insert(what).second) context_.log().warn("{} does not exist; waiting for it", what);
}

}  // namespace baton::client
