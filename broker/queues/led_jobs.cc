#include "broker/queues/led_jobs.h"

#include <algorithm>
#include <utility>

#include "base/server/gather.h"
#include "base/server/log.h"
#include "base/text.h"

namespace baton::broker {
namespace {

using coordinator::AcquiredJob;
using coordinator::QueuePartition;

constexpr Millis kLoadRetryDelay{50};
constexpr Millis kChoreRetryDelay{500};
// A redrive reads a whole batch for each letter.
constexpr std::size_t kLetterBatchBytes = std::size_t{128} << 10;

template <typename T>
Status without_value(const Result<T>& outcome) {
  return outcome ? Status() : std::unexpected(outcome.error());
}

template <typename Job>
std::vector<Offset> offsets_of(const std::vector<Job>& jobs) {
  std::vector<Offset> offsets;
  offsets.reserve(jobs.size());
  for (const Job& job : jobs) offsets.push_back(job.offset);
  return offsets;
}

}  // namespace

template <typename Action>
auto LedJobs::while_open(Action action) {
  return host_.strand.bind([weak = weak_from_this(), action = std::move(action)](auto... outcome) mutable {
    const auto self = weak.lock();
    if (!self || self->is_closed_) return;
    action(std::move(outcome)...);
    self->advance();
  });
}

LedJobs::LedJobs(Host& host, JobRecords records, const QueueTopic& subscription)
    : host_(host),
      records_(std::move(records)),
      subscription_(subscription),
      key_{subscription.id, records_.topic->id, records_.source.index},
      began_at_(records_.context->clock()),
      began_(host.strand.now()) {
  reconfigure(records_.queue);
  records_.source.records->partition().watch(*this);
}

LedJobs::~LedJobs() {
  if (!is_closed_) records_.source.records->partition().unwatch(*this);
}

void LedJobs::close() {
  if (std::exchange(is_closed_, true)) return;
  records_.source.records->partition().unwatch(*this);
  host_.strand.cancel(timer_);
  for (auto& [write, done] : std::exchange(awaiting_writes_, {})) done(unavailable());
}

void LedJobs::reconfigure(GroupPtr queue) {
  records_.queue = std::move(queue);
  const GroupConfig& config = records_.queue->config;
  records_.source.isolation =
      config.reads_uncommitted ? Isolation::kReadUncommitted : Isolation::kReadCommitted;
  if (jobs_) jobs_->set_policy(config.policy);
  advance();
}

void LedJobs::review() {
  advance();
  if (jobs_ && !is_closed_ && jobs_->has_changes()) store_soon();
}

void LedJobs::on_partition_changed() {
  if (awaits_records_.exchange(false)) while_open([] {})();
}

TimestampMs LedJobs::now() const {
  return began_at_ + std::chrono::duration_cast<Millis>(host_.strand.now() - began_).count();
}

std::string LedJobs::name() const {
  return fmt::format("{} of queue {}", to_string(records_.where()), quote(records_.queue->name));
}

std::unexpected<Failure> LedJobs::unavailable() const {
  if (is_closed_) return fail(ErrorCode::kNotLeaderOrFollower, "this node no longer leads {}", name());
  const std::string& cause = loading_.problem.empty() ? host_.writer.problem() : loading_.problem;
  return fail(ErrorCode::kNotLeaderOrFollower, "{} is loading{}{}", name(), cause.empty() ? "" : ": ", cause);
}

void LedJobs::load() {
  host_.writer.open({key_, records_.source.epoch},
                    while_open([this](const Result<coordinator::StateWrite>& stored) {
                      if (!stored) return fail_load(stored.error());
                      fence_ = stored->fence;
                      stored->jobs.progress.empty() ? begin_at_start() : restore(*stored);
                    }));
}

void LedJobs::restore(const coordinator::StateWrite& stored) {
  Result<QueuePartition> restored =
      QueuePartition::restore(records_.queue->config.policy, stored.jobs, now());
  if (!restored) return fail_load(restored.error());
  const Result<storage::EpochEnd> kept = records_.source.records->partition().as_leader(
      records_.source.epoch, &LeaderRole::end_of_epoch, LeaderEpoch{restored->progress().end_epoch});
  if (!kept) return fail_load(kept.error());
  jobs_ = std::move(*restored);
  if (kept->end_offset == kNoOffset || kept->end_offset >= jobs_->progress().end) return;
  log::warn("the log has lost the records of {} from offset {} on", name(), kept->end_offset);
  jobs_->truncate(kept->end_offset);
  store_soon();
}

// All the records of a partition that is newer than the subscription are jobs. A view that is made again has
// old records, though.
void LedJobs::begin_at_start() {
  using Target = OffsetQuery::Target;
  const bool is_newer = subscription_.topic_id == key_.topic_id
                            ? key_.partition >= subscription_.partition_count
                            : !records_.topic->view;
  const std::optional<Millis> age = is_newer ? std::nullopt : records_.queue->config.start_age;
  const PartitionRef partition{records_.where(), key_.topic_id, records_.source.epoch};
  std::vector<OffsetQuery> queries{{.partition = partition,
                                    .target = age ? Target::kLatest : Target::kEarliest,
                                    .isolation = records_.source.isolation}};
  if (age > Millis::zero())
    queries.push_back({partition, Target::kTime, std::max<TimestampMs>(now() - age->count(), 0),
                       records_.source.isolation});
  records_.context->queries.list_offsets(std::move(queries),
                                         while_open([this](const Each<FoundOffset>& found) {
                                           Offset start = kNoOffset;
                                           for (const Result<FoundOffset>& each : found) {
                                             if (!each) return fail_load(each.error());
                                             if (each->offset != kNoOffset) start = each->offset;
                                           }
                                           jobs_.emplace(records_.queue->config.policy, start);
                                           store_soon();
                                         }));
}

void LedJobs::fail_load(const Failure& why) {
  const bool is_repeated = std::exchange(loading_.problem, why.message) == why.message;
  if (!is_repeated && !is_retriable(why.code)) log::error("cannot load {}: {}", name(), why.message);
  host_.strand.post_after(is_repeated ? kChoreRetryDelay : kLoadRetryDelay, while_open([this] { load(); }));
}

void LedJobs::advance() {
  if (!jobs_ || is_closed_) return;
  follow_log();
  write_letters();
  read_letters();
  wake_by(jobs_->next_deadline());
  if (jobs_->has_ready()) host_.on_ready(*this);
}

void LedJobs::follow_log() {
  if (scanning_.is_busy) return;
  // Before the look at the bounds, so that no change falls in between.
  awaits_records_ = jobs_->wants_scan();
  const JobSource& source = records_.source;
  const Result<Bounds> bounds = source.records->bounds(source.epoch);
  if (!bounds) return;
  const std::int64_t unscanned = std::max<std::int64_t>(bounds->start - jobs_->progress().end, 0);
  note_removed(
      jobs_->drop_before(bounds->start, source.records->estimate_records(unscanned).value_or(unscanned)));
  const Offset from = jobs_->scan_position();
  if (!jobs_->wants_scan() || from >= bounds->limit(source.isolation)) return;
  awaits_records_ = false;
  scanning_.is_busy = true;
  records_.context->reader.scan(source, from, while_open([this, from](const Result<JobReader::Range>& range) {
                                  if (range && from == jobs_->scan_position()) add_range(from, **range);
                                  end_chore(scanning_, "read the records", without_value(range));
                                }));
}

void LedJobs::add_range(Offset from, const JobRange& range) {
  std::vector<coordinator::ScannedJob> found;
  for (const JobRange::Batch& batch : range.batches) {
    for (const RecordView& record : batch.records) {
      if (record.offset >= from) found.push_back({record.offset, summary_of(record)});
    }
  }
  jobs_->add_scanned(found, range.next, records_.source.records->partition().log().epoch_at(range.next - 1));
}

void LedJobs::write_letters() {
  if (dead_lettering_.is_busy) return;
  // After a failure they go singly, in case the topic takes no batch so large.
  std::vector<coordinator::FailedJob> failed =
      jobs_->failed_jobs(dead_lettering_.problem.empty() ? kLetterBatchBytes : 0);
  if (failed.empty()) return dead_lettering_.problem.clear();
  dead_lettering_.is_busy = true;
  auto finish =
      while_open([this, offsets = offsets_of(failed)](const Result<JobRecords::WrittenLetters>& written) {
        if (written) {
          forget(written->missing);
          jobs_->finish_failed(offsets, written->letters);
          store_soon();
        } else {
          jobs_->put_off_failed(offsets.front());
        }
        end_chore(dead_lettering_, "write the dead letters", without_value(written));
      });
  when_stored(store_soon(),
              [this, failed = std::move(failed), finish = std::move(finish)](const Status& stored) mutable {
                if (stored) records_.write_letters(std::move(failed), std::move(finish));
              });
}

void LedJobs::read_letters() {
  const std::optional<coordinator::DeadLetterSpan> letters = jobs_->letters_to_redrive();
  if (!letters || std::exchange(redriving_.is_busy, true)) return;
  records_.read_letters(*letters, while_open([this](const Result<JobRecords::ReadLetters>& read) {
    if (read) jobs_->add_redriven(read->jobs, read->next);
    end_chore(redriving_, "read the dead letters", without_value(read));
  }));
}

void LedJobs::end_chore(Chore& chore, std::string_view deed, const Status& outcome) {
  if (outcome) return void(chore = {});
  const std::string problem = fmt::format("cannot {}: {}", deed, outcome.error().message);
  if (std::exchange(chore.problem, problem) != problem) log::warn("{} {}", name(), problem);
  host_.strand.post_after(kChoreRetryDelay, while_open([&chore] { chore.is_busy = false; }));
}

// Each acquisition moves the first deadline later. Waking early now and then is cheaper than moving the
// timer.
void LedJobs::wake_by(TimestampMs deadline) {
  if (deadline >= timer_deadline_) return;
  host_.strand.cancel(timer_);
  timer_deadline_ = deadline;
  timer_ = host_.strand.post_at(began_ + Millis(deadline - began_at_ + 1), while_open([this] {
                                  timer_deadline_ = QueuePartition::kNoDeadline;
                                  if (jobs_->next_deadline() > now()) return;
                                  jobs_->expire(now());
                                  store_soon();
                                }));
}

std::int64_t LedJobs::store_soon() {
  if (std::exchange(is_write_due_, true)) return fence_.write + 1;
  host_.writer.write_soon([weak = weak_from_this()]() -> std::optional<StateWriter::Change> {
    const auto self = weak.lock();
    if (!self || self->is_closed_) return std::nullopt;
    self->is_write_due_ = false;
    const std::int64_t write = ++self->fence_.write;
    return StateWriter::Change{{self->key_, self->fence_, self->jobs_->take_changes()},
                               [weak, write](const Status& outcome) {
                                 if (const auto writer = weak.lock()) writer->note_stored(write, outcome);
                               }};
  });
  return fence_.write + 1;
}

void LedJobs::when_stored(std::int64_t write, Callback<Status> done) {
  if (is_closed_) return done(unavailable());
  if (write <= stored_write_) return done({});
  awaiting_writes_.emplace(write, std::move(done));
}

void LedJobs::note_stored(std::int64_t write, const Status& outcome) {
  if (is_closed_) return;
  if (!outcome) {
    close();
    return host_.on_fenced();
  }
  stored_write_ = write;
  while (!awaiting_writes_.empty() && awaiting_writes_.begin()->first <= write)
    awaiting_writes_.extract(awaiting_writes_.begin()).mapped()({});
}

std::vector<AcquiredJob> LedJobs::acquire(const coordinator::Holder& holder, coordinator::Appetite& appetite,
                                          const std::function<bool()>& takes_suspect) {
  return jobs_->acquire(holder, appetite, takes_suspect, now());
}

void LedJobs::deliver(std::string member, std::vector<AcquiredJob> jobs, Callback<Delivery> done) {
  const Instant locks_end = host_.strand.now() + records_.queue->config.policy.lock_duration;
  std::vector<Offset> offsets = offsets_of(jobs);
  const std::optional<coordinator::DeadLetterSpan> letter = jobs.front().letter;
  auto finish = [weak = weak_from_this(), write = store_soon(), locks_end, member = std::move(member),
                 jobs = std::move(jobs), done = std::move(done)](Result<PickedJobs> picked) mutable {
    const auto self = weak.lock();
    if (!self || self->is_closed_) return done({});
    self->drop_unread(member, picked, jobs);
    if (jobs.empty()) return done({});
    Delivery delivery{self->records_.where(), self->key_.topic_id, std::move(jobs),
                      std::move(picked->batches)};
    self->when_stored(write, [locks_end, delivery = std::move(delivery),
                              done = std::move(done)](const Status& stored) mutable {
      done(stored && steady_now() < locks_end ? std::move(delivery) : Delivery{});
    });
  };
  records_.read(std::move(offsets), letter, host_.strand.bind(std::move(finish)));
  advance();
}

// Jobs that cannot be read are put off, so that the others go on.
void LedJobs::drop_unread(std::string_view member, const Result<PickedJobs>& picked,
                          std::vector<AcquiredJob>& jobs) {
  delivery_problem_ = picked ? "" : "cannot read a job: " + picked.error().message;
  if (picked && picked->missing.empty()) return;
  if (picked) {
    forget(picked->missing);
    std::erase_if(jobs, [&](const AcquiredJob& job) {
      return std::ranges::binary_search(picked->missing, job.offset);
    });
  } else {
    for (const AcquiredJob& job : std::exchange(jobs, {}))
      std::ignore =
          jobs_->acknowledge(member, {job.offset, job.offset, Verdict::kUnused, kChoreRetryDelay}, now());
  }
  store_soon();
  advance();
}

void LedJobs::forget(std::span<const Offset> missing) {
  const Offset start = records_.source.records->partition().log().start_offset();
  const std::int64_t before = jobs_->progress().removed;
  for (const Offset offset : missing) jobs_->forget(offset, offset < start);
  note_removed(jobs_->progress().removed - before);
}

void LedJobs::note_removed(std::int64_t count) const {
  if (count > 0) log::warn("{} has lost {} unfinished jobs, whose records were deleted", name(), count);
}

void LedJobs::acknowledge(std::string_view member, std::span<const Acknowledgement> acknowledgements,
                          Callback<Status> done) {
  if (!jobs_ || is_closed_) return done(unavailable());
  Status outcome;
  const TimestampMs time = now();
  for (const Acknowledgement& each : acknowledgements) {
    if (Status applied = jobs_->acknowledge(member, each, time); outcome) outcome = std::move(applied);
  }
  when_stored(store_soon(), [outcome = std::move(outcome), done = std::move(done)](
                                const Status& stored) mutable { done(stored ? outcome : stored); });
  advance();
}

void LedJobs::take_back(std::string_view member, coordinator::Departure departure) {
  if (!jobs_ || is_closed_) return;
  jobs_->take_back(member, departure, now());
  review();
}

void LedJobs::answer(const QueueQuestion& question, Callback<QueuePartitionReport> done) {
  if (!jobs_ || is_closed_) return done({records_.where(), unavailable()});
  const auto target = question.seeks.find(records_.where());
  const bool seeks = target != question.seeks.end();
  if (const Status sought = seeks ? seek(target->second) : Status(); !sought)
    return done({records_.where(), sought});
  const std::int64_t redriven = question.redrives ? jobs_->begin_redrive() : 0;
  advance();
  QueuePartitionReport made = report();
  made.redriven = redriven;
  if (question.lists_blocked_keys) {
    made.blocked_keys = jobs_->blocked_keys(QueueReport::kMaxBlockedKeys, now());
    return name_blocked_keys(std::move(made), std::move(done));
  }
  if (!seeks && redriven == 0) return done(std::move(made));
  when_stored(store_soon(), [made = std::move(made), done = std::move(done)](Status stored) mutable {
    made.status = std::move(stored);
    done(std::move(made));
  });
}

Status LedJobs::seek(Offset offset) {
  BATON_ASSIGN(const Bounds bounds, records_.source.records->bounds(records_.source.epoch));
  if (offset < 0 || offset > bounds.high_watermark) {
    return fail(ErrorCode::kOffsetOutOfRange, "offset {} is outside {}, which ends at {}", offset,
                to_string(records_.where()), bounds.high_watermark);
  }
  jobs_->seek(std::max(offset, bounds.start));
  log::info("moved {} to offset {}", name(), offset);
  return {};
}

QueuePartitionReport LedJobs::report() const {
  const JobSource& source = records_.source;
  const Result<Bounds> bounds = source.records->bounds(source.epoch);
  if (!bounds) return {records_.where(), std::unexpected(bounds.error())};
  QueuePartitionReport made{.where = records_.where(),
                            .leader_epoch = source.epoch,
                            .start = jobs_->start(),
                            .end = bounds->limit(source.isolation),
                            .counts = jobs_->counts(),
                            .is_stalled = jobs_->is_stalled()};
  const std::int64_t unscanned = std::max<std::int64_t>(made.end - jobs_->progress().end, 0);
  made.counts.waiting += source.records->estimate_records(unscanned).value_or(unscanned);
  for (const std::string* problem :
       {&delivery_problem_, &redriving_.problem, &scanning_.problem, &dead_lettering_.problem}) {
    if (!problem->empty()) made.problem = *problem;
  }
  if (host_.writer.is_backed_up()) made.problem = "cannot store the queue's state: " + host_.writer.problem();
  return made;
}

void LedJobs::name_blocked_keys(QueuePartitionReport report, Callback<QueuePartitionReport> done) const {
  using Key = std::optional<std::string>;
  const auto read_key = [this](const coordinator::BlockedKey& blocked, Callback<Key> found) {
    auto take = [found = std::move(found)](const Result<PickedJobs>& picked) mutable {
      Key key;
      const auto note = [&key](const RecordView& job) {
        key = job.key.value_or("").substr(0, QueueReport::kMaxKeyBytes);
      };
      if (picked) std::ignore = for_each_record(picked->batches, note);
      found(std::move(key));
    };
    records_.read({blocked.offset}, blocked.letter, std::move(take));
  };
  const std::vector<coordinator::BlockedKey> blocked = report.blocked_keys;
  gather<Key>(blocked, read_key,
              [report = std::move(report), done = std::move(done)](std::vector<Key> keys) mutable {
                for (std::size_t i = 0; i < keys.size(); ++i) report.blocked_keys[i].key = std::move(keys[i]);
                done(std::move(report));
              });
}

}  // namespace baton::broker
