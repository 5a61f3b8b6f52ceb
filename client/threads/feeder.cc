#include "client/threads/feeder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "proto/support/text.h"

namespace baton::client {

Feeder::Feeder(const ParallelConsumerOptions& options, std::vector<std::string> topics, WorkBoard& board,
               const Logger& log)
    : options_(options), board_(board), log_(log), consumer_(options.consumer) {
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
  try {
    const Millis until_commit = std::chrono::ceil<Millis>(next_commit_ - steady_now());
    board_.add(consumer_.poll(std::max(until_commit, Millis(0))));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kWakeup) throw;
  }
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
  report_positions(board_.partitions());
  const Offsets offsets = uncommitted(board_.progress());
  if (offsets.empty()) return;

  is_committing_ = true;
  consumer_.commit_async(offsets, [this](const Offsets& sent, const Error* error) {
    is_committing_ = false;
    if (error != nullptr) return log_.warn("an automatic commit failed: {}", error->what());
    for (const auto& [where, commit] : sent) {
      if (committed_.contains(where)) committed_[where] = commit;
    }
  });
}

// A position also moves without records: to where a reset leads, and over what compaction has removed.
void Feeder::report_positions(const Partitions& partitions) {
  for (const TopicPartition& where : partitions) {
    try {
      // With a known lag, position() does not wait.
      if (consumer_.current_lag(where)) board_.reach(where, consumer_.position(where));
    } catch (const Error& error) {
      log_.info("the position of {} is not known: {}", to_string(where), error.what());
    }
  }
}

Offsets Feeder::uncommitted(const std::map<TopicPartition, Progress>& progress) const {
  Offsets offsets;
  for (const auto& [where, made] : progress) {
    OffsetAndMetadata commit = to_commit(made);
    if (commit != committed_.at(where)) offsets.emplace(where, std::move(commit));
  }
  return offsets;
}

void Feeder::on_assigned(const Partitions& partitions) {
  while (!partitions.empty() && !board_.is_halted()) {
    try {
      return open(partitions);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kWakeup) continue;
      if (error.code() != ErrorCode::kTimedOut) throw;
      log_.warn("still waiting for the group's commits: {}", error.what());
    }
  }
}

void Feeder::on_revoked(const Partitions& partitions) {
  report_positions(partitions);
  const Offsets offsets = uncommitted(board_.close(partitions, steady_now() + *options_.revoke_timeout));
  forget(partitions);
  try {
    if (!offsets.empty()) consumer_.commit_sync(offsets);
  } catch (const Error& error) {
    if (is_closing_) throw;
    log_.warn("the next owner will repeat some finished records: {}", error.what());
  }
}

void Feeder::on_lost(const Partitions& partitions) {
  const Offsets dropped = uncommitted(board_.close(partitions, steady_now()));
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
  for (const TopicPartition& where : partitions) {
    const Progress earlier = from_commit(commits[where]);
    board_.open(where, earlier);
    committed_[where] = to_commit(earlier);
  }
}

void Feeder::forget(const Partitions& partitions) {
  for (const TopicPartition& where : partitions) {
    committed_.erase(where);
    paused_.erase(where);
  }
}

}  // namespace baton::client
