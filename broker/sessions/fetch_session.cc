#include "broker/sessions/fetch_session.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "broker/metadata/catalog.h"
#include "broker/reading/source_table.h"
#include "broker/sessions/fetch_reads.h"

namespace baton::broker {
namespace {

std::size_t affordable(std::size_t max_bytes, const std::function<bool()>& memory_is_short) {
  const bool is_short = memory_is_short && memory_is_short();
  return is_short ? std::min(max_bytes, FetchSession::kLimitedReplyBytes) : max_bytes;
}

// The loop serves its other connections between two of the tasks.
void run_in_turns(const std::shared_ptr<Executor>& loop, std::vector<Task> tasks) {
  if (tasks.empty()) return;
  loop->post([loop, tasks = std::move(tasks)]() mutable {
    tasks.back()();
    tasks.pop_back();
    run_in_turns(loop, std::move(tasks));
  });
}

// Starts the tasks once the caller has dropped the result and the door has sent the reply's slices, and so
// has let go of their files. Earlier, they would hold the reply up; now they fill the time in which the
// client works through it.
std::shared_ptr<const void> run_once_sent(FetchReply& reply, std::shared_ptr<Executor> loop,
                                          std::vector<Task> tasks) {
  if (tasks.empty()) return nullptr;
  struct Sending {
    ~Sending() { run_in_turns(loop, std::move(tasks)); }

    std::shared_ptr<Executor> loop;
    std::vector<Task> tasks;
    std::vector<std::shared_ptr<storage::File>> files{};
  };
  const auto sending = std::make_shared<Sending>(std::move(loop), std::move(tasks));
  for (FetchedPartition& fetched : reply) {
    std::shared_ptr<storage::File>& file = fetched.read.slice.file;
    if (file) file = {sending, sending->files.emplace_back(file).get()};
  }
  return sending;
}

}  // namespace

// One partition of the session.
struct FetchSession::Reader final : PartitionWatcher {
  Reader(FetchSession& owner, FetchPosition start, Result<std::shared_ptr<const RecordSource>> found)
      : session(owner), position(std::move(start)), source(std::move(found)) {
    if (source) (*source)->partition().watch(*this);
  }

  void stop_watching() {
    if (source) (*source)->partition().unwatch(*this);
  }

  void on_partition_changed() override { session.note_change(*this); }

  Result<Bounds> bounds() const {
    BATON_TRY(session.rights_.on_topic(AclOperation::kRead, position.partition.where.topic));
    BATON_TRY(source);
    const LeaderEpoch epoch = position.partition.leader_epoch;
    Result<Bounds> led = (*source)->bounds(epoch);
    if (led || led.error().code != ErrorCode::kNotLeaderOrFollower || !is_in_own_zone()) return led;
    // Only the leader may say that an offset is out of range, which makes the client start elsewhere.
    Result<Bounds> copied = (*source)->follower_bounds(epoch);
    const bool has_it = copied && position.offset >= copied->start &&
                        position.offset <= (*source)->partition().log().end_offset();
    return has_it ? copied : led;
  }

  bool is_in_own_zone() const {
    return !session.client_rack_.empty() && session.client_rack_ == session.dependencies_.rack;
  }

  void redirect_if_far(FetchedPartition& fetched) const {
    if (session.client_rack_.empty() || is_in_own_zone() || !fetched.status) return;
    const Catalog& catalog = session.dependencies_.catalog;
    const Result<TopicPtr> topic = catalog.find((*source)->topic_id());
    if (!topic || !(*topic)->has_partition(fetched.where.partition)) return;
    fetched.nearer_replica =
        catalog.roster()->nearer_replica((*topic)->partition(fetched.where.partition), session.client_rack_);
    if (fetched.nearer_replica == kNoNode) return;
    fetched.status = fail(ErrorCode::kNotLeaderOrFollower,
                          "node {} serves the partition in the client's zone", fetched.nearer_replica);
  }

  FetchSession& session;
  FetchPosition position;
  const Result<std::shared_ptr<const RecordSource>> source;
  Offset skipped_to = kNoOffset;  // What the waiting call has scanned in vain.
  std::optional<Bounds> reported;
  std::optional<std::list<Reader*>::iterator> candidacy;
  bool changed = false;  // Guarded by the session's mutex.
};

// One look at the candidates. It changes nothing until it becomes the answer.
struct FetchSession::Attempt {
  void add(Reader& reader, const Result<Bounds>& bounds) {
    readers.push_back(&reader);
    reads.push_back(plan_read(reader.position, reader.source.value_or(nullptr), bounds));
    reads.back().skipped_to = reader.skipped_to;
    reader.redirect_if_far(reads.back().fetched);
  }

  bool scans() const {
    return std::ranges::any_of(reads,
                               [](const PlannedRead& read) { return read.source && read.source->scans(); });
  }

  void remember_skips() const {
    for (std::size_t i = 0; i < reads.size(); ++i) {
      if (reads[i].fetched.is_skip) readers[i]->skipped_to = reads[i].fetched.read.next_offset;
    }
  }

  std::vector<Reader*> readers;
  std::vector<PlannedRead> reads;  // One for each reader.
  bool full = false;               // Candidates may have been left for the next fetch.
};

FetchSession::FetchSession(const Dependencies& dependencies, Rights rights, std::shared_ptr<Executor> loop)
    : dependencies_(dependencies), rights_(std::move(rights)), loop_(std::move(loop)) {}

FetchSession::~FetchSession() {
  for (const auto& [where, reader] : readers_) reader->stop_watching();
  dependencies_.timers.cancel(timer_);
}

void FetchSession::fetch(FetchRequest request, Callback<FetchReply> done) {
  request.max_bytes = std::min(request.max_bytes, FetchRequest::kMaxBytes);
  request.min_bytes = std::min(request.min_bytes, request.max_bytes);
  request.max_wait = std::min(request.max_wait, FetchRequest::kMaxWait);
  calls_.push_back({std::move(request), std::move(done)});
  serve();
}

void FetchSession::end_wait() {
  if (calls_.empty()) return;
  calls_.front().request.max_wait = Millis::zero();
  calls_.front().out_of_time = true;
  serve();
}

void FetchSession::move_to(const TopicPartition& where, Offset offset) {
  if (const auto found = readers_.find(where); found != readers_.end())
    found->second->position.offset = offset;
}

void FetchSession::serve() {
  if (busy_) return;
  const auto alive = shared_from_this();  // A callback may drop the door's reference.
  busy_ = true;
  while (!calls_.empty()) {
    Call& call = calls_.front();
    if (!call.started) start(call);
    std::unique_ptr<Attempt> attempt = plan(call.request);
    const std::size_t max_bytes = affordable(call.request.max_bytes, memory_is_short_);
    if (!read_all(attempt->reads, max_bytes, aborted_batches_for(call.request), Blocking::kNever,
                  dependencies_.sources)) {
      read_off_the_loop(std::move(attempt));
      return;
    }
    if (!conclude(*attempt)) break;
  }
  busy_ = false;
}

void FetchSession::start(Call& call) {
  call.started = true;
  client_rack_ = std::move(call.request.rack);
  call.out_of_time = call.request.max_wait <= Millis::zero();
  for (const TopicPartition& where : std::exchange(call.request.forget, {})) forget(where);
  for (const FetchPosition& position : call.request.seek) seek(position);
}

void FetchSession::seek(const FetchPosition& position) {
  const TopicPartition& where = position.partition.where;
  Result<std::shared_ptr<const RecordSource>> source = dependencies_.sources.find(position.partition);
  if (const auto known = readers_.find(where); known != readers_.end()) {
    const Reader& old = *known->second;
    if (!source || !old.source || (*source)->topic_id() != (*old.source)->topic_id()) forget(where);
  }

  std::unique_ptr<Reader>& reader = readers_[where];
  if (!reader) reader = std::make_unique<Reader>(*this, position, std::move(source));
  reader->position = position;
  reader->skipped_to = kNoOffset;
  reader->reported.reset();
  if (!reader->candidacy) reader->candidacy = candidates_.insert(candidates_.end(), reader.get());
}

void FetchSession::forget(const TopicPartition& where) {
  const auto found = readers_.find(where);
  if (found == readers_.end()) return;
  Reader& reader = *found->second;
  reader.stop_watching();
  take_changes();
  if (reader.candidacy) candidates_.erase(*reader.candidacy);
  readers_.erase(found);
}

std::unique_ptr<FetchSession::Attempt> FetchSession::plan(const FetchRequest& request) {
  take_changes();
  auto attempt = std::make_unique<Attempt>();
  std::size_t behind = 0;
  for (auto next = candidates_.begin(); next != candidates_.end() && !attempt->full;) {
    Reader& reader = **next;
    const Result<Bounds> bounds = reader.bounds();
    const bool caught_up = bounds && reader.position.offset >= bounds->limit(request.isolation);
    if (caught_up && *bounds == reader.reported) {
      reader.candidacy.reset();
      next = candidates_.erase(next);
      continue;
    }
    attempt->add(reader, bounds);
    if (!caught_up) attempt->full = ++behind == kMaxPartitionsRead;
    ++next;
  }
  if (attempt->full) plan_sought(request, *attempt);
  return attempt;
}

void FetchSession::plan_sought(const FetchRequest& request, Attempt& attempt) const {
  std::unordered_set<const Reader*> planned(attempt.readers.begin(), attempt.readers.end());
  for (const FetchPosition& position : request.seek) {
    Reader& reader = *readers_.at(position.partition.where);
    if (planned.insert(&reader).second) attempt.add(reader, reader.bounds());
  }
}

// The session stays busy meanwhile, so the attempt's readers stay as they are.
void FetchSession::read_off_the_loop(std::unique_ptr<Attempt> attempt) {
  const SourceTable& sources = dependencies_.sources;
  Executor& threads = sources.threads(attempt->scans()).unbounded();
  threads.post([&sources, weak = weak_from_this(), loop = loop_, attempt = std::move(attempt),
                max_bytes = calls_.front().request.max_bytes,
                aborted = aborted_batches_for(calls_.front().request),
                memory_is_short = memory_is_short_]() mutable {
    read_all(attempt->reads, affordable(max_bytes, memory_is_short), aborted, Blocking::kAllowed, sources);
    loop->post([weak, attempt = std::move(attempt)] {
      const auto session = weak.lock();
      if (!session) return;
      const bool answered = session->conclude(*attempt);
      session->busy_ = false;
      if (answered) session->serve();
    });
  });
}

// Answers the first call, or arranges to try again. Returns whether it answered.
bool FetchSession::conclude(Attempt& attempt) {
  Call& call = calls_.front();
  if (call.out_of_time || calls_.size() > 1 || attempt.full ||
      ends_wait(attempt.reads, call.request, call.has_waited)) {
    answer(attempt);
    return true;
  }
  call.has_waited = true;
  attempt.remember_skips();
  await_news(call);
  return false;
}

void FetchSession::answer(Attempt& attempt) {
  FetchReply reply;
  std::vector<Task> reads_ahead;
  for (std::size_t i = 0; i < attempt.readers.size(); ++i) {
    Reader& reader = *attempt.readers[i];
    reader.skipped_to = kNoOffset;
    FetchedPartition& fetched = attempt.reads[i].fetched;
    const bool moved = fetched.read.next_offset != fetched.fetch_offset;
    if (!fetched.status) {
      forget(fetched.where);
    } else if (moved || fetched.bounds != reader.reported) {
      reader.reported = fetched.bounds;
      (*reader.source)->partition().traffic().bytes_out += fetched.read.size();
      if (moved) candidates_.splice(candidates_.end(), candidates_, *reader.candidacy);
    } else {
      continue;
    }
    if (Task ahead = plan_read_ahead(attempt.reads[i])) reads_ahead.push_back(std::move(ahead));
    reply.push_back(std::move(fetched));
  }

  dependencies_.timers.cancel(std::exchange(timer_, Scheduler::TimerId::kNone));
  ++calls_answered_;
  Callback<FetchReply> done = std::move(calls_.front().done);
  calls_.pop_front();
  const auto sending = run_once_sent(reply, loop_, std::move(reads_ahead));
  done(std::move(reply));
}

void FetchSession::await_news(const Call& call) {
  if (timer_ == Scheduler::TimerId::kNone) {
    auto give_up = [weak = weak_from_this(), call_number = calls_answered_] {
      const auto session = weak.lock();
      if (session && session->calls_answered_ == call_number) session->end_wait();
    };
    Scheduler& timers = dependencies_.timers;
    timer_ = timers.post_at(timers.now() + call.request.max_wait,
                            [loop = loop_, give_up] { loop->post(give_up); });
  }

  const std::scoped_lock lock(mutex_);
  wake_on_change_ = true;
  wake_if_changed();
}

void FetchSession::note_change(Reader& reader) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(reader.changed, true)) changed_.push_back(&reader);
  wake_if_changed();
}

void FetchSession::wake_if_changed() {
  if (changed_.empty() || !std::exchange(wake_on_change_, false)) return;
  loop_->post([weak = weak_from_this()] {
    if (const auto session = weak.lock()) session->serve();
  });
}

void FetchSession::take_changes() {
  const std::scoped_lock lock(mutex_);
  wake_on_change_ = false;
  for (Reader* reader : changed_) {
    reader->changed = false;
    if (!reader->candidacy) reader->candidacy = candidates_.insert(candidates_.end(), reader);
  }
  changed_.clear();
}

}  // namespace baton::broker
