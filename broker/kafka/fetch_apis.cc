#include <algorithm>
#include <atomic>
#include <limits>
#include <unordered_map>
#include <utility>

#include "base/server/budget.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/leader_hints.h"
#include "broker/kafka/skip_markers.h"
#include "broker/sessions/fetch_session.h"
#include "proto/kafka/record_messages.h"

namespace baton::broker::kafka_door {

// A fetch in the core's terms.
struct DecodedFetch {
  FetchRequest request;
  // The answers for topics that cannot exist or whose ids are unknown, which the core is not asked about.
  std::vector<kafka::FetchableTopicResponse> strays;
  // By name, in the versions that use ids.
  std::unordered_map<std::string, TopicId> topic_ids;
};

// Serves either a single fetch, or all those of an incremental session, whose requests name only the
// partitions that the client has changed and whose responses hold only those with news.
//
// Use it on one loop, for one fetch at a time. Destroying it drops a waiting fetch.
class Fetcher {
 public:
  static constexpr std::int32_t kNoSession = 0;

  // A session's partitions count against `room`.
  Fetcher(Api api, std::shared_ptr<FetchSession> core, std::shared_ptr<Budget> room,
          std::shared_ptr<SkipMarkers> markers)
      : api_(std::move(api)), core_(std::move(core)), markers_(std::move(markers)), room_(std::move(room)) {}

  // These two come before fetch(). They return false if the partitions do not fit: after the first, it can
  // still serve that single fetch; after the second, nothing.
  bool open_session(std::int32_t id, kafka::Version version, const FetchRequest& request) {
    if (!room_.try_resize(request.seek.size())) return false;
    id_ = id;
    version_ = version;
    remember(request);
    return true;
  }

  bool continue_session(FetchRequest& request) {
    next_epoch_ = next_epoch_ == std::numeric_limits<std::int32_t>::max() ? 1 : next_epoch_ + 1;
    remember(request);
    // The client counts a partition that failed as part of the session until it says otherwise.
    for (const TopicPartition& where : std::exchange(dropped_, {})) {
      const auto found = known_.find(where);
      if (found != known_.end() && std::exchange(found->second.dropped, false)) {
        request.seek.push_back(found->second.position);
      }
    }
    return room_.try_resize(known_.size());
  }

  bool is_session(std::int32_t id, kafka::Version version) const { return id == id_ && version == version_; }
  // What the session's next request must carry.
  std::int32_t next_epoch() const { return next_epoch_; }

  void fetch(DecodedFetch decoded, Reply<kafka::FetchResponse> reply) {
    markers_->note_request(decoded.request.seek);
    for (auto& [name, id] : decoded.topic_ids) topic_ids_[name] = id;
    kafka::FetchResponse response{.session_id = id_, .responses = std::move(decoded.strays)};
    core_->fetch(std::move(decoded.request),
                 [this, response = std::move(response), reply = std::move(reply)](
                     FetchReply fetched) mutable { answer(std::move(fetched), std::move(response), reply); });
  }

  // Answers a waiting fetch now.
  void hurry() { core_->end_wait(); }

 private:
  // What the client of a session has asked of a partition, and what it has been told.
  struct Known {
    FetchPosition position;
    std::optional<Bounds> reported{};
    bool dropped = false;  // By the core, after a failure.
  };

  // It leaves a gap for the records.
  static kafka::FetchablePartitionResponse encode_partition(const FetchedPartition& fetched) {
    std::vector<kafka::AbortedTransaction> aborted;
    for (const storage::AbortedTransaction& each : fetched.read.aborted)
      aborted.push_back({each.producer_id, each.first_offset});
    return {
        .partition_index = fetched.where.partition,
        .error_code = fetched.nearer_replica != kNoNode ? ErrorCode::kNone : error_code_of(fetched.status),
        .high_watermark = fetched.bounds.high_watermark,
        .last_stable_offset = fetched.bounds.last_stable,
        .log_start_offset = fetched.bounds.start,
        .aborted_transactions = std::move(aborted),
        .preferred_read_replica = fetched.nearer_replica,
        .records = {.external_bytes = fetched.read.size()}};
  }

  void remember(const FetchRequest& request) {
    for (const TopicPartition& where : request.forget) known_.erase(where);
    for (const FetchPosition& position : request.seek) {
      Known& known = known_[position.partition.where];
      known.position = position;
      known.dropped = false;
    }
  }

  // Returns whether the client has to hear of the partition.
  bool note_news(const FetchedPartition& fetched) {
    if (id_ == kNoSession) return true;
    Known& known = known_.at(fetched.where);
    if (!fetched.status) {
      known.reported.reset();
      known.dropped = true;
      dropped_.push_back(fetched.where);
      return true;
    }
    const bool has_records = fetched.read.size() > 0;
    // Only records move the client past a gap. The core would take passing it again and again for progress,
    // and never give the partition the first turn that a large batch needs.
    if (!has_records) core_->move_to(fetched.where, fetched.read.next_offset);
    return std::exchange(known.reported, fetched.bounds) != fetched.bounds || has_records;
  }

  void answer(FetchReply fetched, kafka::FetchResponse response, const Reply<kafka::FetchResponse>& reply) {
    const kafka::Version version = reply.context().version;
    Answer answer;
    std::vector<kafka::FetchableTopicResponse>& topics = response.responses;
    for (FetchedPartition& partition : fetched) {
      if (!note_news(partition)) continue;
      markers_->place(partition, version);
      const std::string& name = partition.where.topic;
      if (topics.empty() || topics.back().topic != name) {
        const auto id = topic_ids_.find(name);
        topics.push_back({name, id == topic_ids_.end() ? TopicId{} : id->second});
      }
      topics.back().partitions.push_back(encode_partition(partition));
      hint_at_leader(api_, reply.context().listener, partition.where, topics.back().partitions.back(),
                     response.node_endpoints);
      if (partition.read.size() > 0) answer.splices.push_back({.records = std::move(partition.read)});
    }

    const std::vector<kafka::Gap> gaps = kafka::encode(response, version, answer.bytes, code_to_send);
    for (std::size_t i = 0; i < gaps.size(); ++i) answer.splices[i].position = gaps[i].position;
    reply.call().answer(std::move(answer));
  }

  const Api api_;
  const std::shared_ptr<FetchSession> core_;
  const std::shared_ptr<SkipMarkers> markers_;
  std::unordered_map<std::string, TopicId> topic_ids_;

  Claim room_;
  std::int32_t id_ = kNoSession;
  kafka::Version version_ = 0;
  std::int32_t next_epoch_ = 1;
  std::unordered_map<TopicPartition, Known> known_;
  std::vector<TopicPartition> dropped_;
};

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
  DecodedFetch decoded{
      .request = {.max_wait = Millis(request.max_wait_ms),
                  .min_bytes = decode_size(request.min_bytes),
                  .max_bytes = api.limit_fetch(call.context().client_id, decode_size(request.max_bytes)),
                  .isolation = decode_isolation(request.isolation_level),
                  .client_drops_aborted = true,
                  .rack = request.rack_id}};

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
    auto fetcher = std::make_shared<Fetcher>(call.api(), std::move(core), room_, markers);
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
      std::bind_front(&FetchApi::serve, std::make_shared<FetchApi>(limits)));
}

}  // namespace baton::broker::kafka_door
