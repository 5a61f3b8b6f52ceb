#include <algorithm>
#include <atomic>
#include <limits>

#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/batching.h"
#include "broker/kafka/fetcher.h"

namespace baton::broker::kafka_door {
namespace {

constexpr kafka::Version kFirstVersionWithTopicIds = 13;

constexpr std::int32_t kOpeningEpoch = 0;
constexpr std::int32_t kSessionlessEpoch = -1;
constexpr ErrorCode kFetchSessionIdNotFound{70};
constexpr ErrorCode kInvalidFetchSessionEpoch{71};

std::size_t decode_size(std::int32_t bytes) { return static_cast<std::size_t>(std::max(bytes, 0)); }

// The name of a FetchTopic or ForgottenTopic. None if no topic could have its name, or has its id.
std::optional<std::string> find_name(const Api& api, const auto& topic, bool by_id) {
  if (!by_id) return check_topic_name(topic.topic) ? std::optional(topic.topic) : std::nullopt;
  return api.topics().name_of(topic.topic_id);
}

kafka::FetchableTopicResponse encode_stray(const kafka::FetchTopic& topic, bool by_id) {
  kafka::FetchableTopicResponse stray{topic.topic, topic.topic_id};
  for (const kafka::FetchPartition& partition : topic.partitions) {
    stray.partitions.push_back(
        {.partition_index = partition.partition,
         .error_code = by_id ? ErrorCode::kUnknownTopicId : ErrorCode::kUnknownTopicOrPartition,
         .high_watermark = kNoOffset});
  }
  return stray;
}

DecodedFetch decode_fetch(const Api& api, const kafka::FetchRequest& request, const Call& call) {
  DecodedFetch decoded{.request = {.max_wait = Millis(request.max_wait_ms),
                                   .min_bytes = decode_size(request.min_bytes),
                                   .max_bytes = decode_size(request.max_bytes),
                                   .isolation = decode_isolation(request.isolation_level)}};

  const bool by_id = call.context().version >= kFirstVersionWithTopicIds;
  for (const kafka::FetchTopic& topic : request.topics) {
    const std::optional<std::string> name = find_name(api, topic, by_id);
    if (!name) {
      decoded.strays.push_back(encode_stray(topic, by_id));
      continue;
    }
    if (by_id) decoded.topic_ids[*name] = topic.topic_id;
    for (const kafka::FetchPartition& partition : topic.partitions) {
      decoded.request.seek.push_back(
          {{{*name, partition.partition}, topic.topic_id, partition.current_leader_epoch},
           partition.fetch_offset,
           decode_size(partition.partition_max_bytes)});
    }
  }
  drop_repeats(decoded.request.seek, [](const FetchPosition& position) { return position.partition.where; });
  decoded.request.seek.shrink_to_fit();
  return decoded;
}

// Returns false if it cannot tell which topics are meant.
bool decode_forgotten(const Api& api, const kafka::FetchRequest& request, kafka::Version version,
                      std::vector<TopicPartition>& forget) {
  for (const kafka::ForgottenTopic& topic : request.forgotten_topics_data) {
    const std::optional<std::string> name = find_name(api, topic, version >= kFirstVersionWithTopicIds);
    if (!name) return false;
    for (const PartitionIndex index : topic.partitions) forget.push_back({*name, index});
  }
  return true;
}

// A connection has at most one session, which ends with it, since the core's belongs to one loop. The
// protocol lets a broker refuse or forget a session at any time: the client then sends a full fetch.
class FetchApi {
 public:
  explicit FetchApi(const KafkaLimits& limits)
      : room_(std::make_shared<Budget>(limits.max_session_partitions)) {}

  void serve(const kafka::FetchRequest& request, const Reply<kafka::FetchResponse>& reply) {
    Call& call = reply.call();
    DecodedFetch decoded = decode_fetch(call.api(), request, call);
    const bool is_full = request.session_epoch == kOpeningEpoch || request.session_epoch == kSessionlessEpoch;
    const auto fetcher = is_full ? begin(request, decoded, call) : resume(request, decoded, call);
    if (!fetcher) return reply({.error_code = fetcher.error()});

    // The task also keeps a fetcher without a session for as long as it is needed.
    call.on_impatience([waiting = *fetcher] { waiting->hurry(); });
    (*fetcher)->fetch(std::move(decoded), reply);
  }

 private:
  using Chosen = std::expected<std::shared_ptr<Fetcher>, ErrorCode>;

  Chosen begin(const kafka::FetchRequest& request, DecodedFetch& decoded, Call& call) {
    std::shared_ptr<Fetcher>& session = call.sessions().fetch;
    const bool wants_session = request.session_epoch == kOpeningEpoch;
    if (wants_session || request.session_id != Fetcher::kNoSession) session.reset();

    std::shared_ptr<FetchSession> core = call.api().records().open_fetch_session(call.loop());
    core->limit_replies_while([memory = call.memory()] { return memory->is_spent(); });
    std::shared_ptr<SkipMarkers>& markers = call.sessions().skip_markers;
    if (!markers) markers = std::make_shared<SkipMarkers>();
    auto fetcher = std::make_shared<Fetcher>(std::move(core), room_, markers);
    if (decoded.request.seek.empty() || !decoded.strays.empty()) {
      decoded.request.max_wait = Millis::zero();
    } else if (wants_session && fetcher->open_session(new_id(), call.context().version, decoded.request)) {
      session = fetcher;
    }
    return fetcher;
  }

  static Chosen resume(const kafka::FetchRequest& request, DecodedFetch& decoded, Call& call) {
    std::shared_ptr<Fetcher>& session = call.sessions().fetch;
    const kafka::Version version = call.context().version;
    if (!session || !session->is_session(request.session_id, version)) {
      return std::unexpected(kFetchSessionIdNotFound);
    }
    if (request.session_epoch != session->next_epoch()) return std::unexpected(kInvalidFetchSessionEpoch);
    if (decoded.strays.empty() && decode_forgotten(call.api(), request, version, decoded.request.forget) &&
        session->continue_session(decoded.request)) {
      return session;
    }
    session.reset();
    return std::unexpected(kFetchSessionIdNotFound);
  }

  std::int32_t new_id() {
    return static_cast<std::int32_t>(sessions_opened_++ % std::numeric_limits<std::int32_t>::max()) + 1;
  }

  const std::shared_ptr<Budget> room_;
  std::atomic<std::uint64_t> sessions_opened_ = 0;
};

}  // namespace

void add_fetch_apis(Routes& routes, const KafkaLimits& limits) {
  routes.add_bound<kafka::FetchRequest>(
      [fetches = std::make_shared<FetchApi>(limits)](
          const kafka::FetchRequest& request, const Context& /*context*/,
          const Reply<kafka::FetchResponse>& reply) { fetches->serve(request, reply); });
}

}  // namespace baton::broker::kafka_door
