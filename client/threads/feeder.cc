#include "client/threads/feeder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"

namespace baton::client {
namespace {

// Records wait for their topic's id, and doing without it costs no more than some repeats.
constexpr Millis kTopicIdTimeout = std::chrono::seconds(5);

AdminOptions admin_options(const ConsumerOptions& source) {
  AdminOptions options;
  options.brokers = source.brokers;
  options.client_id = source.client_id;
  options.log = source.log;
  options.security = source.security;
  options.timeout = std::clamp(source.max_poll_interval / 2, Millis(1), kTopicIdTimeout);
  options.request_timeout = options.timeout;
  return options;
}

Offsets commits_of(const Checkpoints& checkpoints) {
  Offsets offsets;
  for (const auto& [where, checkpoint] : checkpoints) offsets.emplace(where, checkpoint.commit);
  return offsets;
}

}  // namespace

Feeder::Feeder(const ParallelConsumerOptions& options, std::vector<std::string> topics, WorkBoard& board,
               const Logger& log)
    : options_(options),
      board_(board),
      log_(log),
      admin_(admin_options(options.consumer)),
      consumer_(options.consumer) {
  consumer_.subscribe(std::move(topics),
                      {.on_partitions_revoked = [this](const Partitions& gone) { on_revoked(gone); },
                       .on_partitions_assigned = [this](const Partitions& added) { on_assigned(added); },
                       .on_partitions_lost = [this](const Partitions& gone) { on_lost(gone); }});
}

void Feeder::run() {
  while (true) {
    if (steady_now() >= next_commit_) commit_in_background();
    // The commit may have used up a wake(), so the board is read after it.
    if (board_.is_done()) return;
    update_pauses();
    poll();
  }
}

void Feeder::close() {
  is_closing_ = true;
  consumer_.close();
}

void Feeder::poll() {
  Records records;
  try {
    const Millis until_commit = std::chrono::ceil<Millis>(next_commit_ - steady_now());
    records = consumer_.poll(std::max(until_commit, Millis(0)));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kWakeup) throw;
  }
  TopicIds ids;
  for (const TopicPartition& where : records.partitions()) {
    if (committed_.contains(where)) deliver(records.records(where), ids);
  }
}

// The offsets of one partition ascend, except where its log was cut or replaced during the poll.
void Feeder::deliver(std::span<const Record> records, TopicIds& ids) {
  const TopicPartition& where = records.front().topic_partition();
  while (!records.empty()) {
    const Offset first = records.front().offset();
    if (!follow(where, first)) return;
    if (board_.needs_topic_id(where, first)) board_.identify(where, first, topic_id(where.topic, ids));
    board_.reach(where, first);
    if (needs_start(where)) commit_starts({where});

    const auto last = std::ranges::adjacent_find(records, std::ranges::greater_equal(), &Record::offset);
    const auto end = last == records.end() ? last : std::next(last);
    board_.add({records.begin(), end});
    records = {end, records.end()};
  }
}

const std::string& Feeder::topic_id(const std::string& topic, TopicIds& ids) {
  const auto [entry, is_new] = ids.try_emplace(topic);
  try {
    if (is_new) entry->second = admin_.describe_topic(topic).id;
  } catch (const Error& error) {
    log_.warn("cannot identify topic {}, so finished records may be repeated: {}", quote(topic),
              error.what());
  }
  return entry->second;
}

bool Feeder::follow(const TopicPartition& where, Offset offset) {
  const std::optional<Offset> unfinished = board_.follow(where, offset);
  if (unfinished) consumer_.seek(where, *unfinished);
  return !unfinished;
}

void Feeder::update_pauses() {
  const Partitions wanted = board_.is_halted() ? consumer_.assignment() : board_.full();
  Partitions to_pause;
  Partitions to_resume;
  std::ranges::set_difference(wanted, paused_, std::back_inserter(to_pause));
  std::ranges::set_difference(paused_, wanted, std::back_inserter(to_resume));
  if (!to_pause.empty()) consumer_.pause(to_pause);
  if (!to_resume.empty()) consumer_.resume(to_resume);
  paused_.insert(to_pause.begin(), to_pause.end());
  for (const TopicPartition& where : to_resume) paused_.erase(where);
}

void Feeder::commit_in_background() {
  next_commit_ = steady_now() + options_.consumer.auto_commit_interval;
  if (is_committing_) return;
  const Partitions partitions = board_.partitions();
  report_positions(partitions);
  const Checkpoints due = uncommitted(board_.checkpoints(partitions));
  if (due.empty()) return;

  is_committing_ = true;
  consumer_.commit_async(commits_of(due), [this, due](const Offsets&, const Error* error) {
    is_committing_ = false;
    if (error != nullptr) return log_.warn("an automatic commit failed: {}", error->what());
    note_committed(due);
  });
}

// A position also moves without records: to where a reset leads, and over what compaction has removed.
void Feeder::report_positions(const Partitions& partitions) {
  for (const TopicPartition& where : partitions) {
    try {
      // With a known lag, position() does not wait.
      if (!committed_.contains(where) || !consumer_.current_lag(where)) continue;
      const Offset position = consumer_.position(where);
      if (follow(where, position)) board_.reach(where, position);
    } catch (const Error& error) {
      log_.info("the position of {} is not known: {}", to_string(where), error.what());
    }
  }
}

Checkpoints Feeder::uncommitted(Checkpoints checkpoints) const {
  std::erase_if(checkpoints,
                [this](const auto& entry) { return entry.second == committed_.at(entry.first); });
  return checkpoints;
}

void Feeder::note_committed(const Checkpoints& checkpoints) {
  for (const auto& [where, checkpoint] : checkpoints) {
    // The partition may have been opened again since.
    const auto known = committed_.find(where);
    if (known != committed_.end() && known->second.generation <= checkpoint.generation)
      known->second = checkpoint;
  }
}

// Without a commit in this log, the next owner would start at a later end and skip what lies between.
bool Feeder::needs_start(const TopicPartition& where) const {
  if (options_.consumer.auto_offset_reset != OffsetReset::kLatest) return false;
  const Checkpoint& known = committed_.at(where);
  return known.commit.offset == kNoOffset || known.generation != board_.generation(where);
}

void Feeder::commit_starts(const Partitions& partitions) {
  const Checkpoints starts = uncommitted(board_.checkpoints(partitions));
  if (starts.empty()) return;
  try {
    insist([&] {
      consumer_.commit_sync(commits_of(starts));
      note_committed(starts);
    });
  } catch (const Error& error) {
    log_.warn("could not commit where reading starts: {}", error.what());
  }
}

void Feeder::insist(const std::function<void()>& call) {
  while (!board_.is_halted()) {
    try {
      return call();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kWakeup) continue;
      if (error.code() != ErrorCode::kTimedOut) throw;
      log_.warn("still waiting for the group's coordinator: {}", error.what());
    }
  }
}

void Feeder::on_assigned(const Partitions& partitions) {
  if (partitions.empty()) return;
  insist([&] { open(partitions); });
  if (!board_.is_halted()) {
    find_starts(partitions);
    commit_starts(partitions);
  }
  // The waits above may have used up a wake() that was meant to end the poll around them.
  wake();
}

void Feeder::on_revoked(const Partitions& partitions) {
  report_positions(partitions);
  const Offsets offsets =
      commits_of(uncommitted(board_.close(partitions, steady_now() + *options_.revoke_timeout)));
  forget(partitions);
  try {
    if (!offsets.empty()) consumer_.commit_sync(offsets);
  } catch (const Error& error) {
    if (is_closing_) throw;
    log_.warn("the next owner will repeat some finished records: {}", error.what());
  }
}

void Feeder::on_lost(const Partitions& partitions) {
  const Checkpoints dropped = uncommitted(board_.close(partitions, steady_now()));
  forget(partitions);
  if (dropped.empty()) return;
  const std::string message = fmt::format(
      "cannot commit {}: the consumer is no longer a member of group {}, so records will be read again",
      to_string(dropped.begin()->first), quote(options_.consumer.group));
  if (is_closing_) throw Error(ErrorCode::kCommitFailed, message);
  log_.write(LogLevel::kWarning, message);
}

void Feeder::open(const Partitions& partitions) {
  Offsets commits = consumer_.committed(partitions);
  for (const TopicPartition& where : partitions) board_.open(where, commits[where]);
  committed_.merge(board_.checkpoints(partitions));
}

// A start that is not found in time is committed when its first records arrive.
void Feeder::find_starts(const Partitions& partitions) {
  for (auto next = partitions.begin(); next != partitions.end() && !board_.is_halted();) {
    try {
      if (needs_start(*next)) board_.reach(*next, consumer_.position(*next));
      ++next;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kWakeup) continue;
      return log_.warn("cannot tell yet where reading starts: {}", error.what());
    }
  }
}

void Feeder::forget(const Partitions& partitions) {
  for (const TopicPartition& where : partitions) {
    committed_.erase(where);
    paused_.erase(where);
  }
}

}  // namespace baton::client
