#include "broker/replication/leader_link.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "base/server/failure_log.h"
#include "base/server/log.h"
#include "base/text.h"
#include "baton/peer/replication.pb.h"

namespace baton::broker {
namespace {

// A leader sends something twice a second.
constexpr Millis kLongestSilence{3000};
constexpr Millis kReconnectDelay{100};
constexpr Millis kBackPressurePause{10};

// The usual refusal is from a leader that has yet to see its own election, so the first retry is quick.
constexpr Millis kFirstRetryDelay{5};
constexpr Millis kLongestRetryDelay{1000};

// Of each kind, in one report.
constexpr std::size_t kMaxReportItems = 5000;

template <typename T>
std::vector<T> take_some(std::deque<T>& queue) {
  const auto end = queue.begin() + static_cast<std::ptrdiff_t>(std::min(queue.size(), kMaxReportItems));
  std::vector<T> taken(std::move_iterator(queue.begin()), std::move_iterator{end});
  queue.erase(queue.begin(), end);
  return taken;
}

void encode(std::uint64_t slot, const CopyProgress& progress, peer::Report::Progress& out) {
  out.set_slot(slot);
  out.set_durable_offset(progress.durable);
  out.set_start_offset(progress.start);
  out.set_compacted_offset(progress.compacted);
}

Status decode(const peer::Error& error) {
  return std::unexpected(Failure{static_cast<ErrorCode>(error.code()), error.message()});
}

CopyVerdict decode_verdict(const peer::Update::Part& part) {
  if (part.has_restart_at()) return {.restart_at = part.restart_at()};
  return {.shared_until = storage::EpochEnd{part.divergence().epoch(), part.divergence().end_offset()}};
}

}  // namespace

// One partition in one epoch.
struct LeaderLink::Copy {
  const std::shared_ptr<Partition> partition;
  const LeaderEpoch epoch;

  // Guarded by the link's mutex.
  bool is_wanted = true;
  bool is_changed = false;
  SlotId slot = 0;  // While it is open.
  Offset end = 0;   // As the leader knows it.
  CopyProgress reported{};
  Millis retry_delay{0};

  Offset trimmed_to = 0;  // Belongs to the reading thread.
};

LeaderLink::LeaderLink(Dependencies dependencies, NodeId leader)
    : dependencies_(std::move(dependencies)), leader_(leader), reader_([this] { keep_connected(); }) {}

LeaderLink::~LeaderLink() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    if (stream_) stream_->cancel();
    woken_.notify_all();
  }
  reader_.join();
  reporter_.stop();
}

void LeaderLink::follow(std::shared_ptr<Partition> partition, LeaderEpoch epoch) {
  const std::scoped_lock lock(mutex_);
  CopyPtr& copy = copies_[partition.get()];
  copy = std::make_shared<Copy>(std::move(partition), epoch);
  if (is_connected_) reopen(copy, {});
  woken_.notify_all();
}

void LeaderLink::unfollow(const Partition& partition, LeaderEpoch latest) {
  const std::scoped_lock lock(mutex_);
  const auto removed = copies_.extract(&partition);
  if (!removed) return;
  removed.mapped()->is_wanted = false;
  close_slot(*removed.mapped(), latest);
}

void LeaderLink::note_progress(const Partition& partition) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = copies_.find(&partition); found != copies_.end()) mark_changed(found->second);
}

void LeaderLink::check() {
  const std::scoped_lock lock(mutex_);
  if (awaited_since_ && steady_now() - *awaited_since_ > kLongestSilence) stream_->cancel();
}

void LeaderLink::keep_connected() {
  pthread_setname_np(pthread_self(), "follow");
  FailureLog failures(fmt::format("cannot copy from node {}", leader_));
  do {
    std::unique_lock lock(mutex_);
    woken_.wait(lock, [this] { return stopping_ || !copies_.empty(); });
    if (stopping_) return;
    lock.unlock();
    const Result<std::string> address = find_leader();
    failures.note(address ? read_from(PeerStream::to(dependencies_.peers, *address))
                          : std::unexpected(address.error()));
  } while (pause(kReconnectDelay));
}

Result<std::string> LeaderLink::find_leader() const { return dependencies_.peers.address_of(leader_); }

// Returns when the stream ends. It fails if the stream never worked.
Status LeaderLink::read_from(const std::shared_ptr<PeerStream>& stream) {
  std::unique_lock lock(mutex_);
  if (stopping_) return {};
  stream_ = stream;
  awaited_since_ = steady_now();
  lock.unlock();
  stream->connect();

  lock.lock();
  is_connected_ = true;
  for (const auto& [partition, copy] : copies_) reopen(copy, {});
  std::optional<Status> outcome;
  for (peer::Update update;; awaited_since_ = steady_now()) {
    lock.unlock();
    const bool has_update = stream->read(update);
    if (!has_update && !outcome) outcome = std::unexpected(stream->finish());
    lock.lock();
    awaited_since_.reset();
    if (!has_update) break;
    outcome = update.has_error() ? decode(update.error()) : Status();
    if (!*outcome) break;
    lock.unlock();
    for (const peer::Update::Part& part : update.parts()) apply(part);
    lock.lock();
  }

  stream->cancel();
  stream_.reset();
  is_connected_ = has_greeted_ = false;
  for (const auto& [slot, copy] : std::exchange(slots_, {})) copy->slot = 0;
  unopened_.clear();
  closed_.clear();
  return stopping_ ? Status() : *outcome;
}

void LeaderLink::apply(const peer::Update::Part& part) {
  std::unique_lock lock(mutex_);
  const auto found = slots_.find(part.slot());
  if (found == slots_.end()) return;
  const CopyPtr copy = found->second;
  const Offset end = copy->end;
  lock.unlock();

  if (part.has_records()) {
    const Result<Offset> new_end = append(*copy, end, part);
    lock.lock();
    if (copy->slot != part.slot()) return;
    if (!new_end) return reopen(copy, std::unexpected(new_end.error()));
    if (std::exchange(copy->end, *new_end) != *new_end) copy->retry_delay = Millis::zero();
    return;
  }
  const auto start_over = [this, copy, slot = part.slot()](const Status& why) {
    const std::scoped_lock relock(mutex_);
    if (copy->slot == slot) reopen(copy, why);
  };
  if (part.has_error()) {
    if (part.error().code() == std::to_underlying(ErrorCode::kFencedLeaderEpoch)) dependencies_.on_outdated();
    return start_over(decode(part.error()));
  }
  dependencies_.cuts.post([copy, end, verdict = decode_verdict(part), start_over] {
    start_over(copy->partition->cut_copy(copy->epoch, end, verdict));
  });
}

// Returns the copy's new end.
Result<Offset> LeaderLink::append(Copy& copy, Offset end, const peer::Update::Part& part) {
  const peer::Update::Records& records = part.records();
  if (!records.batches().empty()) {
    Result<Offset> extended;
    do {
      extended = copy.partition->extend_copy(copy.epoch, end, records.batches());
    } while (!extended && extended.error().code == ErrorCode::kRequestTimedOut && pause(kBackPressurePause));
    BATON_ASSIGN(end, extended);
  }
  const LeaderBounds bounds{records.start_offset(), records.high_watermark(), records.tombstone_limit()};
  if (const auto start =
          copy.partition->as_follower(copy.epoch, &FollowerRole::adopt, bounds).value_or(std::nullopt);
      start > copy.trimmed_to) {
    copy.trimmed_to = *start;
    dependencies_.trim(copy.partition, *start);
  }
  return end;
}

// Returns false if the link is stopping.
bool LeaderLink::pause(Millis delay) {
  std::unique_lock lock(mutex_);
  return !woken_.wait_for(lock, delay, [this] { return stopping_; });
}

void LeaderLink::report() {
  std::unique_lock lock(mutex_);
  is_report_due_ = false;
  if (!is_connected_) return;
  const std::shared_ptr<PeerStream> stream = stream_;
  peer::Report report;
  if (!std::exchange(has_greeted_, true)) {
    peer::Report::Hello& hello = *report.mutable_hello();
    hello.set_cluster(std::string(dependencies_.catalog.cluster_id().raw()));
    hello.set_leader(leader_);
    hello.set_node(dependencies_.self.replica.node);
    hello.set_incarnation(dependencies_.self.replica.incarnation);
    hello.set_run(dependencies_.self.run);
  }
  for (const auto& [slot, latest] : take_some(closed_)) {
    peer::Report::Close& close = *report.add_closes();
    close.set_slot(slot);
    close.set_leader_epoch(latest);
  }
  const std::vector<CopyPtr> opening = take_some(unopened_);
  const std::vector<CopyPtr> changed = take_some(changed_);
  if (!closed_.empty() || !unopened_.empty() || !changed_.empty()) report_soon();
  lock.unlock();

  for (const CopyPtr& copy : opening) add_opening(copy, *stream, report);
  for (const CopyPtr& copy : changed) add_progress(copy, *stream, report);
  // If the write fails, the reading thread learns why.
  if (report.ByteSizeLong() > 0) stream->write(report);
}

void LeaderLink::add_opening(const CopyPtr& copy, const PeerStream& stream, peer::Report& report) {
  const Result<CopyEnd> end = copy->partition->as_follower(copy->epoch, &FollowerRole::copy_end);
  const std::scoped_lock lock(mutex_);
  if (stream_.get() != &stream || !copy->is_wanted || copy->slot != 0) return;
  if (!end) return reopen(copy, std::unexpected(end.error()));

  copy->slot = ++last_slot_;
  copy->end = end->offset;
  copy->reported = end->progress;
  slots_.emplace(copy->slot, copy);
  // A sync may have ended since copy_end().
  if (end->progress.durable < end->offset) mark_changed(copy);

  peer::Report::Open& open = *report.add_opens();
  encode(copy->slot, end->progress, *open.mutable_progress());
  open.set_topic(copy->partition->topic().name);
  open.set_topic_id(std::string(copy->partition->topic().id.raw()));
  open.set_partition(copy->partition->index());
  open.set_leader_epoch(copy->epoch);
  open.set_end_offset(end->offset);
  open.set_last_epoch(end->last_epoch);
}

void LeaderLink::add_progress(const CopyPtr& copy, const PeerStream& stream, peer::Report& report) {
  std::unique_lock lock(mutex_);
  copy->is_changed = false;
  const SlotId slot = copy->slot;
  lock.unlock();
  const Result<CopyProgress> progress = copy->partition->as_follower(copy->epoch, &FollowerRole::progress);
  lock.lock();
  if (stream_.get() != &stream || slot == 0 || copy->slot != slot) return;
  if (!progress) return reopen(copy, std::unexpected(progress.error()));
  if (std::exchange(copy->reported, *progress) != *progress) encode(slot, *progress, *report.add_progress());
}

void LeaderLink::mark_changed(const CopyPtr& copy) {
  if (copy->slot == 0 || std::exchange(copy->is_changed, true)) return;
  changed_.push_back(copy);
  report_soon();
}

void LeaderLink::close_slot(Copy& copy, LeaderEpoch latest) {
  if (copy.slot == 0) return;
  slots_.erase(copy.slot);
  closed_.emplace_back(std::exchange(copy.slot, 0), latest);
  report_soon();
}

// After a failure it waits, for longer each time.
void LeaderLink::reopen(const CopyPtr& copy, const Status& why) {
  close_slot(*copy, copy->epoch);
  if (why) {
    unopened_.push_back(copy);
    return report_soon();
  }
  const Millis before = std::exchange(
      copy->retry_delay, std::clamp(2 * copy->retry_delay, kFirstRetryDelay, kLongestRetryDelay));
  if (before < kLongestRetryDelay && copy->retry_delay == kLongestRetryDelay && copy->is_wanted) {
    log::warn("cannot copy {}/{} from node {} for now: {}", copy->partition->topic().name,
              copy->partition->index(), leader_, why.error().message);
  }
  reporter_.post_at(reporter_.now() + copy->retry_delay, [this, copy] {
    const std::scoped_lock lock(mutex_);
    if (is_connected_ && copy->is_wanted && copy->slot == 0) reopen(copy, {});
  });
}

void LeaderLink::report_soon() {
  if (!std::exchange(is_report_due_, true)) reporter_.post([this] { report(); });
}

}  // namespace baton::broker
