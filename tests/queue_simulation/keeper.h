#pragma once

#include <deque>
#include <map>
#include <optional>

#include "coordinator/queues/state_shard.h"
#include "tests/queue_simulation/world.h"

namespace baton::test::queueing {

// The node that keeps the queue's state, on a log that commits after a delay.
class Keeper {
 public:
  using Answer = std::function<void(const coordinator::StateReply&)>;

  explicit Keeper(World& world) : world_(world) {
    reload();
    world_.every(Millis(7), [this] { commit(uncommitted_.size()); });
  }

  // It answers once what it has appended is committed, unless it crashes first.
  void submit(const coordinator::StateRequest& request, const Answer& answer) {
    coordinator::Step step;
    coordinator::StateReply reply = shard_->handle(request, step);
    uncommitted_.push_back({std::move(step.records), [answer, reply = std::move(reply)] { answer(reply); }});
  }

  // Some of the uncommitted batches survive, but nobody is told.
  void crash() {
    for (Batch& batch : uncommitted_) batch.answer = [] {};
    commit(static_cast<std::size_t>(world_.between(0, static_cast<int>(uncommitted_.size()))));
    uncommitted_.clear();
    reload();
  }

 private:
  struct Batch {
    std::vector<coordinator::StateRecord> records;
    std::function<void()> answer;
  };

  void commit(std::size_t batches) {
    for (; batches > 0; --batches, uncommitted_.pop_front()) {
      for (const auto& [key, value] : uncommitted_.front().records)
        value ? void(committed_[key] = *value) : void(committed_.erase(key));
      world_.send(uncommitted_.front().answer);
    }
  }

  void reload() {
    shard_.emplace([](auto&&...) { return true; });
    for (const auto& [key, value] : committed_) shard_->restore(key, value).value();
  }

  World& world_;
  std::optional<coordinator::QueueStateShard> shard_;
  std::deque<Batch> uncommitted_;
  std::map<std::string, std::string> committed_;
};

}  // namespace baton::test::queueing
