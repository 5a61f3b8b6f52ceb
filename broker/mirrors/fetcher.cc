#include "broker/mirrors/fetcher.h"

#include <algorithm>

#include "proto/kafka/record_messages.h"

namespace baton::broker {
namespace {

constexpr std::uint64_t kLargestFetchBytes = std::uint64_t{8} << 20;
constexpr Millis kLongestFetchWait{500};
// While a partition waits for its followers.
constexpr Millis kCommitPollInterval{2};
constexpr kafka::Version kLastFetchByName = 12;

}  // namespace

std::int32_t FetchPace::bytes_per_fetch() const {
  constexpr std::uint64_t kFetchesPerSecond = 10;
  const std::uint64_t share =
      bytes_per_second_ == 0 ? kLargestFetchBytes : bytes_per_second_ / kFetchesPerSecond;
  return static_cast<std::int32_t>(std::clamp<std::uint64_t>(share, 1, kLargestFetchBytes));
}

Millis FetchPace::charge(std::size_t bytes) {
  if (bytes_per_second_ == 0) return {};
  const std::chrono::duration<double> cost(static_cast<double>(bytes) /
                                           static_cast<double>(bytes_per_second_));
  const Instant now = steady_now();
  const std::scoped_lock lock(mutex_);
  // The time that the fetch itself took counts too.
  paid_until_ = std::max(paid_until_, now - kLongestFetchWait) + std::chrono::ceil<Instant::duration>(cost);
  return std::max(std::chrono::ceil<Millis>(paid_until_ - now), Millis::zero());
}

SourceFetcher::SourceFetcher(const HostPort& broker, const MirrorSource& source, FetchPace& pace)
    : pace_(pace), connection_(broker, source, stop_.get_token()) {
  thread_.start("mirror-fetch", [this] { return fetch(); });
}

void SourceFetcher::add(std::shared_ptr<PartitionCopy> copy, const TopicId& topic_id,
                        std::int32_t leader_epoch) {
  const std::scoped_lock lock(mutex_);
  added_.push_back({std::move(copy), topic_id, leader_epoch});
  thread_.wake();
}

Millis SourceFetcher::fetch() {
  if (const Millis owed = pace_.charge(0); owed > Millis::zero()) return owed;
  std::unique_lock lock(mutex_);
  std::vector<FetchPlan::Entry> added = std::exchange(added_, {});
  lock.unlock();
  plan_.update(std::move(added));
  if (plan_.empty()) return std::chrono::hours(1);

  kafka::FetchRequest request{.min_bytes = 1, .max_bytes = pace_.bytes_per_fetch()};
  const bool is_waiting = plan_.fill(request) > 0;
  const bool is_incremental = request.session_epoch > 0;
  if (!is_incremental && request.topics.empty()) {
    plan_.keep_session(0);
    return kCommitPollInterval;
  }
  request.max_wait_ms =
      static_cast<std::int32_t>((is_waiting ? 10 * kCommitPollInterval : kLongestFetchWait).count());

  const std::uint64_t connection = connection_.number();
  auto response =
      connection_.ask(request, plan_.has_ids() ? kafka::FetchRequest::kApi.max_version : kLastFetchByName);
  // The broker may have started again with other records.
  if (response && connection != 0 && connection != connection_.number())
    response = fail(ErrorCode::kNetworkException, "the connection to the source was lost");
  if (response && response->error_code != ErrorCode::kNone && is_incremental) {
    plan_.keep_session(0);
    return {};
  }
  const Status fetched = response ? check_source_code(response->error_code, "give its records")
                                  : std::unexpected(response.error());
  if (!fetched) {
    plan_.interrupt(fetched.error());
    return {};
  }
  plan_.keep_session(response->session_id);
  std::size_t bytes = 0;
  for (kafka::FetchableTopicResponse& topic : response->responses) {
    for (kafka::FetchablePartitionResponse& answer : topic.partitions) {
      bytes += answer.records.bytes.size();
      PartitionCopy* const copy =
          plan_.claim(topic.topic, topic.topic_id, answer.partition_index, !answer.records.bytes.empty());
      if (copy != nullptr) copy->take(answer, connection_);
    }
  }
  return pace_.charge(bytes);
}

}  // namespace baton::broker
