#include "broker/kafka/fetcher.h"

#include <limits>
#include <utility>

#include "broker/kafka/batching.h"

namespace baton::broker::kafka_door {
namespace {

// It leaves a gap for the records.
kafka::FetchablePartitionResponse encode_partition(const FetchedPartition& fetched) {
  return {.partition_index = fetched.where.partition,
          .error_code = error_code_of(fetched.status),
          .high_watermark = fetched.bounds.high_watermark,
          .last_stable_offset = fetched.bounds.last_stable,
          .log_start_offset = fetched.bounds.start,
          .records = {.external_bytes = fetched.read.size()}};
}

}  // namespace

Fetcher::Fetcher(std::shared_ptr<FetchSession> core, std::shared_ptr<Budget> room,
                 std::shared_ptr<SkipMarkers> markers)
    : core_(std::move(core)), markers_(std::move(markers)), room_(std::move(room)) {}

bool Fetcher::open_session(std::int32_t id, kafka::Version version, const FetchRequest& request) {
  if (!room_.try_resize(request.seek.size())) return false;
  id_ = id;
  version_ = version;
  remember(request);
  return true;
}

bool Fetcher::continue_session(FetchRequest& request) {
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

void Fetcher::remember(const FetchRequest& request) {
  for (const TopicPartition& where : request.forget) known_.erase(where);
  for (const FetchPosition& position : request.seek) {
    Known& known = known_[position.partition.where];
    known.position = position;
    known.dropped = false;
  }
}

void Fetcher::fetch(DecodedFetch decoded, Reply<kafka::FetchResponse> reply) {
  markers_->note_request(decoded.request.seek);
  for (auto& [name, id] : decoded.topic_ids) topic_ids_[name] = id;
  kafka::FetchResponse response{.session_id = id_, .responses = std::move(decoded.strays)};
  core_->fetch(std::move(decoded.request),
               [this, response = std::move(response), reply = std::move(reply)](FetchReply fetched) mutable {
                 answer(std::move(fetched), std::move(response), reply);
               });
}

void Fetcher::hurry() { core_->end_wait(); }

// Returns whether the client has to hear of the partition.
bool Fetcher::note_news(const FetchedPartition& fetched) {
  if (id_ == kNoSession) return true;
  Known& known = known_.at(fetched.where);
  if (!fetched.status) {
    known.reported.reset();
    known.dropped = true;
    dropped_.push_back(fetched.where);
    return true;
  }
  const bool has_records = fetched.read.size() > 0;
  // Only records move the client past a gap. The core would take passing it again and again for progress, and
  // never give the partition the first turn that a large batch needs.
  if (!has_records) core_->move_to(fetched.where, fetched.read.next_offset);
  return std::exchange(known.reported, fetched.bounds) != fetched.bounds || has_records;
}

void Fetcher::answer(FetchReply fetched, kafka::FetchResponse response,
                     const Reply<kafka::FetchResponse>& reply) {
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
    if (partition.read.size() > 0) answer.splices.push_back({.records = std::move(partition.read)});
  }

  const std::vector<kafka::Gap> gaps = kafka::encode(response, version, answer.bytes, code_for_clients);
  for (std::size_t i = 0; i < gaps.size(); ++i) answer.splices[i].position = gaps[i].position;
  reply.call().answer(std::move(answer));
}

}  // namespace baton::broker::kafka_door
