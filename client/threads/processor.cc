#include <baton/consumer.h>
#include <baton/processor.h>

#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <span>
#include <thread>
#include <utility>

#include "client/errors.h"
#include "client/logger.h"
#include "client/net/retry.h"
#include "client/threads/options.h"
#include "client/threads/polling.h"
#include "client/threads/thread_group.h"

namespace baton {
namespace client {

// No transaction is open during a poll, and partitions move only there. So a hand-off aborts nothing.
class ProcessorCore {
 public:
  ProcessorCore(const ProcessorOptions& options, std::vector<std::string> topics, ProcessorHandler handler)
      : log_(options.consumer.client_id, options.consumer.log),
        commit_interval_(options.commit_interval),
        timeout_(*options.producer.transaction_timeout),
        handler_(std::move(handler)),
        consumer_(options.consumer),
        producer_(options.producer) {
    RebalanceListener listener;
    if (options.consumer.auto_offset_reset == OffsetReset::kLatest)
      listener.on_partitions_assigned = [this](const auto& partitions) {
        persist([&] { commit_starts(partitions); });
      };
    consumer_.subscribe(std::move(topics), std::move(listener));
  }

  void start() {
    threads_.start([this] {
      try {
        run();
      } catch (...) {
        threads_.fail(std::current_exception());
      }
      // The abort comes first, since the group's next owner waits for the transaction.
      producer_.close();
      consumer_.close();
    });
  }

  void stop() noexcept {
    if (!stopping_.exchange(true)) consumer_.wakeup();
  }

  ThreadGroup& threads() { return threads_; }

 private:
  // One stall may be the machine's. So many in a row are the handler's, and no retry will help.
  static constexpr int kMaxTimeoutsInARow = 3;

  void run() {
    persist([this] { producer_.init_transactions(); });
    while (!stopping_) {
      const Records records = poll_until_woken(consumer_);
      std::span<const Record> unfinished(records.data(), records.size());
      while (!unfinished.empty() && !stopping_) {
        const std::size_t committed = try_transaction(unfinished);
        if (committed == 0) break;
        unfinished = unfinished.subspan(committed);
      }
      if (!stopping_) read_again(unfinished);
    }
  }

  // Without a commit, a partition's next owner would start at a later end, and skip what lies between.
  void commit_starts(const std::vector<TopicPartition>& partitions) try {
    Offsets starts;
    for (const TopicPartition& where : partitions) starts[where] = {consumer_.position(where)};
    for (const auto& [where, commit] : consumer_.committed(partitions)) starts.erase(where);
    if (!starts.empty()) consumer_.commit_sync(starts);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCommitFailed) throw;
  }

  // A partition whose position has fallen belongs to a topic that was made again, and stays where it is.
  void read_again(std::span<const Record> records) try {
    for (const Record& record : records) {
      const TopicPartition& where = record.topic_partition();
      if (consumer_.position(where) > record.offset()) consumer_.seek(where, record.offset());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kWakeup) throw;
  }

  // Returns how many of the records it has committed, which is 0 after an abort.
  std::size_t try_transaction(std::span<const Record> records) {
    const Instant began = steady_now();
    producer_.begin_transaction();
    Offsets offsets;
    std::size_t count = 0;
    Millis handling{};
    Output output(producer_);
    try {
      const absl::Cleanup measure = [&] { handling = std::chrono::ceil<Millis>(steady_now() - began); };
      do {
        const Record& record = records[count++];
        handler_(record, output);
        offsets[record.topic_partition()] = {.offset = record.offset() + 1,
                                             .leader_epoch = record.leader_epoch()};
      } while (count < records.size() && !stopping_ && steady_now() < began + commit_interval_);
    } catch (const Error& error) {
      // These two come from a send() during an outage, which is no fault of the handler.
      const bool is_outage = error.code() == ErrorCode::kTimedOut || error.code() == ErrorCode::kBufferFull;
      if (!output.has_thrown_ || (!is_outage && error.code() != ErrorCode::kTransactionAbortable)) throw;
      return abort_after(error, is_outage ? Millis(0) : handling);
    }
    try {
      producer_.send_offsets_to_transaction(offsets, consumer_.group_metadata());
      persist([this] { producer_.commit_transaction(); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTransactionAbortable) throw;
      return abort_after(error, handling);
    }
    timeouts_in_a_row_ = 0;
    backoff_.reset();
    return count;
  }

  std::size_t abort_after(const Error& error, Millis handling) {
    persist([this] { producer_.abort_transaction(); });
    timeouts_in_a_row_ = handling >= timeout_ ? timeouts_in_a_row_ + 1 : 0;
    if (timeouts_in_a_row_ == kMaxTimeoutsInARow) {
      raise(ErrorCode::kInvalidTransactionTimeout,
            "the handler takes {} ms, but a transaction may last {}; raise transaction.timeout.ms",
            handling.count(), timeout_.count());
    }
    log_.warn("{}; its records will be read again", error.what());
    std::this_thread::sleep_for(backoff_.next());
    return 0;
  }

  // Repeats a call that times out, until the processor is stopped.
  void persist(const std::function<void()>& call) const {
    for (;;) {
      try {
        return call();
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kTimedOut || stopping_) throw;
      }
    }
  }

  const Logger log_;
  const Millis commit_interval_;
  const Millis timeout_;
  const ProcessorHandler handler_;
  Consumer consumer_;
  Producer producer_;
  Backoff backoff_;
  int timeouts_in_a_row_ = 0;
  std::atomic<bool> stopping_ = false;
  ThreadGroup threads_{log_, [this] { stop(); }};
};

}  // namespace client

void Output::send(const ProducerRecord& record) try { producer_.send(record); } catch (const Error&) {
  has_thrown_ = true;
  throw;
}

Processor::Processor(ProcessorOptions options, std::vector<std::string> topics, ProcessorHandler handler) {
  options = client::checked(std::move(options), topics, handler);
  core_ = std::make_unique<client::ProcessorCore>(options, std::move(topics), std::move(handler));
  core_->start();
}

Processor::~Processor() { core_->threads().end(); }

void Processor::stop() noexcept { core_->stop(); }

void Processor::wait() { core_->threads().wait(); }

void Processor::close() {
  stop();
  wait();
}

}  // namespace baton
