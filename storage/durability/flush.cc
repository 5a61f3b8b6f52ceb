#include "storage/durability/flush.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace baton::storage {
namespace {

// Either there are too many files to sync one by one, or one was closed since it was written, so that its own
// sync could miss a failure.
bool needs_volume_sync(const StoreContext& store, std::span<Backlog* const> backlogs) {
  std::size_t syncs = 0;
  for (const Backlog* backlog : backlogs) {
    for (const auto& [segment, from, to] : backlog->ranges) {
      if (!segment->is_flushed_to(to.position) && segment->error_watch().file.expired()) return true;
      // A new file counts for itself and its folder.
      syncs += segment->is_name_flushed() ? 1 : 2;
    }
  }
  return syncs > store.options.max_separate_syncs;
}

void start_syncs(std::span<Backlog* const> backlogs) {
  for (const Backlog* backlog : backlogs) {
    for (const Backlog::Range& range : backlog->ranges) {
      if (const auto file = range.segment->file_if_open()) file->start_sync();
    }
  }
}

Status sync_segments(const Backlog& backlog) {
  for (const Backlog::Range& range : backlog.ranges) {
    if (range.segment->is_flushed_to(range.to.position)) continue;
    Segment::ErrorWatch next = range.segment->next_error_watch();
    BATON_TRY(range.segment->sync());
    range.segment->set_error_watch(std::move(next));
  }
  return {};
}

// `synced_folders` holds the outcomes so far, so that logs share the syncs of their common parents.
Status sync_folders(StoreContext& store, const Backlog& backlog,
                    std::map<std::string, Status>& synced_folders) {
  const auto has_flushed_name = [](const Backlog::Range& range) { return range.segment->is_name_flushed(); };
  if (std::ranges::all_of(backlog.ranges, has_flushed_name)) return {};

  const LogHome& home = backlog.ranges.front().segment->home();
  for (const std::string& folder :
       {home.folder(), topic_folder(store.data_dir, topic_of(home.id)),
        topic_name_folder(store.data_dir, home.id.topic), logs_folder(store.data_dir)}) {
    const auto [outcome, is_new] = synced_folders.try_emplace(folder);
    if (is_new) outcome->second = store.files.sync_folder(folder);
    BATON_TRY(outcome->second);
  }
  return {};
}

// Returns the segments that the sync is known to have made durable. Each of the others needs a sync of its
// own.
std::set<const Segment*> sync_volume(StoreContext& store, std::span<Backlog* const> backlogs) {
  struct Candidate {
    Segment* segment;
    std::uint64_t failures_before;
    Segment::ErrorWatch next;
  };
  std::vector<Candidate> candidates;
  for (const Backlog* backlog : backlogs) {
    for (const auto& [segment, from, to] : backlog->ranges)
      candidates.push_back(
          {segment.get(), segment->error_watch().volume_failures, segment->next_error_watch()});
  }
  const std::optional<std::uint64_t> failures = store.volume.sync();
  std::set<const Segment*> synced;
  for (auto& [segment, failures_before, next] : candidates) {
    if (failures != failures_before || segment->has_failed_to_sync()) continue;
    segment->set_error_watch(std::move(next));
    synced.insert(segment);
  }
  return synced;
}

}  // namespace

void flush(StoreContext& store, std::span<Backlog* const> backlogs, ForkJoinPool& helpers) {
  std::set<const Segment*> synced;
  if (needs_volume_sync(store, backlogs)) synced = sync_volume(store, backlogs);
  std::vector<Backlog*> left;
  std::ranges::copy_if(backlogs, std::back_inserter(left), [&](const Backlog* backlog) {
    return !std::ranges::all_of(
        backlog->ranges, [&](const Backlog::Range& range) { return synced.contains(range.segment.get()); });
  });

  const auto parts = helpers.split(std::span<Backlog* const>(left), left.size());
  helpers.for_each(parts.size(), [&](std::size_t part) {
    if (parts[part].size() > 1) start_syncs(parts[part]);
    for (Backlog* backlog : parts[part]) backlog->status = sync_segments(*backlog);
  });
  // On one thread, since only one sync of a folder would hear of its failure.
  std::map<std::string, Status> synced_folders;
  for (Backlog* backlog : left) {
    if (backlog->status) backlog->status = sync_folders(store, *backlog, synced_folders);
  }

  for (const Backlog* backlog : backlogs) {
    if (!backlog->status) continue;
    for (const Backlog::Range& range : backlog->ranges) range.segment->mark_flushed(range.to.position);
  }
}

void flush(StoreContext& store, std::span<Backlog* const> backlogs) {
  ForkJoinPool no_helpers;
  flush(store, backlogs, no_helpers);
}

}  // namespace baton::storage
