#include "broker/queues/queue_table.h"

#include <utility>

#include "base/server/gather.h"
#include "broker/queues/led_queue.h"
#include "proto/partitioner.h"

namespace baton::broker {
namespace {

constexpr std::size_t kQueueShards = 8;
constexpr Millis kQueueReviewInterval{5000};

std::size_t shard_index(std::string_view queue) { return key_hash(queue) % kQueueShards; }

}  // namespace

// The queues of one strand. Use all but `strand` and refresh_soon() only there.
class QueueTable::Shard {
 public:
  Shard(const QueueContext& context, Scheduler& threads, std::size_t index)
      : context_(context), index_(index), strand(threads) {}

  void refresh_soon() {
    if (!is_refresh_due_.exchange(true)) strand.post([this] { refresh(); });
  }

  LedQueue* find(const std::string& name) const {
    const auto found = queues_.find(name);
    return found == queues_.end() ? nullptr : found->second.get();
  }

  // A request can overtake the news that its queue has changed.
  Result<LedQueue*> find_latest(const std::string& name) {
    BATON_ASSIGN(GroupPtr definition, context_.catalog.find_queue(name));
    LedQueue* known = find(name);
    return known != nullptr && known->definition() == definition ? known : &update(std::move(definition));
  }

  void answer(const QueueQuestion& question, Callback<std::vector<QueueReport>> done) {
    std::vector<LedQueue*> asked;
    if (question.queue.empty()) {
      for (const auto& [name, queue] : queues_) asked.push_back(queue.get());
    } else if (const Result<GroupPtr> definition = context_.catalog.find_queue(question.queue)) {
      asked.push_back(&update(*definition));
    }
    gather<QueueReport>(
        asked,
        [&](LedQueue* queue, Callback<QueueReport> answered) {
          queue->answer(question, std::move(answered));
        },
        std::move(done));
  }

 private:
  void refresh() {
    is_refresh_due_ = false;
    std::erase_if(queues_, [this](const auto& queue) {
      if (context_.catalog.find_queue(queue.first)) return false;
      queue.second->close();
      return true;
    });
    for (GroupPtr& definition : context_.catalog.queues()) {
      if (shard_index(definition->name) == index_) update(std::move(definition));
    }
  }

  LedQueue& update(GroupPtr definition) {
    std::shared_ptr<LedQueue>& queue = queues_[definition->name];
    if (!queue) queue = std::make_shared<LedQueue>(context_, strand, definition);
    queue->refresh(std::move(definition));
    review_later();
    return *queue;
  }

  void review_later() {
    if (queues_.empty() || std::exchange(is_review_due_, true)) return;
    strand.post_after(kQueueReviewInterval, [this] {
      is_review_due_ = false;
      for (const auto& [name, queue] : queues_) queue->review();
      review_later();
    });
  }

  const QueueContext& context_;
  const std::size_t index_;
  std::map<std::string, std::shared_ptr<LedQueue>> queues_;
  std::atomic<bool> is_refresh_due_ = false;
  bool is_review_due_ = false;

 public:
  Strand strand;
};

QueueTable::QueueTable(const QueueContext& context, Scheduler& threads)
    : context_(std::make_unique<const QueueContext>(context)) {
  while (shards_.size() < kQueueShards)
    shards_.push_back(std::make_unique<Shard>(*context_, threads, shards_.size()));
}

QueueTable::~QueueTable() = default;

void QueueTable::refresh_soon() {
  for (const auto& shard : shards_) shard->refresh_soon();
}

std::shared_ptr<const Worker> QueueTable::new_worker(Worker worker) {
  worker.serial = ++workers_made_;
  return std::make_shared<const Worker>(std::move(worker));
}

void QueueTable::exchange(std::shared_ptr<const Worker> worker, Exchange exchange) {
  Shard& shard = shard_of(worker->queue);
  // Each door bounds the requests of a connection.
  shard.strand.post([&shard, worker = std::move(worker), exchange = std::move(exchange)]() mutable {
    const Status allowed = worker->rights.on_group(AclOperation::kRead, worker->queue);
    const Result<LedQueue*> queue =
        allowed ? shard.find_latest(worker->queue) : std::unexpected(allowed.error());
    if (queue) return (*queue)->exchange(worker, std::move(exchange));
    exchange.on_acknowledged(Each<void>(exchange.acknowledgements.size(), std::unexpected(queue.error())));
    if (exchange.on_received) exchange.on_received(std::unexpected(queue.error()));
  });
}

void QueueTable::end_waits(std::shared_ptr<const Worker> worker) {
  Shard& shard = shard_of(worker->queue);
  shard.strand.post([&shard, worker = std::move(worker)] {
    if (LedQueue* queue = shard.find(worker->queue)) queue->end_waits(*worker);
  });
}

void QueueTable::disconnect(std::shared_ptr<const Worker> worker) {
  if (ignores_disconnections_) return end_waits(std::move(worker));
  Shard& shard = shard_of(worker->queue);
  shard.strand.post([&shard, worker = std::move(worker)] {
    if (LedQueue* queue = shard.find(worker->queue))
      queue->remove(*worker, coordinator::Departure::kDisconnected);
  });
}

void QueueTable::answer(const QueueQuestion& question, Callback<QueueReports> done) {
  using Reports = std::vector<QueueReport>;
  const auto ask = [&](const std::unique_ptr<Shard>& shard, Callback<Reports> answered) {
    if (!question.queue.empty() && shard.get() != &shard_of(question.queue)) return answered({});
    shard->strand.post([&shard = *shard, question, answered = std::move(answered)]() mutable {
      shard.answer(question, std::move(answered));
    });
  };
  gather<Reports>(shards_, ask, [done = std::move(done)](std::vector<Reports> shares) mutable {
    QueueReports all;
    for (Reports& share : shares) {
      for (QueueReport& report : share) {
        if (const GroupPtr queue = report.queue) all.emplace(queue->name, std::move(report));
      }
    }
    done(std::move(all));
  });
}

QueueTable::Shard& QueueTable::shard_of(std::string_view queue) const { return *shards_[shard_index(queue)]; }

}  // namespace baton::broker
