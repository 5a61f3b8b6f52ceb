#include "storage/log_store.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/server/cgroup.h"
#include "base/server/fork_join_pool.h"
#include "base/server/log.h"
#include "base/server/thread_pool.h"
#include "storage/cleaning/cleaner.h"
#include "storage/durability/checkpointer.h"
#include "storage/durability/syncer.h"
#include "storage/log/shared_log.h"
#include "storage/recovery/log_recovery.h"
#include "storage/repair/scrubber.h"

namespace baton::storage {
namespace {

struct StoredLog {
  std::shared_ptr<SharedLog> shared;
  std::shared_ptr<PartitionLog> partition;
};

class Store final : public LogStore, private BackgroundJobs {
 public:
  Store(std::shared_ptr<StoreContext> context, std::unique_ptr<FileLock> lock, RecoveryFile recovery_file,
        std::uint64_t retired_generation)
      : context_(std::move(context)),
        folder_lock_(std::move(lock)),
        recovery_file_(std::move(recovery_file)),
        journal_(context_->files, context_->data_dir, context_->options.journal_bytes, retired_generation),
        sync_thread_(make_threads("baton-sync", 1)),
        checkpoint_thread_(make_threads("baton-checkpt", 1)),
        cleaning_threads_(make_threads("baton-clean", 3)),
        sync_helpers_(make_helpers("baton-flush")),
        checkpointer_(*context_, journal_, recovery_file_),
        syncer_(*context_, journal_, sync_thread_.get(), sync_helpers_,
                [this] { checkpointer_.schedule(Millis(0)); }),
        compactor_(context_->options),
        scrubber_(*context_, {std::bind_front(&Store::next_log, this), [this] { return stored_bytes(); }}) {
    context_->jobs = this;
  }

  ~Store() override {
    stop();
    for (const auto& [id, log] : logs_) log.partition->set_listener(nullptr);
  }

  Status start(RecoveryRecords records, bool stopped_cleanly) {
    const bool is_intact = recovery_file_.is_intact();
    BATON_ASSIGN(Journal::Entries entries,
                 stopped_cleanly && is_intact ? Journal::Entries{} : journal_.read());
    const RecoverySources sources(std::move(records), std::move(entries));
    BATON_ASSIGN(std::vector<LogId> ids, list_partition_folders(context_->files, context_->data_dir));
    const std::set<LogId> with_folders(ids.begin(), ids.end());
    std::ranges::move(sources.logs(), std::back_inserter(ids));
    for (const LogId& id : ids) find_or_add(id);
    BATON_TRY(on_all_logs([&](SharedLog& log) {
      return load(log, sources, stopped_cleanly, with_folders.contains(log.home.id));
    }));

    // What recovery found has to be durable before it is served. A log that cannot be flushed goes offline,
    // but a full disk must not keep the others from starting.
    if (Status recorded = checkpointer_.checkpoint_all(); !recorded) {
      if (!is_intact) return recorded;
      log::warn("starting without a complete checkpoint: {}", recorded.error().message);
    }
    checkpointer_.start(checkpoint_thread_.get());
    // The last run may have ended before it had erased what it deleted.
    if (!stopped_cleanly) checkpointer_.erase_journal(context_->options.checkpoint_interval);
    repeat(&Store::enforce_retention);
    repeat(&Store::compact);
    scrubber_.start(cleaning_threads_.get());
    return {};
  }

  std::shared_ptr<PartitionLog> open_log(const LogId& id, std::shared_ptr<const LogConfig> config,
                                         Offset cleaning_limit) override {
    BATON_CHECK(check_topic_name(id.topic) && id.partition >= 0);
    auto log = find_or_add(id);
    // The limit comes first, because a log is cleaned as soon as it has its settings.
    log->set_cleaning_limit(cleaning_limit);
    log->reconfigure(std::move(config));
    return log;
  }

  Status remove_topic(const std::string& name, TopicId id) override {
    BATON_TRY(check_topic_name(name));
    const StoredTopic topic{.name = name, .id = id};
    const std::scoped_lock removal(removal_mutex_);
    if (context_->closed) return fail(ErrorCode::kKafkaStorageError, "the data folder is closed");
    for (const auto& log : list_logs(topic)) log->abandon();
    // Waits for any sync round that may still be writing the topic to the journal.
    syncer_.sync();
    // The files go first: on a full disk, that makes room for recording it.
    BATON_TRY(remove_folder(topic));
    BATON_TRY(checkpointer_.forget_topic(topic));

    const std::scoped_lock lock(logs_mutex_);
    const auto [first, last] = logs_of_topic(logs_, topic);
    logs_.erase(first, last);
    return {};
  }

  Result<std::vector<StoredTopic>> stored_topics() override {
    BATON_ASSIGN(const auto with_folders, list_topic_folders(context_->files, context_->data_dir));
    std::set<StoredTopic> topics(with_folders.begin(), with_folders.end());
    for (const auto& log : list_logs()) {
      if (log->lock()->durability.end_offset() > 0) topics.insert(topic_of(log->home.id));
    }
    return std::vector(topics.begin(), topics.end());
  }

  Status raise_format() override {
    BATON_ASSIGN(const bool was_older, raise_folder_format(context_->files, context_->data_dir));
    context_->has_newest_format = true;
    // Format 1 left deleted records in the journal.
    if (was_older) checkpointer_.erase_journal(context_->options.checkpoint_interval);
    return {};
  }

  void begin_scrub() override { scrubber_.begin_pass(); }
  ScrubStatus scrub_status() const override { return scrubber_.status(); }
  void scrub_some() override { scrubber_.step(); }

  void sync() override { syncer_.sync(); }
  Status checkpoint() override { return checkpointer_.checkpoint_all(); }

  void clean() override {
    enforce_retention();
    compact();
  }

  Status close() override {
    if (!stop()) return {};
    syncer_.sync();
    BATON_TRY(checkpointer_.checkpoint_all());
    scrubber_.stop();
    for (const auto& log : list_logs()) {
      // An index that is missing is rebuilt when it is needed.
      for (const auto& segment : log->segments()) std::ignore = segment->save_index();
    }
    // The mark only saves time: without it, the next start checks every log.
    if (Status marked = mark_clean_stop(context_->files, context_->data_dir, recovery_file_.size_bytes());
        !marked) {
      log::warn("the next start will check every log: {}", marked.error().message);
    }
    return {};
  }

 private:
  std::unique_ptr<ThreadPool> make_threads(const std::string& name, int count) const {
    return context_->options.background_threads ? std::make_unique<ThreadPool>(name, count) : nullptr;
  }

  ForkJoinPool make_helpers(const std::string& name) const {
    constexpr unsigned kMostThreads = 16;
    return ForkJoinPool(name,
                        context_->options.background_threads ? std::min(usable_cores(), kMostThreads) : 1);
  }

  void request_sync(std::shared_ptr<SharedLog> log, Millis delay) override {
    syncer_.add(std::move(log), delay);
  }
  void request_checkpoint(std::shared_ptr<SharedLog> log, Millis delay) override {
    checkpointer_.add(std::move(log), delay);
  }
  Status checkpoint_now(std::shared_ptr<SharedLog> log) override {
    return checkpointer_.checkpoint_one(std::move(log));
  }

  std::shared_ptr<PartitionLog> find_or_add(const LogId& id) {
    const std::scoped_lock lock(logs_mutex_);
    auto& [shared, partition] = logs_[id];
    if (!shared) {
      shared = std::make_shared<SharedLog>(LogHome{.store = context_, .id = id});
      partition = make_partition_log(shared);
    }
    return partition;
  }

  // On several threads, which overlaps both their work and their waits for the disk. Stops at a failure.
  Status on_all_logs(const std::function<Status(SharedLog&)>& action) {
    const auto logs = list_logs();
    std::atomic<bool> has_failed = false;
    Status outcome;
    make_helpers("baton-load").for_each(logs.size(), [&](std::size_t index) {
      if (has_failed) return;
      if (Status done = action(*logs[index]); !done && !has_failed.exchange(true)) outcome = std::move(done);
    });
    return outcome;
  }

  Status load(SharedLog& log, const RecoverySources& sources, bool stopped_cleanly, bool has_folder) const {
    if (has_folder) log.lock()->segments.set_has_folder(true);
    const LogId& id = log.home.id;
    BATON_ASSIGN(RecoveryPoint point, sources.point(id));
    // After a clean stop, a folder without a point was put there by somebody else.
    if (!recovery_file_.is_intact() || (stopped_cleanly && !sources.has_point(id))) {
      BATON_ASSIGN(auto rebuilt, rebuild_log(log.home, point.state.start_offset, sources.journal(id)));
      log.lock()->restore(std::move(rebuilt));
    } else if (stopped_cleanly) {
      // If the folder cannot be listed, reads report that.
      if (!has_folder || context_->options.looks_for_missing_files)
        std::ignore = note_missing_files(log.home, point);
      log.lock()->restore({std::move(point)});
    } else if (auto recovered = recover_log(log.home, point, sources.journal(id), kNoLimit)) {
      log.lock()->restore(std::move(*recovered));
    } else {
      log.lock()->restore({std::move(point)});
      log.lock()->go_offline(recovered.error(), kNoLimit);
    }
    return {};
  }

  void enforce_retention() {
    bool dropped_any = false;
    for (const auto& log : list_logs()) dropped_any |= apply_retention(*log);
    if (!dropped_any) return;
    if (const Status recorded = checkpointer_.checkpoint_all(); !recorded) {
      log::warn("some expired segments stay on the disk for now: {}", recorded.error().message);
    }
  }

  void compact() { compactor_.compact(list_logs()); }

  void repeat(void (Store::*job)()) {
    if (!cleaning_threads_) return;
    cleaning_threads_->post_at(cleaning_threads_->now() + context_->options.cleaning_interval, [this, job] {
      (this->*job)();
      repeat(job);
    });
  }

  Status remove_folder(const StoredTopic& topic) {
    FileSystem& files = context_->files;
    const std::string parent = topic_name_folder(context_->data_dir, topic.name);
    BATON_TRY(files.remove(topic_folder(context_->data_dir, topic)));
    std::unique_lock lock(context_->folder_mutex);
    BATON_TRY(files.remove_folder_if_empty(parent));
    BATON_ASSIGN(const auto topic_ids, files.list(parent));
    lock.unlock();
    if (!topic_ids.empty()) BATON_TRY(files.sync_folder(parent));
    return files.sync_folder(logs_folder(context_->data_dir));
  }

  // Refuses further calls on the logs and stops the threads. Returns false if that was done before.
  bool stop() {
    const std::scoped_lock removal(removal_mutex_);
    if (context_->closed.exchange(true)) return false;
    for (const auto& log : list_logs()) log->quiesce();
    for (ThreadPool* threads : {cleaning_threads_.get(), checkpoint_thread_.get(), sync_thread_.get()}) {
      if (threads != nullptr) threads->stop();
    }
    return true;
  }

  // Of one topic, or else of all.
  std::vector<std::shared_ptr<SharedLog>> list_logs(const std::optional<StoredTopic>& topic = std::nullopt) {
    const std::scoped_lock lock(logs_mutex_);
    auto [next, end] = topic ? logs_of_topic(logs_, *topic) : std::pair(logs_.begin(), logs_.end());
    std::vector<std::shared_ptr<SharedLog>> logs;
    for (; next != end; ++next) logs.push_back(next->second.shared);
    return logs;
  }

  std::shared_ptr<SharedLog> next_log(const LogId& id, bool or_equal) {
    const std::scoped_lock lock(logs_mutex_);
    const auto next = or_equal ? logs_.lower_bound(id) : logs_.upper_bound(id);
    return next == logs_.end() ? nullptr : next->second.shared;
  }

  std::uint64_t stored_bytes() {
    std::uint64_t bytes = 0;
    for (const auto& log : list_logs()) bytes += total_bytes(log->segments());
    return bytes;
  }

  const std::shared_ptr<StoreContext> context_;
  const std::unique_ptr<FileLock> folder_lock_;
  RecoveryFile recovery_file_;
  Journal journal_;

  // Null without StoreOptions::background_threads.
  const std::unique_ptr<ThreadPool> sync_thread_;
  const std::unique_ptr<ThreadPool> checkpoint_thread_;
  const std::unique_ptr<ThreadPool> cleaning_threads_;
  ForkJoinPool sync_helpers_;
  Checkpointer checkpointer_;
  Syncer syncer_;
  Compactor compactor_;
  Scrubber scrubber_;

  std::mutex removal_mutex_;
  std::mutex logs_mutex_;
  std::map<LogId, StoredLog> logs_;
};

}  // namespace

Result<std::unique_ptr<LogStore>> LogStore::open(FileSystem& files, const std::string& data_dir,
                                                 StoreOptions options) {
  BATON_ASSIGN(auto lock, claim_data_folder(files, data_dir));
  BATON_ASSIGN(const auto clean_stop, take_clean_stop_mark(files, data_dir));
  RecoveryFile recovery_file(files, data_dir);
  BATON_ASSIGN(RecoveryRecords records, recovery_file.open(clean_stop));

  BATON_ASSIGN(auto volume, files.open_volume(logs_folder(data_dir)));
  auto context = std::make_shared<StoreContext>(files, data_dir, std::move(options), std::move(volume));
  auto store = std::make_unique<Store>(std::move(context), std::move(lock), std::move(recovery_file),
                                       records.retired_generation);
  BATON_TRY(store->start(std::move(records), clean_stop.has_value()));
  return store;
}

}  // namespace baton::storage
