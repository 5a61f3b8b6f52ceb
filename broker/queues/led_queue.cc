#include "broker/queues/led_queue.h"

#include <algorithm>
#include <utility>

#include "base/server/gather.h"
#include "base/text.h"

namespace baton::broker {
namespace {

constexpr Millis kReopenDelay{100};
constexpr Millis kLoadPollInterval{10};
// Within the time that another node waits for the answer.
constexpr Millis kLongestLoadWait{1200};

bool is_wanted(const Interest& interest, const JobRecords& records) {
  const auto topic = interest.find(records.topic->name);
  return topic != interest.end() && (topic->second.empty() || topic->second.contains(records.source.index));
}

}  // namespace

LedQueue::LedQueue(const QueueContext& context, Strand& strand, GroupPtr queue)
    : context_(context),
      strand_(strand),
      queue_(std::move(queue)),
      writer_(
          std::make_shared<StateWriter>(queue_->name, context.keeper, strand, [this] { dispatch_soon(); })),
      host_{.strand = strand,
            .writer = *writer_,
            .on_ready = std::bind_front(&LedQueue::note_ready, this),
            .on_fenced = [this] {
              strand_.post_after(kReopenDelay, [weak = weak_from_this()] {
                if (const auto self = weak.lock()) self->refresh(self->queue_);
              });
            }} {}

void LedQueue::refresh(GroupPtr queue) {
  queue_ = std::move(queue);
  Partitions before = std::exchange(partitions_, {});
  for (const auto& [name, subscription] : queue_->queue->topics) {
    if (const Result<TopicPtr> topic = context_.catalog.find(name))
      refresh_topic(*topic, subscription, before);
  }
  for (const auto& [where, partition] : before) partition->close();
  std::erase_if(ready_, [](const auto& partition) { return partition->is_closed(); });
  // So that those who have named a partition hear that it has gone.
  if (!before.empty()) end_waits_if([](const Waiting&) { return true; });
  if (!ready_.empty()) dispatch_soon();
}

void LedQueue::refresh_topic(const TopicPtr& topic, const QueueTopic& subscription, Partitions& before) {
  for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
    if (topic->partition(index).leader != context_.self) continue;
    const TopicPartition where{topic->name, index};
    const auto source = context_.sources.find({where, topic->id});
    const Partition::Role role = source ? (*source)->partition().role() : Partition::Role{};
    if (role.duty != Partition::Duty::kLead) continue;

    const auto known = before.find(where);
    if (known != before.end() && !known->second->is_closed() &&
        known->second->records().source.epoch == role.epoch &&
        known->second->key() == queue_topic::PartitionKey{subscription.id, topic->id, index}) {
      if (known->second->records().queue != queue_) known->second->reconfigure(queue_);
      partitions_.insert(before.extract(known));
      continue;
    }
    const JobRecords records{&context_, queue_, topic, {*source, index, role.epoch}};
    (partitions_[where] = std::make_shared<LedJobs>(host_, records, subscription))->load();
  }
}

void LedQueue::close() {
  for (const auto& [where, partition] : std::exchange(partitions_, {})) partition->close();
  end_waits_if([](const Waiting&) { return true; });
}

void LedQueue::review() {
  for (const auto& [where, partition] : partitions_) partition->review();
}

Result<LedJobs*> LedQueue::find(const Worker& worker, const TopicPartition& where,
                                const TopicId& topic_id) const {
  BATON_TRY(worker.rights.on_topic(AclOperation::kRead, where.topic));
  if (const auto found = partitions_.find(where); found != partitions_.end()) {
    BATON_TRY(check_topic_id(*found->second->records().topic, topic_id));
    return found->second.get();
  }
  BATON_ASSIGN(const TopicPtr topic, context_.catalog.find(where.topic));
  BATON_TRY(check_partition(*topic, where.partition));
  return fail(ErrorCode::kNotLeaderOrFollower, "this node does not lead {} for queue {}", to_string(where),
              quote(queue_->name));
}

void LedQueue::exchange(const WorkerPtr& worker, Exchange exchange) {
  if (!worker->is_detached) {
    std::uint64_t& latest = latest_sessions_[worker->member];
    latest = std::max(latest, worker->serial);
  }
  const auto acknowledge = [&](const PartitionAcknowledgements& each, Callback<Status> done) {
    const Result<LedJobs*> partition = find(*worker, each.where, each.topic_id);
    if (!partition) return done(std::unexpected(partition.error()));
    (*partition)->acknowledge(worker->member, each.acknowledgements, std::move(done));
  };
  gather<Status>(exchange.acknowledgements, acknowledge, std::move(exchange.on_acknowledged));
  if (exchange.on_received)
    add_waiting({worker, std::move(exchange.demand), std::move(exchange.on_received)});
  if (exchange.closes) remove(*worker, coordinator::Departure::kClosed);
  dispatch();
}

void LedQueue::add_waiting(Waiting waiting) {
  if (is_refused(refuse_partitions(waiting), waiting.done)) return;
  dispatch();
  if (serve(waiting)) return;
  if (waiting.demand.max_wait <= Millis::zero() || !waiting.received.refusals.empty())
    return waiting.done(std::move(waiting.received));
  const std::uint64_t number = ++waits_added_;
  waiting.timer = strand_.post_after(std::min(waiting.demand.max_wait, Demand::kMaxWait),
                                     [weak = weak_from_this(), number] {
                                       if (const auto self = weak.lock()) self->end_wait(number);
                                     });
  waiting_.emplace(number, std::move(waiting));
}

Status LedQueue::refuse_partitions(Waiting& waiting) const {
  for (const auto& [topic, partitions] : *waiting.demand.interest) {
    if (partitions.empty()) BATON_TRY(waiting.worker->rights.on_topic(AclOperation::kRead, topic));
    for (TopicPartition where{topic}; const PartitionIndex index : partitions) {
      where.partition = index;
      if (const Result<LedJobs*> found = find(*waiting.worker, where); !found)
        waiting.received.refusals.emplace_back(where, found.error());
    }
  }
  return {};
}

void LedQueue::end_waits(const Worker& worker) {
  end_waits_if([&worker](const Waiting& waiting) { return waiting.worker.get() == &worker; });
}

void LedQueue::end_waits_if(const std::function<bool(const Waiting&)>& is_over) {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    if (const auto& [number, waiting] = *next++; is_over(waiting)) end_wait(number);
  }
}

void LedQueue::end_wait(std::uint64_t number) {
  const auto ended = waiting_.extract(number);
  if (!ended) return;
  strand_.cancel(ended.mapped().timer);
  ended.mapped().done(Received{});
}

void LedQueue::remove(const Worker& worker, coordinator::Departure departure) {
  end_waits(worker);
  const auto latest = latest_sessions_.find(worker.member);
  if (latest == latest_sessions_.end() || latest->second != worker.serial) return;
  latest_sessions_.erase(latest);
  // Anybody who may use the queue can claim a member's id.
  for (const auto& [where, partition] : partitions_) {
    if (worker.rights.allows(AclOperation::kRead, ResourceType::kTopic, where.topic))
      partition->take_back(worker.member, departure);
  }
}

void LedQueue::note_ready(LedJobs& partition) {
  if (!std::exchange(partition.is_listed_as_ready, true)) ready_.push_back(partition.shared_from_this());
  dispatch_soon();
}

void LedQueue::dispatch_soon() {
  if (waiting_.empty() || std::exchange(is_dispatch_due_, true)) return;
  strand_.post([weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->is_dispatch_due_ = false;
    self->dispatch();
  });
}

void LedQueue::dispatch() {
  if (queue_->queue->is_paused) return;
  for (auto next = waiting_.begin(); next != waiting_.end() && !ready_.empty();) {
    const auto waiting = next++;
    if (!serve(waiting->second)) continue;
    strand_.cancel(waiting->second.timer);
    waiting_.erase(waiting);
  }
}

bool LedQueue::serve(Waiting& waiting) {
  const Worker& worker = *waiting.worker;
  if (ready_.empty() || queue_->queue->is_paused || writer_->is_backed_up() ||
      !worker.rights.allows(AclOperation::kRead, ResourceType::kGroup, queue_->name)) {
    return false;
  }
  const auto takes_suspect = [&] {
    return std::ranges::none_of(partitions_,
                                [&](const auto& each) { return each.second->holds_suspect(worker.member); });
  };
  coordinator::Appetite appetite{waiting.demand.max_jobs,
                                 std::min(waiting.demand.max_bytes, Demand::kMaxBytes)};
  std::vector<std::pair<std::shared_ptr<LedJobs>, std::vector<coordinator::AcquiredJob>>> taken;
  std::size_t unvisited = ready_.size();
  for (; unvisited > 0 && appetite.jobs > 0; --unvisited, ready_.pop_front()) {
    const std::shared_ptr<LedJobs> partition = ready_.front();
    if (partition->has_ready() && is_wanted(*waiting.demand.interest, partition->records()) &&
        worker.rights.allows(AclOperation::kRead, ResourceType::kTopic, partition->records().topic->name)) {
      auto jobs = partition->acquire({worker.member, worker.follows_leader}, appetite, takes_suspect);
      if (!jobs.empty()) taken.emplace_back(partition, std::move(jobs));
    }
    partition->is_listed_as_ready = partition->has_ready();
    if (partition->is_listed_as_ready) ready_.push_back(partition);
  }
  // A job that must go alone goes only from the partition whose turn comes first.
  if (unvisited == 0 && ready_.size() > 1) {
    ready_.push_back(ready_.front());
    ready_.pop_front();
  }
  if (taken.empty()) return false;

  const auto deliver = [&worker](auto& share, Callback<Delivery> done) {
    share.first->deliver(worker.member, std::move(share.second), std::move(done));
  };
  gather<Delivery>(taken, deliver,
                   [received = std::move(waiting.received),
                    done = std::move(waiting.done)](std::vector<Delivery> deliveries) mutable {
                     std::erase_if(deliveries,
                                   [](const Delivery& delivery) { return delivery.jobs.empty(); });
                     received.deliveries = std::move(deliveries);
                     done(std::move(received));
                   });
  return true;
}

void LedQueue::answer(const QueueQuestion& question, Callback<QueueReport> done, Millis waited) {
  const auto is_loaded = [](const auto& each) { return each.second->is_loaded(); };
  if (!question.queue.empty() && waited < kLongestLoadWait && !std::ranges::all_of(partitions_, is_loaded)) {
    strand_.post_after(
        kLoadPollInterval, [weak = weak_from_this(), question, waited, done = std::move(done)]() mutable {
          const auto self = weak.lock();
          self ? self->answer(question, std::move(done), waited + kLoadPollInterval) : done({});
        });
    return;
  }
  gather<QueuePartitionReport>(
      partitions_,
      [&question](const auto& each, Callback<QueuePartitionReport> answered) {
        each.second->answer(question, std::move(answered));
      },
      [queue = queue_, done = std::move(done)](std::vector<QueuePartitionReport> partitions) mutable {
        done({std::move(queue), std::move(partitions)});
      });
}

}  // namespace baton::broker
