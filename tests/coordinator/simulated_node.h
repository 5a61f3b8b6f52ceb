#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "coordinator/coordinator.h"
#include "tests/support/coordinator/fakes.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// The result of a call, once it has been answered.
template <typename T>
using Pending = std::shared_ptr<std::optional<Result<T>>>;

// A real coordinator with a real RocksDB, on the test's thread and a simulated clock. Its offsets topic has
// one partition.
class SimulatedNode {
 public:
  SimulatedNode();

  // Opens the coordinator and makes it leader, but runs nothing yet.
  void open();
  void start();
  void stop() { coordinator_.reset(); }
  void restart();
  bool running() const { return coordinator_ != nullptr; }

  // Runs until nothing is left to do at the present time.
  void settle();
  void advance(Millis time);

  // Queues a request.
  template <typename Request, typename Reply = typename Request::Reply>
  Pending<Reply> send(Request request) {
    auto pending = std::make_shared<std::optional<Result<Reply>>>();
    coordinator().submit(std::move(request), [pending](Result<Reply> result) {
      BATON_CHECK(!pending->has_value());
      *pending = std::move(result);
    });
    return pending;
  }

  // For a request that is answered without time passing.
  template <typename Request, typename Reply = typename Request::Reply>
  Result<Reply> call(Request request) {
    const Pending<Reply> pending = send(std::move(request));
    settle();
    return std::move(pending->value());
  }

  coordinator::Coordinator& coordinator() { return *coordinator_; }
  coordinator::Runtime::Dependencies dependencies() {
    const auto clock = [this] { return groups_thread.wall_time(); };
    return {log, groups_thread, blocking_thread, clock, clock};
  }
  std::filesystem::path store_folder() const { return folder_.path() / "offsets"; }

  coordinator::Options options{.offsets_partitions = 1};
  MemoryLog log;
  MemoryCatalog topics;
  ManualScheduler groups_thread;
  ManualScheduler blocking_thread;

 private:
  TempDir folder_;
  LeaderEpoch epoch_ = 0;
  std::unique_ptr<coordinator::Coordinator> coordinator_;
};

// A first join by a consumer of `topics` that offers "range" and needs no second attempt.
coordinator::JoinRequest consumer_join(std::string group_id, std::string client_id,
                                       std::vector<std::string> topics = {"orders"});

}  // namespace baton::test
