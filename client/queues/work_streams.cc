#include "client/queues/work_streams.h"

#include <algorithm>
#include <set>
#include <utility>

#include "client/consumer/chunk.h"
#include "client/net/rpc.h"
#include "proto/consumer_protocol.h"

namespace baton::client {
namespace {

// The broker's limit.
constexpr std::size_t kMaxReceivesUnderWay = 16;
constexpr std::size_t kMaxAcknowledgementsPerRequest = 2000;
constexpr Millis kReceiveWait = std::chrono::minutes(1);
constexpr Millis kAcknowledgementLinger{1};
// A node that loses a partition ends the waits, so this is only for one that joins and gets new partitions.
constexpr Millis kNodeSearchInterval{30'000};

}  // namespace

WorkStreams::WorkStreams(Loop& loop, const QueueConsumerOptions& options, std::vector<std::string> topics,
                         JobBoard& board)
    : options_(options),
      topics_(std::move(topics)),
      worker_id_(new_member_id(options.client_id)),
      board_(board),
      cluster_(loop,
               {.brokers = options.brokers,
                .request_timeout = options.request_timeout,
                .security = options.security},
               Logger(options.client_id, options.log)) {}

WorkStreams::~WorkStreams() = default;

void WorkStreams::find_nodes() {
  next_finding_ = kNever;
  finding_ =
      cluster_.refresh(topics_, kNever, [this](const Result<TopicLookups>& topics) { on_nodes(topics); });
}

void WorkStreams::find_nodes_after(Millis delay) {
  const Instant when = deadline_after(delay);
  if (is_closing_ || finding_.is_active() || when >= next_finding_) return;
  next_finding_ = when;
  finding_timer_ = cluster_.loop().at(when, [this] { find_nodes(); });
}

void WorkStreams::on_nodes(const Result<TopicLookups>& topics) {
  if (!topics) return give_up(topics.error());
  std::set<NodeId> leaders;
  for (const auto& [name, topic] : *topics) {
    if (!topic) continue;
    for (const PartitionInfo& partition : (*topic)->partitions) leaders.insert(partition.leader);
  }
  leader_count_ = std::max<std::size_t>(leaders.size(), 1);
  const Directory& directory = cluster_.directory();
  for (auto next = links_.begin(); next != links_.end();) {
    if (const Node node = (next++)->second.node; !directory.is_live(node)) on_failure(node.id, gone(node));
  }
  for (const auto& [id, node] : directory.live()) {
    if (!links_.contains(id)) open(node);
  }
  find_nodes_after(kNodeSearchInterval);
  rerouted_ = std::exchange(awaiting_leader_, {});
  send(/*is_urgent=*/true);
}

void WorkStreams::open(const Node& node) {
  Link& link = links_[node.id] = {node};
  link.stream = cluster_.transport().open(
      node, rpc::kWork,
      {.on_response = [this, id = node.id](v1::WorkResponse& response) { on_response(id, response); },
       .on_end = [this, id = node.id](const Failure& failure) { on_failure(id, failure); }});
  v1::WorkRequest request;
  v1::WorkRequest::Join& join = *request.mutable_join();
  join.set_queue(options_.queue);
  join.set_worker(worker_id_);
  join.set_client_id(options_.client_id);
  for (const std::string& topic : topics_) join.add_topics(topic);
  link.stream.write(request);
}

void WorkStreams::send(bool is_urgent) {
  if (is_closing_) return;
  Lock lock = board_.monitor.lock();
  const std::size_t wanted = board_.jobs_wanted();
  if (board_.needs_tending()) tend_later();
  const bool asks =
      std::ranges::any_of(links_, [&](const auto& link) { return jobs_to_ask(link.second, wanted) > 0; });
  if (!asks && !is_urgent) {
    if (board_.has_unsent() && !linger_.is_active())
      linger_ = cluster_.loop().after(kAcknowledgementLinger, [this] { send(/*is_urgent=*/true); });
    return;
  }
  linger_.cancel();
  std::vector<JobAcknowledgement> unsent = std::exchange(rerouted_, {});
  std::erase_if(unsent, [this](const JobAcknowledgement& each) { return !board_.is_unsettled(each); });
  std::ranges::move(board_.take_unsent(), std::back_inserter(unsent));
  lock.unlock();

  std::map<const Link*, std::vector<JobAcknowledgement>> shares;
  for (JobAcknowledgement& each : unsent) shares[link_for(each)].push_back(std::move(each));
  for (JobAcknowledgement& each : shares[nullptr]) reroute(std::move(each));
  for (auto& [id, link] : links_) {
    std::vector<JobAcknowledgement>& share = shares[&link];
    while (share.size() > kMaxAcknowledgementsPerRequest) {
      const auto end = share.begin() + kMaxAcknowledgementsPerRequest;
      write(link, {std::make_move_iterator(share.begin()), std::make_move_iterator(end)}, 0);
      share.erase(share.begin(), end);
    }
    write(link, std::move(share), jobs_to_ask(link, wanted));
  }
}

// Each leader is asked for its share of the wish, and again as soon as it has delivered.
std::size_t WorkStreams::jobs_to_ask(const Link& link, std::size_t wanted) const {
  std::size_t share = (wanted + leader_count_ - 1) / leader_count_;
  for (const auto& [id, receive] : link.receiving) share -= std::min(share, receive.count);
  return link.receiving.size() < kMaxReceivesUnderWay ? share : 0;
}

const WorkStreams::Link* WorkStreams::link_for(const JobAcknowledgement& acknowledgement) const {
  const JobOrigin& origin = *acknowledgement.origin;
  NodeId node = origin.node;
  if (acknowledgement.is_rerouted) {
    const Node* leader = cluster_.leader(origin.where.topic, origin.where.partition);
    if (leader != nullptr) node = leader->id;
  }
  const auto found = links_.find(node);
  return found == links_.end() ? nullptr : &found->second;
}

void WorkStreams::write(Link& link, std::vector<JobAcknowledgement> acknowledgements, std::size_t jobs) {
  if (acknowledgements.empty() && jobs == 0) return;
  v1::WorkRequest request;
  request.set_id(++last_request_);
  for (const JobAcknowledgement& each : acknowledgements) {
    v1::Acknowledgement& added = set_partition(*request.add_acknowledgements(), each.origin->where);
    added.set_topic_id(each.origin->topic_id);
    added.set_offset(each.offset);
    added.set_delivery_count(each.delivery_count);
    added.set_type(static_cast<v1::Acknowledgement::Type>(each.type));
    if (!each.reason.empty()) added.set_reason(each.reason);
    if (each.delay) added.set_delay_ms(each.delay->count());
  }
  if (!acknowledgements.empty()) {
    if (link.acknowledging.empty())
      link.watch =
          cluster_.watch(link.node, [this, id = link.node.id](const Failure& why) { on_failure(id, why); });
    link.acknowledging[request.id()] = std::move(acknowledgements);
  }
  if (jobs > 0) {
    v1::WorkRequest::Receive& receive = *request.mutable_receive();
    receive.set_max_jobs(static_cast<std::int32_t>(jobs));
    receive.set_max_wait_ms(static_cast<std::int32_t>(kReceiveWait.count()));
    receive.set_form(v1::RECORD_FORM_BATCHES);
    link.receiving[request.id()] = {jobs, steady_now()};
  }
  link.stream.write(request);
}

void WorkStreams::on_response(NodeId node, v1::WorkResponse& response) {
  Link& link = links_.at(node);
  Status outcome = status_of(response);
  if (outcome && !response.acknowledged().empty()) return on_acknowledged(link, response);
  if (outcome) outcome = on_received(link, response);
  if (!outcome) return on_failure(node, outcome.error());
  send();
}

void WorkStreams::on_acknowledged(Link& link, const v1::WorkResponse& response) {
  auto answered = link.acknowledging.extract(response.id());
  if (link.acknowledging.empty()) link.watch.cancel();
  if (!answered) return;
  std::vector<Failure> failures;
  Lock lock = board_.monitor.lock();
  for (int index = 0; JobAcknowledgement & each : answered.mapped()) {
    Status outcome = status_of(response.acknowledged(std::min(index++, response.acknowledged_size() - 1)));
    if (outcome) backoff_.reset();
    if (!outcome && Cluster::is_worth_retrying(outcome.error())) {
      reroute(std::move(each));
      continue;
    }
    if (!outcome)
      outcome.error().message = fmt::format("{}: {}", to_string(each.origin->where), outcome.error().message);
    if (board_.settle(each.number, outcome)) failures.push_back(outcome.error());
  }
  board_.monitor.notify();
  lock.unlock();
  if (!failures.empty())
    cluster_.log().warn("{} acknowledgements have failed. The first: {}", failures.size(),
                        failures.front().message);
}

Status WorkStreams::on_received(Link& link, v1::WorkResponse& response) {
  const auto answered = link.receiving.extract(response.id());
  const Lock lock = board_.monitor.lock();
  board_.lock_duration = Millis(response.lock_duration_ms());
  for (v1::Delivery& delivery : *response.mutable_deliveries())
    BATON_TRY(take_delivery(link.node.id, delivery));
  board_.monitor.notify();
  if (!response.deliveries().empty()) {
    backoff_.reset();
  } else if (answered && steady_now() - answered.mapped().sent < kReceiveWait / 2) {
    find_nodes_after(backoff_.next());
  }
  return {};
}

Status WorkStreams::take_delivery(NodeId node, v1::Delivery& delivery) {
  const auto origin = std::make_shared<const JobOrigin>(
      TopicPartition{delivery.topic(), delivery.partition()}, delivery.topic_id(), node);
  RecordsBuilder builder;
  Position position{0};
  EpochStarts epochs;
  Chunk chunk(origin->where, std::move(*delivery.mutable_batches()), 0, /*check_crcs=*/true);
  BATON_TRY(chunk.read(builder, static_cast<std::size_t>(delivery.delivery_counts_size()), position, epochs));
  const Instant now = steady_now();
  for (std::size_t index = 0; index < builder.size(); ++index)
    board_.add_job(
        JobOrigin::make_job(builder[index], delivery.delivery_counts(static_cast<int>(index)), origin), now);
  return {};
}

void WorkStreams::on_failure(NodeId node, const Failure& why) {
  for (auto& [id, acknowledgements] : std::exchange(links_.at(node).acknowledging, {})) {
    for (JobAcknowledgement& each : acknowledgements) reroute(std::move(each));
  }
  const auto ended = links_.extract(node);  // Its stream may own `why`.
  if (is_closing_) return links_.empty() && on_closed_ ? std::exchange(on_closed_, nullptr)({}) : void();
  // A queue that was deleted is made again.
  if (!Cluster::is_worth_retrying(why) && why.code != ErrorCode::kGroupIdNotFound) return give_up(why);
  cluster_.warn_retrying(why);
  cluster_.ask_elsewhere();
  find_nodes_after(backoff_.next());
  const Lock lock = board_.monitor.lock();
  board_.give_back_from(node, steady_now());
}

void WorkStreams::reroute(JobAcknowledgement acknowledgement) {
  acknowledgement.is_rerouted = true;
  if (awaiting_leader_.empty()) find_nodes_after(backoff_.next());
  awaiting_leader_.push_back(std::move(acknowledgement));
}

void WorkStreams::give_up(const Failure& failure) {
  is_closing_ = true;
  finding_.cancel();
  finding_timer_.cancel();
  links_.clear();
  const Lock lock = board_.monitor.lock();
  board_.refusal = failure;
  board_.monitor.notify();
}

void WorkStreams::tend_later() {
  constexpr Millis kLongestInterval{250};
  constexpr int kTurnsPerLock = 10;
  if (tending_.is_active()) return;
  tending_ = cluster_.loop().after(std::min(kLongestInterval, board_.lock_duration / kTurnsPerLock), [this] {
    Lock lock = board_.monitor.lock();
    const int timed_out = board_.tend(steady_now(), cluster_.last_retried_cause());
    board_.monitor.notify();
    lock.unlock();
    if (timed_out > 0)
      cluster_.log().warn("{} acknowledgements have timed out: {}", timed_out, cluster_.last_retried_cause());
    send(/*is_urgent=*/true);
  });
}

void WorkStreams::close(Instant deadline, Callback<void> done) {
  is_closing_ = true;
  finding_.cancel();
  finding_timer_.cancel();
  on_closed_ = std::move(done);
  v1::WorkRequest request;
  request.set_close(true);
  for (auto& [id, link] : links_) link.stream.write(request);
  closing_ = cluster_.loop().at(links_.empty() ? steady_now() : deadline, [this] {
    if (on_closed_) std::exchange(on_closed_, nullptr)({});
  });
}

}  // namespace baton::client
