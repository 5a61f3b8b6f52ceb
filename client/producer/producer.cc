#include <baton/producer.h>

#include <atomic>
#include <future>
#include <thread>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/net/callback_thread.h"
#include "client/net/loop.h"
#include "client/producer/accumulator.h"
#include "client/producer/sender.h"
#include "client/producer/transaction_manager.h"
#include "client/properties.h"

namespace baton {
namespace client {

// An abort only spares readers the transaction's timeout, so it is not worth a long wait.
constexpr Millis kAbortOnCloseTimeout = std::chrono::seconds(5);

// The half of a producer that runs on the application's threads.
class ProducerCore {
 public:
  explicit ProducerCore(ProducerOptions options)
      : options_(checked(std::move(options))),
        log_(options_.client_id, options_.log),
        accumulator_(options_, [this] { loop_.post([this] { sender_->stir(); }); }),
        sender_(std::make_unique<Sender>(loop_, options_, accumulator_, totals_,
                                         [this](OutcomePtr outcome) { finish(std::move(outcome)); })) {
    if (options_.transactional_id) transactions_.emplace(options_, loop_, accumulator_, *sender_);
  }

  ~ProducerCore() {
    try {
      close(kNever);
    } catch (const Error& error) {
      log_.write(LogLevel::kError, error.what());
    }
    loop_.run([this] { sender_.reset(); });
  }

  bool is_in_callback() const { return callbacks_.is_current(); }

  // The future is empty if there is a callback.
  SendFuture send(const ProducerRecord& record, SendCallback& callback) {
    const std::uint64_t transaction = transactions_ ? transactions_->open_number() : 0;
    try {
      return enqueue(record, callback);
    } catch (const Error& error) {
      if (transactions_) transactions_->note_unsent(transaction, {error.code(), error.what()});
      throw;
    }
  }

  TopicPtr look_up(std::string_view topic) {
    value_or_raise(check_topic_name(topic));
    const Instant deadline = deadline_after(options_.max_block);
    return value_or_raise(await<TopicPtr>(loop_, [&](Callback<TopicPtr> done) {
      sender_->look_up(std::string(topic), deadline, std::move(done));
      return Pending();
    }));
  }

  void flush() {
    refuse_in_callback("flush");
    accumulator_.drain(kNever);
    value_or_raise(failures_.report());
  }

  // `call` is the name of the application's call.
  TransactionManager& transactions(std::string_view call) {
    refuse_in_callback(call);
    if (!transactions_) raise(ErrorCode::kIllegalState, "{}() needs a transactional.id", call);
    if (is_closed_) raise(ErrorCode::kClosed, "the producer is closed");
    return *transactions_;
  }

  void close(Instant deadline) {
    refuse_in_callback("close");
    accumulator_.close();
    if (!is_closed_.exchange(true) && transactions_) abort_open_transaction(deadline);
    if (accumulator_.drain(deadline) && options_.acks == Acks::kNone) await_receipt(deadline);
    loop_.run([this] { sender_->stop(); });
    accumulator_.drain(kNever);
    value_or_raise(failures_.report());
  }

  ProducerMetrics metrics() const {
    return {.records_delivered_total = totals_.records_delivered,
            .records_failed_total = totals_.records_failed,
            .batches_sent_total = totals_.batches_sent,
            .bytes_sent_total = totals_.bytes_sent,
            .batch_retries_total = totals_.batch_retries,
            .buffered_bytes = static_cast<std::int64_t>(accumulator_.used_bytes())};
  }

 private:
  SendFuture enqueue(const ProducerRecord& record, SendCallback& callback) {
    const Accumulator::Destination destination{record.topic.bytes().value_or(""), record.partition};
    std::vector<HeaderView> headers;
    const NewRecord content = checked_content(record, headers);
    Accumulator::Waiting waiting{.at_most = options_.max_block, .overdraw_instead = is_in_callback()};
    for (;;) {
      if (auto appended = accumulator_.append(destination, content, callback, waiting)) {
        return {std::move(appended->outcome), appended->index, content.timestamp};
      }
      const Instant began = steady_now();
      const TopicPtr topic = look_up(destination.topic);
      if (record.partition.value_or(0) >= std::ssize(topic->partitions)) {
        raise(ErrorCode::kUnknownTopicOrPartition, "topic {} has {} partitions, so none is numbered {}",
              quote(topic->name), topic->partitions.size(), *record.partition);
      }
      waiting.at_most -= std::chrono::duration_cast<Millis>(steady_now() - began);
    }
  }

  // The result refers to `record` and to `headers`, which it fills.
  NewRecord checked_content(const ProducerRecord& record, std::vector<HeaderView>& headers) const {
    if (record.partition.value_or(0) < 0) {
      raise(ErrorCode::kInvalidArgument, "partition {} is negative", *record.partition);
    }
    if (record.timestamp.value_or(0) < kNoTimestamp) {
      raise(ErrorCode::kInvalidArgument, "timestamp {} is below -1, which stands for none",
            *record.timestamp);
    }
    headers.reserve(record.headers.size());
    for (const ProducerHeader& header : record.headers) {
      if (!header.name.bytes()) raise(ErrorCode::kInvalidArgument, "a header's name is null");
      headers.push_back({*header.name.bytes(), header.value.bytes()});
    }
    const NewRecord content{.timestamp = record.timestamp ? *record.timestamp : wall_now(),
                            .key = record.key.bytes(),
                            .value = record.value.bytes(),
                            .headers = headers};
    check_size(BatchBuilder::size_alone(content));
    return content;
  }

  void check_size(std::size_t bytes) const {
    const auto check = [bytes](std::string_view name, std::size_t limit) {
      if (bytes <= limit) return;
      raise(ErrorCode::kMessageTooLarge, "the record takes {} bytes, but {} is {}", bytes, name, limit);
    };
    check("max.request.size", options_.max_request_bytes);
    check("buffer.memory", options_.buffer_bytes);
  }

  void refuse_in_callback(std::string_view call) const {
    if (is_in_callback() || Loop::is_io_thread()) {
      raise(ErrorCode::kIllegalState, "{}() would wait for the callback that called it", call);
    }
  }

  void abort_open_transaction(Instant deadline) {
    const Status aborted = transactions_->close(std::min(deadline, deadline_after(kAbortOnCloseTimeout)));
    if (!aborted && aborted.error().code != ErrorCode::kProducerFenced)
      log_.warn("the open transaction is left to its timeout: {}", aborted.error().describe());
  }

  // Ending a stream discards what the node has not read yet.
  void await_receipt(Instant deadline) {
    const auto received = std::make_shared<std::promise<void>>();
    const std::future<void> receipt = received->get_future();
    loop_.post([this, received] { sender_->confirm_receipt([received] { received->set_value(); }); });
    receipt.wait_until(std::min(deadline, deadline_after(options_.request_timeout)));
  }

  // On the loop. Outcomes without callbacks may overtake those with them.
  void finish(OutcomePtr outcome) {
    const std::int32_t failed = outcome->failure_count();
    totals_.records_failed += failed;
    totals_.records_delivered += outcome->record_count() - failed;
    // The commit reports a transaction's failures.
    if (transactions_) transactions_->note(*outcome);
    outcome->publish();
    if (outcome->has_failures() && !transactions_) failures_.add(outcome);
    if (!outcome->has_callbacks()) return accumulator_.release(*outcome);
    callbacks_.post([this, outcome = std::move(outcome)] {
      outcome->run_callbacks(log_);
      accumulator_.release(*outcome);
    });
  }

  const ProducerOptions options_;
  const Logger log_;
  Loop& loop_ = Loop::pick();
  Accumulator accumulator_;
  ProducerTotals totals_;
  FailureLedger failures_;
  CallbackThread callbacks_;
  std::unique_ptr<Sender> sender_;
  std::optional<TransactionManager> transactions_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace client

Producer::Producer(ProducerOptions options)
    : core_(std::make_unique<client::ProducerCore>(std::move(options))) {}

Producer::~Producer() {
  // A callback may hold the last reference to its producer, and cannot wait for itself to return.
  if (core_ && core_->is_in_callback()) std::thread([core = std::move(core_)] {}).detach();
}

Producer::Producer(Producer&&) noexcept = default;

Producer& Producer::operator=(Producer&& other) noexcept {
  if (this == &other) return *this;
  // The destructor knows how to end a producer from inside its own callback.
  const Producer replaced(std::move(*this));
  core_ = std::move(other.core_);
  return *this;
}

SendFuture Producer::send(const ProducerRecord& record) {
  SendCallback none;
  return core().send(record, none);
}

void Producer::send(const ProducerRecord& record, SendCallback callback) { core().send(record, callback); }

void Producer::flush() { core().flush(); }

void Producer::init_transactions() { core().transactions("init_transactions").init(); }

void Producer::begin_transaction() { core().transactions("begin_transaction").begin(); }

void Producer::send_offsets_to_transaction(const Offsets& offsets, const ConsumerGroupMetadata& group) {
  core().transactions("send_offsets_to_transaction").add_offsets(offsets, group);
}

void Producer::commit_transaction() { core().transactions("commit_transaction").commit(); }

void Producer::abort_transaction() { core().transactions("abort_transaction").abort(); }

void Producer::close() { core().close(client::kNever); }

void Producer::close(std::chrono::milliseconds timeout) { core().close(client::deadline_after(timeout)); }

std::vector<PartitionInfo> Producer::partitions_for(std::string_view topic) {
  return core().look_up(topic)->partitions;
}

ProducerMetrics Producer::metrics() const { return core().metrics(); }

client::ProducerCore& Producer::core() const {
  if (!core_) client::raise(ErrorCode::kIllegalState, "the producer was moved from");
  return *core_;
}

}  // namespace baton
