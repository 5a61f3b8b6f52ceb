#pragma once

#include <baton/consumer_options.h>
#include <baton/error.h>
#include <baton/producer.h>
#include <baton/record.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class ProcessorCore;
}

struct ProcessorOptions {
  // It needs a group. The processor commits the offsets itself.
  ConsumerOptions consumer{};
  // It takes its brokers, security and log hook from `consumer`. Without a transactional id it gets one that
  // begins with the group's name: the same at each start of a static member, and otherwise a new one.
  ProducerOptions producer{};
  // commit.interval.ms: a transaction takes no further record once it is this old.
  std::chrono::milliseconds commit_interval{100};

  // A name that begins with "producer." is the producer's. Any other but the above is the consumer's.
  void set(std::string_view name, std::string_view value);
};

// Where a Processor's handler writes. It is valid until the handler returns.
class Output {
 public:
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // As Producer::send(). Let what it throws leave the handler.
  void send(const ProducerRecord& record);

 private:
  friend class client::ProcessorCore;
  explicit Output(Producer& producer) : producer_(producer) {}

  Producer& producer_;
  bool has_thrown_ = false;
};

// Processes one record, which has failed if it throws.
using ProcessorHandler = std::function<void(const Record& record, Output& output)>;

// Reads, processes and writes exactly once: a record's output and its offset are committed in one
// transaction. It runs on a thread of its own, as one member of a group. Start several to share the
// partitions.
//
//   baton::Processor processor({.consumer = {.group = "billing"}}, {"orders"},
//                              [](const baton::Record& order, baton::Output& out) {
//                                out.send({.topic = "invoices", .key = order.key(), .value = bill(order)});
//                              });
//   processor.wait();
//
// After a crash or an abort, the handler sees the same records again. Only what it sends takes effect once.
//
// If the handler throws, or its output cannot be stored, the processor aborts the transaction and stops.
// wait() or close() then throws that exception.
class Processor {
 public:
  // Starts the thread. Throws kInvalidConfig, also without a group or for enable.auto.commit=false.
  Processor(ProcessorOptions options, std::vector<std::string> topics, ProcessorHandler handler);
  // Calls close(), and logs what that would throw.
  ~Processor();
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;

  // Asks it to finish its record, commit and leave the group. Does not wait. Safe from any thread, from the
  // handler and from a signal handler.
  void stop() noexcept;
  // Returns once it has ended, after stop() or a failure. Throws the failure, once. Not for the handler
  // (kIllegalState).
  void wait();
  // stop(), then wait().
  void close();

 private:
  std::unique_ptr<client::ProcessorCore> core_;
};

}  // namespace baton
