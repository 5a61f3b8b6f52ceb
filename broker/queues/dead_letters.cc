#include "broker/queues/dead_letters.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "baton/v1/broker.pb.h"
#include "proto/dead_letter.h"

namespace baton::broker {
namespace {

constexpr std::size_t kLetterReadBytes = std::size_t{128} << 10;

// A redrive reads through the letters of all the partitions that share one, so there are several.
NewTopic new_dead_letter_topic(const GroupInfo& queue, const TopicInfo& source) {
  constexpr std::int32_t kMostPartitions = 16;
  constexpr std::size_t kRoomForHeaders = std::size_t{1} << 20;
  return {.name = queue.config.dead_letter_topic,
          .partitions = std::min(source.partition_count, kMostPartitions),
          .replicas = source.replica_count(),
          .settings = {{"cleanup.policy", "delete"},
                       {std::string(kDeadLettersOfSetting), queue.name},
                       {"max.message.bytes", std::to_string(kMaxInflatedBytes + kRoomForHeaders)},
                       {"retention.bytes", "-1"},
                       {"retention.ms", "-1"}}};
}

bool reads_topic(const GroupInfo& queue, const std::string& name, const Catalog& catalog) {
  return queue.queue && std::ranges::any_of(queue.queue->topics, [&](const auto& subscription) {
           const Result<TopicPtr> topic = catalog.find(subscription.first);
           return subscription.first == name || (topic && (*topic)->view && (*topic)->view->source == name);
         });
}

Result<Offset> read_stored_offset(const NodeReply& reply) {
  BATON_TRY(reply);
  const auto& response = static_cast<const v1::ProduceResponse&>(**reply);
  if (response.batches().empty()) return fail(ErrorCode::kUnknownServerError, "the leader gave no offset");
  BATON_TRY(status_in(response.batches(0)));
  return Offset{response.batches(0).offset()};
}

Result<DeadLetters::Read> read_fetched_letters(const NodeReply& reply, Offset from) {
  BATON_TRY(reply);
  auto& response = static_cast<v1::FetchResponse&>(**reply);
  if (response.partitions().empty())
    return fail(ErrorCode::kUnknownServerError, "the leader gave no records");
  v1::FetchedPartition& fetched = *response.mutable_partitions(0);
  if (fetched.start_offset() > from) return DeadLetters::Read{.next = fetched.start_offset()};
  BATON_TRY(status_in(fetched));
  return DeadLetters::Read{std::move(*fetched.mutable_batches()), fetched.next_offset()};
}

}  // namespace

Status check_dead_letter_topic(const GroupInfo& queue, const Catalog& catalog, const NodeSettings& settings) {
  const std::string& name = queue.config.dead_letter_topic;
  const auto refuse = [&](std::string_view cause) {
    return fail(ErrorCode::kInvalidConfig, "queue {} cannot keep its dead letters in topic {}, {}",
                quote(queue.name), quote(name), cause);
  };
  if (name.empty()) return {};
  if (is_internal_topic(name)) return refuse("which is Baton's own");
  if (reads_topic(queue, name, catalog)) return refuse("which it reads");
  const Result<TopicPtr> topic = catalog.find(name);
  if (!topic)
    return name == default_dead_letter_topic(queue.name) ? Status() : refuse("which does not exist");
  if ((*topic)->view) return refuse("which is a view");
  const TopicConfig config =
      read_stored_config(catalog.roster()->live.over(settings.topic_defaults), (*topic)->settings).config;
  if (config.log.compact) return refuse("which is compacted, and would keep only one letter of each key");
  // Whoever names the topic in the queue's settings has to have the right to write there.
  const bool is_allowed = !settings.security.authentication || config.dead_letters_of == trim(queue.name) ||
                          queue.settings.contains(kDeadLetterTopicSetting);
  if (is_allowed) return {};
  return refuse(fmt::format("which was not made for it; a user who may write there can set {}",
                            kDeadLetterTopicSetting));
}

DeadLetters::DeadLetters(const Dependencies& dependencies)
    : dependencies_(dependencies), strand_(dependencies.threads) {}

void DeadLetters::write(GroupPtr queue, const TopicInfo& source, PartitionIndex partition, std::string batch,
                        Callback<Result<coordinator::DeadLetterSpan>> done) {
  const auto check = [this, queue] {
    return check_dead_letter_topic(*queue, dependencies_.catalog, dependencies_.settings);
  };
  if (is_refused(check(), done)) return;
  auto write_to = [this, check, partition, batch = std::move(batch),
                   done = std::move(done)](const Result<TopicPtr>& topic) mutable {
    if (!topic) return done(std::unexpected(topic.error()));
    // Somebody else may just have created it.
    if (is_refused(check(), done)) return;
    coordinator::DeadLetterSpan span{.topic_id = (*topic)->id,
                                     .partition = partition % (*topic)->partition_count,
                                     .count = BatchView::trusted(batch).record_count()};
    append({(*topic)->name, span.partition}, std::move(batch),
           [span, done = std::move(done)](const Result<Offset>& first) mutable {
             if (!first) return done(std::unexpected(first.error()));
             span.first = *first;
             span.end = span.first + span.count;
             done(span);
           });
  };
  if (const Result<TopicPtr> topic = dependencies_.catalog.find(queue->config.dead_letter_topic))
    return write_to(topic);
  dependencies_.topics.ensure_topic(new_dead_letter_topic(*queue, source), std::move(write_to));
}

void DeadLetters::append(const TopicPartition& where, std::string batch, Callback<Result<Offset>> done) {
  const NodeId leader = dependencies_.catalog.leader_of(where);
  if (leader == kNoNode)
    return done(fail(ErrorCode::kLeaderNotAvailable, "{} has no leader", to_string(where)));
  if (leader != dependencies_.settings.node_id) {
    v1::ProduceRequest request;
    v1::ProducedBatch& produced = *request.add_batches();
    produced.set_topic(where.topic);
    produced.set_partition(where.partition);
    produced.set_batch(std::move(batch));
    return dependencies_.peers.call(
        leader, request, Rights::unlimited(),
        [done = std::move(done)](const NodeReply& reply) mutable { done(read_stored_offset(reply)); });
  }
  // The request borrows from it.
  auto held = std::make_shared<const std::pair<TopicPartition, std::string>>(where, std::move(batch));
  strand_.post([this, held, done = std::move(done)]() mutable {
    std::make_shared<ProduceSession>(dependencies_.produce, Rights::unlimited(), strand_.handle())
        ->produce({.batches = {{held->first.topic, held->first.partition, held->second}}},
                  [held, done = std::move(done)](const ProduceReply& reply) mutable {
                    const Result<Stored>& stored = reply.batches.front();
                    stored ? done(stored->offset) : done(std::unexpected(stored.error()));
                  });
  });
}

void DeadLetters::read(const coordinator::DeadLetterSpan& letters, Callback<Result<Read>> done) const {
  const Result<TopicPtr> topic = dependencies_.catalog.find(letters.topic_id);
  if (!topic) return done(Read{.next = letters.end});
  const PartitionRef partition{{(*topic)->name, letters.partition}, letters.topic_id};
  const Offset from = letters.first;
  auto unless_stuck = [from, done = std::move(done)](Result<Read> read) mutable {
    if (read && read->next <= from)
      read = fail(ErrorCode::kOffsetNotAvailable, "offset {} cannot be read yet", from);
    done(std::move(read));
  };
  const NodeId leader = dependencies_.catalog.leader_of(partition.where);
  if (leader == dependencies_.settings.node_id) {
    return dependencies_.sources.threads(/*for_scans=*/false)
        .run([this, partition, from] { return read_here(partition, from); }, std::move(unless_stuck));
  }
  v1::FetchRequest request;
  request.set_form(v1::RECORD_FORM_BATCHES);
  request.set_isolation(v1::ISOLATION_READ_UNCOMMITTED);
  v1::FetchPosition& position = *request.add_seek();
  position.set_topic(partition.where.topic);
  position.set_topic_id(std::string(letters.topic_id.raw()));
  position.set_partition(letters.partition);
  position.set_offset(from);
  position.set_max_bytes(kLetterReadBytes);
  dependencies_.peers.call(leader, request, Rights::unlimited(),
                           [from, done = std::move(unless_stuck)](const NodeReply& reply) mutable {
                             done(read_fetched_letters(reply, from));
                           });
}

Result<DeadLetters::Read> DeadLetters::read_here(const PartitionRef& partition, Offset from) const {
  BATON_ASSIGN(const auto source, dependencies_.sources.find(partition));
  BATON_ASSIGN(const Bounds bounds, source->bounds(kNoEpoch));
  if (bounds.start > from) return Read{.next = bounds.start};
  BATON_ASSIGN(storage::ReadResult read,
               source->partition().read(
                   {.offset = from, .limit = bounds.high_watermark, .max_bytes = kLetterReadBytes}));
  const Offset next = read.next_offset;
  BATON_ASSIGN(std::string batches, std::move(read).take_bytes());
  return Read{std::move(batches), next};
}

}  // namespace baton::broker
