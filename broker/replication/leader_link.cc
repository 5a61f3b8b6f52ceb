#include "broker/replication/leader_link.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/server/log.h"
#include "baton/peer/replication.pb.h"

namespace baton::broker {
namespace {

// A leader sends something twice a second.
constexpr Millis kLongestSilence{3000};
constexpr Millis kSilenceCheckInterval{1000};
constexpr Millis kReconnectDelay{100};
constexpr Millis kDiskPause{10};

// The usual refusal is from a leader that has yet to see its own election, so the first retry is quick.
constexpr Millis kFirstRetryDelay{5};
constexpr Millis kLongestRetryDelay{1000};

constexpr std::size_t kMaxBytesAside = std::size_t{16} << 20;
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

  bool is_wanted = true;
  bool is_changed = false;
  bool is_set_aside = false;  // Another thread is appending to it, and opens it again afterwards.
  SlotId slot = 0;            // While it is open.
  Offset end = 0;             // As the leader knows it.
  Offset trimmed_to = 0;
  CopyProgress reported{};
  Millis retry_delay{0};
};

LeaderLink::LeaderLink(Dependencies dependencies, NodeId leader)
    : dependencies_(std::move(dependencies)),
      leader_(leader),
      failures_(fmt::format("cannot copy from node {}", leader)),
      strand_(dependencies_.threads, Strand::Tasks::kBrief),
      aside_(dependencies_.blocking) {}

template <typename Action>
auto LeaderLink::on_this_connection(Action action) {
  return strand_.bind(
      [this, ended = connections_ended_, action = std::move(action)](const auto&... arguments) mutable {
        if (ended == connections_ended_) action(arguments...);
      });
}

void LeaderLink::follow(std::shared_ptr<Partition> partition, LeaderEpoch epoch) {
  strand_.post([this, copy = std::make_shared<Copy>(std::move(partition), epoch)] {
    BATON_CHECK(copies_.emplace(copy->partition->id(), copy).second);
    connection_ ? reopen(copy, {}) : connect();
  });
}

void LeaderLink::unfollow(const Partition& partition, LeaderEpoch latest) {
  strand_.post([this, id = partition.id(), latest] {
    const CopyPtr copy = std::move(copies_.extract(id).mapped());
    copy->is_wanted = false;
    close_slot(*copy, latest);
    if (copies_.empty()) set_status({});
  });
}

void LeaderLink::note_progress(const Partition& partition) {
  const std::scoped_lock lock(mutex_);
  const bool is_first = with_progress_.empty();
  with_progress_.insert(partition.id());
  if (!is_first) return;
  strand_.post([this] {
    std::unique_lock relock(mutex_);
    const std::set<PartitionId> ids = std::exchange(with_progress_, {});
    relock.unlock();
    for (const PartitionId& id : ids) {
      if (const auto found = copies_.find(id); found != copies_.end()) mark_changed(*found->second);
    }
  });
}

Status LeaderLink::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void LeaderLink::set_status(Status status) {
  const std::scoped_lock lock(mutex_);
  status_ = copies_.empty() ? Status() : std::move(status);
}

void LeaderLink::connect() {
  if (is_pausing_ || copies_.empty()) return;
  Result<std::unique_ptr<PeerStream>> stream = dependencies_.open_stream(leader_);
  if (!stream) return disconnect(std::unexpected(stream.error()));
  connection_ = Connection{.stream = std::move(*stream), .is_reporting = true};
  for (const auto& [id, copy] : copies_) reopen(copy, {});
  report();
  read_next();
  watch_for_silence();
}

// `outcome` is a failure if the stream never worked, or the leader refused it.
void LeaderLink::disconnect(const Status& outcome) {
  failures_.note(outcome);
  set_status(outcome);
  if (connection_) {
    for (const auto& [slot, copy] : connection_->slots) copy->slot = 0;
  }
  connection_.reset();
  ++connections_ended_;
  is_pausing_ = true;
  strand_.post_after(kReconnectDelay, [this] {
    is_pausing_ = false;
    connect();
  });
}

void LeaderLink::watch_for_silence() {
  strand_.post_after(
      kSilenceCheckInterval, on_this_connection([this] {
        const std::optional<Instant> since = connection_->awaited_since;
        if (!since || strand_.now() - *since <= kLongestSilence) return watch_for_silence();
        take(PeerStream::unanswered(fmt::format("it was silent for {} ms", kLongestSilence.count())));
      }));
}

void LeaderLink::read_next() {
  connection_->awaited_since = strand_.now();
  connection_->stream->read(on_this_connection(std::bind_front(&LeaderLink::take, this)));
}

void LeaderLink::take(const Result<std::shared_ptr<peer::Update>>& update) {
  if (!update) return disconnect(connection_->has_worked ? Status() : std::unexpected(update.error()));
  if ((*update)->has_error()) return disconnect(decode((*update)->error()));
  if (!std::exchange(connection_->has_worked, true)) set_status({});
  connection_->awaited_since.reset();
  apply_from(*update, 0);
}

void LeaderLink::apply_from(const std::shared_ptr<peer::Update>& update, int first) {
  for (int next = first; next < update->parts_size(); ++next) {
    if (apply(update->parts(next))) continue;
    strand_.post_after(kDiskPause, on_this_connection([this, update, next] { apply_from(update, next); }));
    return;
  }
  read_next();
}

// Returns false if the disk is too far behind, so that the part must wait.
bool LeaderLink::apply(const peer::Update::Part& part) {
  const auto found = connection_->slots.find(part.slot());
  if (found == connection_->slots.end()) return true;
  const CopyPtr copy = found->second;
  if (part.has_records() && copy->partition->log().copy_would_block(part.records().batches())) {
    append_aside(copy, part.records().batches());
  } else if (part.has_records()) {
    const Status appended = append(*copy, part);
    if (!appended && appended.error().code == ErrorCode::kRequestTimedOut) return false;
    if (!appended) reopen(copy, appended);
  } else if (part.has_error()) {
    if (part.error().code() == std::to_underlying(ErrorCode::kFencedLeaderEpoch)) dependencies_.on_outdated();
    reopen(copy, decode(part.error()));
  } else {
    auto start_over = strand_.bind([this, copy, slot = part.slot()](const Status& cut) {
      if (copy->slot == slot) reopen(copy, cut);
    });
    dependencies_.blocking.post(
        [copy, end = copy->end, verdict = decode_verdict(part), start_over]() mutable {
          start_over(copy->partition->cut_copy(copy->epoch, end, verdict));
        });
  }
  return true;
}

Status LeaderLink::append(Copy& copy, const peer::Update::Part& part) const {
  const peer::Update::Records& records = part.records();
  if (!records.batches().empty()) {
    BATON_ASSIGN(copy.end, copy.partition->extend_copy(copy.epoch, copy.end, records.batches()));
    copy.retry_delay = Millis::zero();
  }
  const LeaderBounds bounds{records.start_offset(), records.high_watermark(), records.tombstone_limit()};
  const auto start =
      copy.partition->as_follower(copy.epoch, &FollowerRole::adopt, bounds).value_or(std::nullopt);
  if (start && *start > copy.trimmed_to) {
    copy.trimmed_to = *start;
    dependencies_.trim(copy.partition, *start);
  }
  return {};
}

// Whatever else is on its way for this copy is dropped, and sent again once the copy has been reopened.
void LeaderLink::append_aside(const CopyPtr& copy, const std::string& batches) {
  if (bytes_aside_ >= kMaxBytesAside)
    return reopen(copy, fail(ErrorCode::kRequestTimedOut, "other partitions are waiting for the disk"));
  close_slot(*copy, copy->epoch);
  copy->is_set_aside = true;
  bytes_aside_ += batches.size();
  auto resume = strand_.bind([this, copy, bytes = batches.size()](const Result<Offset>& end) {
    bytes_aside_ -= bytes;
    copy->is_set_aside = false;
    if (connection_) reopen(copy, end ? Status() : std::unexpected(end.error()));
  });
  aside_.post([copy, end = copy->end, batches, resume]() mutable {
    resume(copy->partition->extend_copy(copy->epoch, end, batches));
  });
}

void LeaderLink::report_soon() {
  if (connection_->is_reporting) return;
  connection_->is_reporting = true;
  on_this_connection([this] { report(); })();
}

// It goes on until there is nothing left to say.
void LeaderLink::report() {
  Connection& connection = *connection_;
  peer::Report report;
  if (!connection.has_greeted) {
    connection.has_greeted = true;
    peer::Report::Hello& hello = *report.mutable_hello();
    hello.set_cluster(std::string(dependencies_.cluster.raw()));
    hello.set_leader(leader_);
    hello.set_node(dependencies_.self.replica.node);
    hello.set_incarnation(dependencies_.self.replica.incarnation);
    hello.set_run(dependencies_.self.run);
  }
  for (const auto& [slot, latest] : take_some(connection.closed)) {
    peer::Report::Close& close = *report.add_closes();
    close.set_slot(slot);
    close.set_leader_epoch(latest);
  }
  for (const CopyPtr& copy : take_some(connection.unopened)) add_opening(copy, report);
  for (const SlotId slot : take_some(connection.changed)) add_progress(slot, report);
  if (report.ByteSizeLong() > 0)
    return connection.stream->write(report, on_this_connection([this] { this->report(); }));

  connection.is_reporting = false;
  if (!connection.closed.empty() || !connection.unopened.empty() || !connection.changed.empty())
    report_soon();
}

void LeaderLink::add_opening(const CopyPtr& copy, peer::Report& report) {
  if (!copy->is_wanted || copy->slot != 0 || copy->is_set_aside) return;
  const Result<CopyEnd> end = copy->partition->as_follower(copy->epoch, &FollowerRole::copy_end);
  if (!end) return reopen(copy, std::unexpected(end.error()));
  copy->slot = ++last_slot_;
  copy->end = end->offset;
  copy->reported = end->progress;
  copy->is_changed = false;
  connection_->slots.emplace(copy->slot, copy);

  peer::Report::Open& open = *report.add_opens();
  encode(copy->slot, end->progress, *open.mutable_progress());
  open.set_topic(copy->partition->topic().name);
  open.set_topic_id(std::string(copy->partition->topic().id.raw()));
  open.set_partition(copy->partition->index());
  open.set_leader_epoch(copy->epoch);
  open.set_end_offset(end->offset);
  open.set_last_epoch(end->last_epoch);
}

void LeaderLink::add_progress(SlotId slot, peer::Report& report) {
  const auto found = connection_->slots.find(slot);
  if (found == connection_->slots.end()) return;
  const CopyPtr copy = found->second;
  copy->is_changed = false;
  const Result<CopyProgress> progress = copy->partition->as_follower(copy->epoch, &FollowerRole::progress);
  if (!progress) return reopen(copy, std::unexpected(progress.error()));
  if (*progress != copy->reported) encode(slot, *progress, *report.add_progress());
  copy->reported = *progress;
}

void LeaderLink::mark_changed(Copy& copy) {
  if (copy.slot == 0 || copy.is_changed) return;
  copy.is_changed = true;
  connection_->changed.push_back(copy.slot);
  report_soon();
}

void LeaderLink::close_slot(Copy& copy, LeaderEpoch latest) {
  if (copy.slot == 0) return;
  connection_->slots.erase(copy.slot);
  connection_->closed.emplace_back(copy.slot, latest);
  copy.slot = 0;
  report_soon();
}

// After a failure it waits, for longer each time.
void LeaderLink::reopen(const CopyPtr& copy, const Status& why) {
  close_slot(*copy, copy->epoch);
  if (why) {
    connection_->unopened.push_back(copy);
    return report_soon();
  }
  const Millis before = copy->retry_delay;
  copy->retry_delay = std::clamp(2 * before, kFirstRetryDelay, kLongestRetryDelay);
  if (before < kLongestRetryDelay && copy->retry_delay == kLongestRetryDelay)
    log::warn("cannot copy {} from node {} for now: {}", copy->partition->name(), leader_,
              why.error().message);
  strand_.post_after(copy->retry_delay, on_this_connection([this, copy] {
                       if (copy->is_wanted && copy->slot == 0) reopen(copy, {});
                     }));
}

}  // namespace baton::broker
