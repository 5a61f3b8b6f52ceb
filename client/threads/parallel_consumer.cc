#include <baton/parallel_consumer.h>

#include <utility>

#include "base/text.h"
#include "client/logger.h"
#include "client/threads/dead_letters.h"
#include "client/threads/feeder.h"
#include "client/threads/options.h"
#include "client/threads/thread_group.h"
#include "client/threads/work_board.h"

namespace baton {
namespace client {
namespace {

std::string name_of(const Record& record) {
  return fmt::format("the record at offset {} of {} with {}", record.offset(),
                     to_string(record.topic_partition()),
                     record.has_key() ? "key " + quote(record.key()) : "no key");
}

}  // namespace

class ParallelCore {
 public:
  ParallelCore(ParallelConsumerOptions options, std::vector<std::string> topics, RecordHandler handler)
      : options_(std::move(options)),
        handler_(std::move(handler)),
        feeder_(options_, std::move(topics), board_, log_) {
    if (options_.dead_letter_topic) dead_letters_.emplace(*options_.dead_letter_topic, options_.consumer);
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
        dead_letters_->store(attempt.record, attempt.number, error);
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

  const ParallelConsumerOptions options_;
  const Logger log_{options_.consumer.client_id, options_.consumer.log};
  RecordHandler handler_;
  std::optional<DeadLetters> dead_letters_;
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
