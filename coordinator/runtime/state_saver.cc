#include "coordinator/runtime/state_saver.h"

#include <utility>

#include "base/server/log.h"

namespace baton::coordinator {
namespace {

// How far RocksDB trails the log. Only the last commit of a partition in that time is written.
constexpr Millis kSaveDelay{1000};

}  // namespace

StateSaver::StateSaver(std::string topic, std::unique_ptr<StateStore> store, StateLog& log, Scheduler& timers,
                       Scheduler& blocking)
    : topic_(std::move(topic)),
      timers_(timers),
      materializer_(std::in_place, topic_, std::move(store), log),
      strand_(blocking) {}

void StateSaver::load(PartitionIndex partition, Callback<Result<Materializer::Records>> done) {
  strand_.post([this, partition, done = std::move(done)]() mutable { done(materializer_->load(partition)); });
}

void StateSaver::save_soon(PartitionIndex partition) {
  const std::scoped_lock lock(mutex_);
  if (unsaved_.empty()) timers_.post_at(timers_.now() + kSaveDelay, strand_.bind([this] { save(); }));
  unsaved_.insert(partition);
}

// A partition that could not be saved is tried again after its next commit. The log has everything.
void StateSaver::save() {
  std::unique_lock lock(mutex_);
  const std::set<PartitionIndex> partitions = std::exchange(unsaved_, {});
  lock.unlock();
  if (const Status saved = materializer_->save(partitions); !saved)
    log::warn("cannot update the state store of {}: {}", topic_, saved.error().message);
}

void StateSaver::stop() {
  strand_.close();
  materializer_.reset();
}

}  // namespace baton::coordinator
