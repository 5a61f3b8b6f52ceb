#include "client/consumer/fetcher.h"

#include <cstdint>
#include <limits>
#include <set>
#include <unordered_map>
#include <utility>

#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

void update_backlog(Partition& partition, const v1::FetchedPartition& news) {
  ViewBacklog backlog{.unfetched = news.records_behind()};
  if (partition.backlog && !partition.chunks.empty()) backlog.fetched = partition.backlog->fetched;
  BatchSplitter batches(news.batches());
  while (const std::optional<BatchView> batch = batches.next()) {
    if (!batch->is_control()) backlog.fetched += batch->record_count();
  }
  partition.backlog = backlog;
}

}  // namespace

// One fetch stream, and a mirror of the partitions that the broker remembers for it.
//
// One request waits at the broker. A second ends that wait, and goes out only to change the partitions, or
// while there is a backlog. Each then asks for half, and the broker reads one while the other is on its way.
class Fetcher::Session {
 public:
  Session(Context& context, TopicWatch& watch, Node node)
      : context_(context), watch_(watch), node_(std::move(node)) {}

  const Node& node() const { return node_; }
  bool is_unused() const { return readers_.empty(); }

  void add(const PartitionPtr& partition) {
    readers_.insert_or_assign(partition->where, Reader{partition, partition->version});
    to_seek_.insert(partition->where);
  }

  void remove(const PartitionPtr& partition) {
    const auto found = readers_.find(partition->where);
    if (found == readers_.end() || found->second.partition != partition) return;
    readers_.erase(found);
    to_seek_.erase(partition->where);
    to_forget_.insert(partition->where);
  }

  bool wants_to_ask() const {
    const bool has_changes = !to_seek_.empty() || !to_forget_.empty();
    const bool can_ask_ahead = has_backlog_ && context_.state.assignment.has_room_after(asked_bytes_);
    return sent_ - answered_ < (has_changes || can_ask_ahead ? 2U : 1U);
  }

  void ask() {
    if (!stream_.is_open()) open();
    ++sent_;
    stream_.write(next_request());
    expect_answer();
  }

  // Ends the stream, and lets each partition find its leader again.
  void abandon(const Failure& failure) {
    stream_.close();
    timeout_.cancel();
    answered_ = sent_;
    has_backlog_ = false;
    to_seek_.clear();
    to_forget_.clear();
    for (const auto& [where, reader] : std::exchange(readers_, {})) {
      if (reader.is_current()) watch_.recover(reader.partition, failure);
    }
  }

 private:
  struct Reader {
    PartitionPtr partition;
    std::uint64_t version;
    // The number of the request that sought it. Answers to earlier ones are about another position.
    std::uint64_t sought_by = std::numeric_limits<std::uint64_t>::max();

    bool is_current() const { return partition->version == version; }
  };

  void open() {
    stream_ = context_.cluster.transport().open(
        node_, rpc::kFetch,
        {.on_response = context_.step([this](v1::FetchResponse& response) { on_response(response); }),
         .on_end = context_.step([this](const Failure& failure) { abandon(failure); })});
  }

  v1::FetchRequest next_request() {
    const ConsumerOptions& options = context_.options;
    v1::FetchRequest request;
    request.set_form(v1::RECORD_FORM_BATCHES);
    request.set_isolation(rpc::to_api(options.isolation_level));
    request.set_rack(options.rack);
    request.set_max_wait_ms(static_cast<std::int32_t>(options.fetch_max_wait.count()));
    request.set_min_bytes(static_cast<std::int32_t>(options.fetch_min_bytes));
    asked_bytes_ = has_backlog_ ? (options.fetch_max_bytes + 1) / 2 : options.fetch_max_bytes;
    request.set_max_bytes(static_cast<std::int32_t>(asked_bytes_));
    for (const TopicPartition& where : std::exchange(to_forget_, {}))
      set_partition(*request.add_forget(), where);
    for (const TopicPartition& where : std::exchange(to_seek_, {})) {
      Reader& reader = readers_.at(where);
      reader.sought_by = sent_;
      v1::FetchPosition& position = *request.add_seek();
      set_partition(position, where);
      position.set_offset(reader.partition->fetch_offset());
      position.set_max_bytes(static_cast<std::int32_t>(options.max_partition_fetch_bytes));
      position.set_topic_id(std::string(reader.partition->topic_id.raw()));
      position.set_leader_epoch(reader.partition->leader_epoch);
    }
    return request;
  }

  // A stream has no deadline of its own, and a silent node would hold its partitions for ever.
  void expect_answer() {
    if (answered_ == sent_) return timeout_.cancel();
    if (timeout_.is_active()) return;
    const Millis longest_wait = context_.options.fetch_max_wait + context_.options.request_timeout;
    timeout_ = context_.loop().after(longest_wait, context_.step([this] {
      abandon({ErrorCode::kRequestTimedOut,
               fmt::format("{} did not answer a fetch within request.timeout.ms", describe(node_))});
    }));
  }

  void on_response(v1::FetchResponse& response) {
    if (answered_ == sent_) return abandon({ErrorCode::kNetworkException, "a fetch was answered twice"});
    ++answered_;
    timeout_.cancel();
    expect_answer();
    has_backlog_ = false;
    for (v1::FetchedPartition& news : *response.mutable_partitions()) {
      const auto found = readers_.find({news.topic(), news.partition()});
      if (found == readers_.end()) continue;
      const Reader& reader = found->second;
      if (reader.sought_by > answered_ || !reader.is_current()) continue;
      if (const Status status = status_of(news); !status) {
        if (news.has_nearer_replica()) reader.partition->nearer_replica = news.nearer_replica();
        on_error(reader.partition, status.error());
        readers_.erase(found);
      } else {
        store(reader.partition, news);
      }
    }
  }

  void store(const PartitionPtr& partition, v1::FetchedPartition& news) {
    const bool sees_all = context_.options.isolation_level == IsolationLevel::kReadUncommitted;
    partition->end_offset = sees_all ? news.high_watermark() : news.last_stable_offset();
    if (news.has_records_behind()) update_backlog(*partition, news);
    if (news.next_offset() <= partition->fetch_offset()) return;
    // Asking ahead would cut short a wait for fetch.min.bytes.
    if (news.next_offset() < partition->end_offset && context_.options.fetch_min_bytes <= 1)
      has_backlog_ = true;
    context_.state.totals.bytes_fetched_total += std::ssize(news.batches());
    context_.state.assignment.append(
        partition, std::make_shared<Chunk>(partition->where, std::move(*news.mutable_batches()),
                                           news.next_offset(), context_.options.check_crcs));
  }

  void on_error(const PartitionPtr& partition, const Failure& failure) {
    if (failure.code != ErrorCode::kOffsetOutOfRange) return watch_.recover(partition, failure);
    // A commit can name an epoch that this node has yet to hear of. Its log then says nothing of the
    // position.
    if (context_.cluster.directory().is_cluster() && partition->position.epoch > partition->leader_epoch) {
      return watch_.recover(partition,
                            fail(ErrorCode::kLeaderNotAvailable,
                                 "the position in {} is from leader epoch {}, but {} leads under {}",
                                 to_string(partition->where), partition->position.epoch, describe(node_),
                                 partition->leader_epoch)
                                .error());
    }
    context_.state.assignment.fail(
        partition,
        {failure.code, fmt::format("offset {} of {} is out of range ({})", partition->fetch_offset(),
                                   to_string(partition->where), failure.message)});
  }

  Context& context_;
  TopicWatch& watch_;
  Node node_;
  std::unordered_map<TopicPartition, Reader> readers_;
  std::set<TopicPartition> to_seek_;
  std::set<TopicPartition> to_forget_;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  bool has_backlog_ = false;     // As of the last answer.
  std::size_t asked_bytes_ = 0;  // By the last request.
  Stream<v1::FetchRequest> stream_;
  Pending timeout_;
};

Fetcher::Fetcher(Context& context, TopicWatch& watch) : context_(context), watch_(watch) {}

Fetcher::~Fetcher() = default;

void Fetcher::add(const PartitionPtr& partition, const Node& leader) {
  std::unique_ptr<Session>& session = sessions_[leader.id];
  if (session && session->node() != leader) {
    std::exchange(session, nullptr)->abandon({ErrorCode::kNotLeaderOrFollower, "the node has moved"});
  }
  if (!session) session = std::make_unique<Session>(context_, watch_, leader);
  session->add(partition);
}

void Fetcher::remove(const PartitionPtr& partition) {
  for (const auto& [node, session] : sessions_) session->remove(partition);
}

void Fetcher::abandon_lost_nodes() {
  for (const auto& [id, session] : sessions_) {
    if (!context_.cluster.directory().is_live(session->node())) session->abandon(gone(session->node()));
  }
}

void Fetcher::advance() {
  std::erase_if(sessions_, [](const auto& entry) { return entry.second->is_unused(); });
  SharedState& state = context_.state;
  state.fetcher_needs_room = !state.assignment.has_room();
  if (state.fetcher_needs_room) return;
  for (const auto& [node, session] : sessions_) {
    while (session->wants_to_ask()) session->ask();
  }
}

}  // namespace baton::client
