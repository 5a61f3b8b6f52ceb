#include "coordinator/runtime/runtime.h"

#include <algorithm>

#include "base/server/log.h"
#include "base/text.h"
#include "coordinator/groups/request_checks.h"
#include "proto/partitioner.h"

namespace baton::coordinator {
namespace {

// How far RocksDB trails the log. Only the last commit of a partition in that time is written.
constexpr Millis kSaveDelay{1000};
constexpr Millis kFailedLoadDelay{1000};

// The end of the log is usually committed at once, but can take minutes while replicas are missing.
Millis await_commit_delay(Millis waited) {
  constexpr Millis kShortest{10};
  constexpr Millis kLongest{500};
  constexpr int kShareOfWait = 10;
  return std::clamp(waited / kShareOfWait, kShortest, kLongest);
}

void sweep(LedPartition& partition, TimestampMs expiry_time) {
  partition.run([expiry_time](Shard& shard, Step& step) { shard.sweep(expiry_time, step); });
}

}  // namespace

Coordinator::Runtime::Runtime(std::unique_ptr<OffsetStore> store, const Options& options,
                              const Dependencies& dependencies)
    : options_(options),
      dependencies_(dependencies),
      host_{.options = options_,
            .dependencies = dependencies_,
            .strand = std::make_shared<Strand>(dependencies.scheduler),
            .on_commit = [this](PartitionIndex partition) { save_soon(partition); },
            .on_append_failure = [this](PartitionIndex partition,
                                        const Failure& why) { reload(partition, why); }},
      storage_(std::make_shared<Strand>(dependencies.blocking)),
      materializer_(std::in_place, std::move(store), dependencies.log) {
  groups().post([this] { sweep_later(); });
}

void Coordinator::Runtime::follow(PartitionIndex partition) {
  std::unique_lock lock(followed_mutex_);
  const bool is_news = followed_.insert(partition).second;
  lock.unlock();
  if (is_news) groups().post([this, partition] { save_soon(partition); });
}

void Coordinator::Runtime::stop() {
  std::call_once(stopped_, [this] {
    groups().close();
    dependencies_.scheduler.cancel(sweep_timer_);
    for (auto& [partition, leadership] : std::exchange(led_, {})) {
      if (leadership.loaded) leadership.loaded->close(Strand::closed_failure());
    }
    for (Callback<Status>& done : std::exchange(load_waiters_, {}))
      done(std::unexpected(Strand::closed_failure()));
    storage_->close();
    materializer_.reset();
  });
}

void Coordinator::Runtime::become_leader(PartitionIndex partition, LeaderEpoch epoch) {
  Leadership& leadership = led_[partition];
  if (leadership.load_id != 0 && leadership.epoch == epoch) return;
  if (leadership.loaded)
    leadership.loaded->close({ErrorCode::kNotCoordinator, "the coordinator was elected anew"});
  leadership = {.epoch = epoch, .load_id = ++last_load_id_, .load_began = dependencies_.scheduler.now()};
  load(partition, leadership.load_id);
}

void Coordinator::Runtime::resign(PartitionIndex partition) {
  const auto resigned = led_.extract(partition);
  if (resigned && resigned.mapped().loaded) {
    resigned.mapped().loaded->close(
        {ErrorCode::kNotCoordinator, "this node no longer coordinates the group"});
  }
  unsaved_.erase(partition);
  answer_load_waiters();
}

void Coordinator::Runtime::when_loaded(Callback<Status> done) {
  load_waiters_.push_back(std::move(done));
  answer_load_waiters();
}

Result<LedPartition*> Coordinator::Runtime::route(const std::string& group_id) {
  BATON_TRY(check_group_id(group_id));
  const auto found = led_.find(partition_for_group(group_id, options_.offsets_partitions));
  if (found == led_.end()) {
    return fail(ErrorCode::kNotCoordinator, "this node does not coordinate group {}", quote(group_id));
  }
  BATON_TRY(check_loaded(found->first, found->second));
  return found->second.loaded.get();
}

Result<GroupSummaries> Coordinator::Runtime::list_groups(const ListGroupsRequest& request) const {
  GroupSummaries summaries;
  for (const auto& [partition, leadership] : led_) {
    BATON_TRY(check_loaded(partition, leadership));
    std::ranges::move(leadership.loaded->shard().list_groups(request), std::back_inserter(summaries));
  }
  std::ranges::sort(summaries, {}, &GroupSummary::group_id);
  return summaries;
}

// A partition that is loading will look at the catalogue itself.
void Coordinator::Runtime::topic_changed(const std::string& name) {
  for (auto& [partition, leadership] : led_) {
    if (leadership.loaded)
      leadership.loaded->run([&](Shard& shard, Step& step) { shard.topic_changed(name, step); });
  }
}

void Coordinator::Runtime::topic_deleted(const std::string& name, TopicId id) {
  for (auto& [partition, leadership] : led_) {
    if (leadership.loaded) {
      leadership.loaded->run([&](Shard& shard, Step& step) { shard.topic_deleted(name, id, step); });
    } else {
      leadership.swept = false;
    }
  }
}

void Coordinator::Runtime::load(PartitionIndex partition, std::uint64_t load_id) {
  storage_->post([this, partition, load_id] {
    groups().post([this, partition, load_id, records = materializer_->load(partition)]() mutable {
      finish_load(partition, load_id, std::move(records));
    });
  });
}

void Coordinator::Runtime::finish_load(PartitionIndex partition, std::uint64_t load_id,
                                       Result<Materializer::Records> records) {
  const auto found = led_.find(partition);
  if (found == led_.end() || found->second.load_id != load_id) return;
  Leadership& leadership = found->second;
  if (!records) return retry_load(partition, leadership, records.error());

  leadership.load_failure.reset();
  leadership.loaded = std::make_shared<LedPartition>(host_, partition, leadership.epoch);
  leadership.loaded->run([&](Shard& shard, Step& step) {
    for (offsets_topic::Record& record : *records) shard.restore(std::move(record));
    shard.resume(step);
  });
  // Not again after a failed append: on a full disk, sweeping and reloading would take turns for ever.
  if (!std::exchange(leadership.swept, true)) sweep(*leadership.loaded, dependencies_.expiry_clock());
  save_soon(partition);
  answer_load_waiters();
}

void Coordinator::Runtime::retry_load(PartitionIndex partition, Leadership& leadership, const Failure& why) {
  const bool awaits_commit = why.code == ErrorCode::kCoordinatorLoadInProgress;
  const auto waited =
      std::chrono::duration_cast<Millis>(dependencies_.scheduler.now() - leadership.load_began);
  after(awaits_commit ? await_commit_delay(waited) : kFailedLoadDelay,
        [this, partition, load_id = leadership.load_id] { load(partition, load_id); });
  if (awaits_commit) return;

  const Failure failure{ErrorCode::kCoordinatorNotAvailable,
                        fmt::format("cannot load {}/{}: {}", kOffsetsTopic, partition, why.message)};
  if (!leadership.load_failure) log::error("{}", failure.message);
  leadership.load_failure = failure;
  answer_load_waiters();
}

void Coordinator::Runtime::reload(PartitionIndex partition, const Failure& why) {
  const bool deposed =
      why.code == ErrorCode::kNotLeaderOrFollower || why.code == ErrorCode::kFencedLeaderEpoch;
  const Failure failure{deposed ? ErrorCode::kNotCoordinator : ErrorCode::kCoordinatorNotAvailable,
                        fmt::format("cannot append to {}/{}: {}", kOffsetsTopic, partition, why.message)};
  log::warn("{}; reloading its groups", failure.message);
  Leadership& leadership = led_.at(partition);
  std::exchange(leadership.loaded, nullptr)->close(failure);
  leadership.load_began = dependencies_.scheduler.now();
  load(partition, leadership.load_id);
}

void Coordinator::Runtime::answer_load_waiters() {
  if (load_waiters_.empty()) return;
  Status outcome;
  bool loading = false;
  for (const auto& [partition, leadership] : led_) {
    loading = loading || !leadership.loaded;
    if (leadership.load_failure) outcome = std::unexpected(*leadership.load_failure);
  }
  if (loading && outcome) return;
  for (Callback<Status>& done : std::exchange(load_waiters_, {})) done(outcome);
}

Status Coordinator::Runtime::check_loaded(PartitionIndex partition, const Leadership& leadership) {
  if (leadership.loaded) return {};
  if (leadership.load_failure) return std::unexpected(*leadership.load_failure);
  return fail(ErrorCode::kCoordinatorLoadInProgress, "the groups of {}/{} are loading", kOffsetsTopic,
              partition);
}

void Coordinator::Runtime::save_soon(PartitionIndex partition) {
  unsaved_.insert(partition);
  if (!std::exchange(save_under_way_, true)) after(kSaveDelay, [this] { save(); });
}

// A partition that could not be saved is tried again after its next commit. The log has everything.
void Coordinator::Runtime::save() {
  {
    const std::scoped_lock lock(followed_mutex_);
    unsaved_.merge(std::exchange(followed_, {}));
  }
  storage_->post([this, partitions = std::exchange(unsaved_, {})] {
    if (const Status saved = materializer_->save(partitions); !saved) {
      log::warn("cannot update the offset store: {}", saved.error().message);
    }
    groups().post([this] {
      save_under_way_ = !unsaved_.empty();
      if (save_under_way_) after(kSaveDelay, [this] { save(); });
    });
  });
}

void Coordinator::Runtime::sweep_later() {
  sweep_timer_ = after(options_.retention_check_interval, [this] {
    for (auto& [partition, leadership] : led_) {
      if (leadership.loaded) sweep(*leadership.loaded, dependencies_.expiry_clock());
    }
    sweep_later();
  });
}

Scheduler::TimerId Coordinator::Runtime::after(Millis delay, Task task) {
  Scheduler& scheduler = dependencies_.scheduler;
  return scheduler.post_at(scheduler.now() + delay, groups().wrap(std::move(task)));
}

}  // namespace baton::coordinator
