#include <baton/parallel_consumer.h>
#include <baton/producer.h>

#include <utility>

#include "base/text.h"
#include "client/logger.h"
#include "client/threads/feeder.h"
#include "client/threads/options.h"
#include "client/threads/thread_group.h"
#include "client/threads/work_board.h"

namespace baton {
namespace client {
namespace {

// A long message must not make the record too large to store.
constexpr std::size_t kMaxErrorBytes = 1024;

std::string name_of(const Record& record) {
  return fmt::format("the record at offset {} of {} with {}", record.offset(),
                     to_string(record.topic_partition()),
                     record.has_key() ? "key " + quote(record.key()) : "no key");
}

// A worker waits for each dead letter, and a write that fails is tried again with its record.
ProducerOptions dead_letter_options(const ConsumerOptions& source) {
  return {.brokers = source.brokers,
          .client_id = source.client_id,
          .max_block = source.request_timeout,
          .delivery_timeout = source.request_timeout,
          .request_timeout = source.request_timeout,
          .log = source.log,
          .security = source.security};
}

}  // namespace

class ParallelCore {
 public:
  ParallelCore(ParallelConsumerOptions options, std::vector<std::string> topics, RecordHandler handler)
      : options_(std::move(options)),
        handler_(std::move(handler)),
        feeder_(options_, std::move(topics), board_, log_) {
    if (options_.dead_letter_topic) dead_letters_.emplace(dead_letter_options(options_.consumer));
  }

  void start() {
    // The feeder comes first: if a worker cannot be started, it dismisses the others.
    threads_.start([this] { feed(); });
    for (int worker = 0; worker < options_.workers; ++worker) threads_.start([this] { work(); });
  }

  void stop() noexcept {
    board_.halt();
    feeder_.wake();
  }

  ThreadGroup& threads() { return threads_; }
  const WorkBoard& board() const { return board_; }

 private:
  void feed() {
    try {
      feeder_.run();
    } catch (...) {
      threads_.fail(std::current_exception());
    }
    board_.dismiss_workers();
    feeder_.close();
  }

  void work() {
    while (const auto attempt = board_.take()) {
      std::optional<std::string> error = handle(attempt->record);
      if (error && attempt->number >= options_.max_attempts) error = give_up(*attempt, *error);
      if (error) {
        board_.fail(*attempt, std::move(*error));
      } else {
        board_.succeed(*attempt);
      }
    }
  }

  // Returns the error, if there is one.
  std::optional<std::string> handle(const Record& record) {
    try {
      handler_(record);
      return std::nullopt;
    } catch (...) {
      return describe(std::current_exception());
    }
  }

  // Returns why the record is blocked, unless it has been dead-lettered.
  std::optional<std::string> give_up(const WorkBoard::Attempt& attempt, std::string error) {
    try {
      if (dead_letters_) {
        store_dead_letter(attempt.record, attempt.number, error);
        log_.warn("{} went to {} after attempt {}: {}", name_of(attempt.record),
                  quote(*options_.dead_letter_topic), attempt.number, printable(error));
        return std::nullopt;
      }
    } catch (...) {
      error += "; writing it to the dead-letter topic failed: " + describe(std::current_exception());
    }
    if (attempt.number == options_.max_attempts) {
      log_.error("{} is blocked after attempt {}, and will be retried until it succeeds: {}",
                 name_of(attempt.record), attempt.number, printable(error));
    }
    return error;
  }

  // Returns once the record is stored. Throws baton::Error, at the latest after two request timeouts.
  void store_dead_letter(const Record& record, std::int64_t attempts, std::string_view error) {
    ProducerRecord letter;
    letter.topic = *options_.dead_letter_topic;
    if (record.has_key()) letter.key = record.key();
    if (record.has_value()) letter.value = record.value();
    for (const RecordHeader& header : record.headers()) letter.headers.push_back({header.name, header.value});
    letter.headers.insert(letter.headers.end(),
                          {{"baton.origin.topic", record.topic()},
                           {"baton.origin.partition", std::to_string(record.partition())},
                           {"baton.origin.offset", std::to_string(record.offset())},
                           {"baton.origin.timestamp", std::to_string(record.timestamp())},
                           {"baton.origin.group", options_.consumer.group},
                           {"baton.attempts", std::to_string(attempts)},
                           {"baton.error", error.substr(0, kMaxErrorBytes)}});
    dead_letters_->send(letter).get();
  }

  const ParallelConsumerOptions options_;
  const Logger log_{options_.consumer.client_id, options_.consumer.log};
  RecordHandler handler_;
  std::optional<Producer> dead_letters_;
  WorkBoard board_{options_, [this] { feeder_.wake(); }};
  Feeder feeder_;
  ThreadGroup threads_{log_, [this] { stop(); }};
};

}  // namespace client

ParallelConsumer::ParallelConsumer(ParallelConsumerOptions options, std::vector<std::string> topics,
                                   RecordHandler handler) {
  options = client::checked(std::move(options), topics, handler);
  core_ = std::make_unique<client::ParallelCore>(std::move(options), std::move(topics), std::move(handler));
  core_->start();
}

ParallelConsumer::~ParallelConsumer() { core_->threads().end(); }

void ParallelConsumer::stop() noexcept { core_->stop(); }

void ParallelConsumer::wait() { core_->threads().wait(); }

void ParallelConsumer::close() {
  stop();
  wait();
}

std::vector<TopicPartition> ParallelConsumer::assignment() const { return core_->board().partitions(); }

std::vector<TopicPartition> ParallelConsumer::paused() const { return core_->board().full(); }

std::vector<BlockedRecord> ParallelConsumer::blocked() const { return core_->board().blocked(); }

}  // namespace baton
