#include "client/consumer/open_polls.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

namespace baton::client {
namespace {

constexpr Millis kFirstBackoff{100};
constexpr Millis kLongestBackoff{5000};

PollProgress::Reading progress_in(const Delivered& delivered, const PollProgress& progress) {
  return progress.read(delivered.first_index, delivered.first_index + delivered.before.size());
}

// Where the first record that must be returned again begins. `finished` counts from the partition's first.
std::optional<Position> first_unfinished(const Delivered& delivered, std::size_t finished) {
  const Partition& partition = *delivered.partition;
  if (!partition.assigned || partition.topic_id != delivered.topic_id) return std::nullopt;
  if (finished >= delivered.before.size() || delivered.floor >= delivered.replay.end) return std::nullopt;
  Position first = delivered.before[finished];
  if (first.offset < delivered.floor) first = {delivered.floor};
  // An earlier poll, or a new leader with a shorter log, has already moved the partition further back.
  if (partition.has_position() && partition.position.offset <= first.offset) return std::nullopt;
  return first;
}

}  // namespace

std::shared_ptr<PollProgress> OpenPolls::add(Deliveries deliveries) {
  std::size_t record_count = 0;
  for (auto& [where, delivered] : deliveries) {
    delivered.first_index = record_count;
    record_count += delivered.before.size();
  }
  const auto progress = std::make_shared<PollProgress>(record_count);
  // The same object, under a count of its own that only Records hold.
  std::shared_ptr<PollProgress> for_records(std::make_shared<decltype(progress)>(progress), progress.get());
  polls_.push_back({std::move(deliveries), progress, for_records});
  return for_records;
}

void OpenPolls::note_seek(const TopicPartition& where) {
  note_commit(where, std::numeric_limits<Offset>::max());
}

void OpenPolls::note_commit(const TopicPartition& where, Offset offset) {
  for (Poll& poll : polls_) {
    if (const auto found = poll.deliveries.find(where); found != poll.deliveries.end())
      found->second.floor = std::max(found->second.floor, offset);
  }
}

void OpenPolls::settle(const Logger& log) {
  for (const Poll& poll : polls_) {
    for (const auto& [where, delivered] : poll.deliveries)
      assignment_.limit_finished(delivered.partition, std::nullopt);
  }
  for (Poll& poll : std::exchange(polls_, {})) {
    poll.progress->note_unwinding();
    // An iterator can outlive its records, but not go on through them.
    if (!poll.records.expired() && poll.progress->has_running_loop()) {
      hold_commits(poll);
      polls_.push_back(std::move(poll));
    } else {
      return_unfinished(poll, log);
    }
  }
}

void OpenPolls::settle_if_destroyed(const Logger& log) {
  if (std::ranges::all_of(polls_, [](const Poll& poll) { return poll.records.expired(); })) settle(log);
}

void OpenPolls::hold_commits(const Poll& poll) {
  for (const auto& [where, delivered] : poll.deliveries) {
    const std::optional<Position> first =
        first_unfinished(delivered, progress_in(delivered, *poll.progress).finished);
    if (first && !delivered.partition->finished_limit) assignment_.limit_finished(delivered.partition, first);
  }
}

void OpenPolls::return_unfinished(const Poll& poll, const Logger& log) {
  for (const auto& [where, delivered] : poll.deliveries) {
    const auto [finished, has_failed] = progress_in(delivered, *poll.progress);
    if (const std::optional<Position> first = first_unfinished(delivered, finished))
      return_again(delivered, *first, has_failed, log);
  }
}

// A record that has failed once comes straight back. After that its partition waits, so that the program
// does not spin and the other partitions go on.
void OpenPolls::return_again(const Delivered& delivered, Position first, bool has_failed, const Logger& log) {
  const PartitionPtr& partition = delivered.partition;
  assignment_.rewind(partition, first, delivered.replay);
  if (!has_failed) return;
  FailingRecord& failing = partition->failing;
  if (failing.offset != first.offset) failing = {.offset = first.offset};
  if (++failing.attempts == 1) return;
  failing.backoff = std::clamp(2 * failing.backoff, kFirstBackoff, kLongestBackoff);
  assignment_.back_off(partition, steady_now() + failing.backoff);
  log.error(
      "processing {} has thrown an exception {} times at offset {}; it is tried again in {} ms. To skip a "
      "record, catch its exception inside the loop, or seek past it",
      to_string(partition->where), failing.attempts, first.offset, failing.backoff.count());
}

}  // namespace baton::client
