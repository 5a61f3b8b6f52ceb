#pragma once

#include <baton/consumer_options.h>
#include <baton/error.h>
#include <baton/record.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace baton {

namespace client {
class PoolCore;
}

// Processes one record, which is finished if it returns and has failed if it throws. Several threads call it
// at once.
using RecordHandler = std::function<void(const Record& record)>;

// Runs one Consumer on each of several threads, all in one group. A partition's records are handled in order.
//
//   baton::ConsumerPool pool({.group = "billing"}, {{"orders", 4}, {"refunds", 1}}, bill);
//   pool.wait();
//
// If the handler throws, the whole pool stops and wait() or close() throws that exception. The record that
// failed is not committed, nor is any after it in its partition.
class ConsumerPool {
 public:
  // Starts `threads[topic]` consumers of each topic. Each has a client.id, and a group.instance.id if there
  // is one, of its own. Throws kInvalidConfig, also without a group or for enable.auto.commit=false.
  ConsumerPool(ConsumerOptions options, const std::map<std::string, int>& threads, RecordHandler handler);
  // Calls close(), and logs what that would throw.
  ~ConsumerPool();
  ConsumerPool(const ConsumerPool&) = delete;
  ConsumerPool& operator=(const ConsumerPool&) = delete;

  // Asks each thread to finish its record, commit and leave the group. Does not wait. Safe from any thread,
  // from the handler and from a signal handler.
  void stop() noexcept;
  // Returns once every thread has ended, after stop() or a failure. Throws the first failure, once.
  // Not for the handler (kIllegalState).
  void wait();
  // stop(), then wait().
  void close();

  // The partitions that the pool's consumers own now, sorted. Safe from any thread.
  std::vector<TopicPartition> assignment() const;

 private:
  std::unique_ptr<client::PoolCore> core_;
};

}  // namespace baton
