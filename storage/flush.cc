#include "storage/flush.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

namespace baton::storage {
namespace {

// A new file counts for itself and its folder.
std::size_t count_syncs(std::span<Backlog* const> backlogs) {
  std::size_t count = 0;
  for (const Backlog* backlog : backlogs) {
    for (const Backlog::Range& range : backlog->ranges) count += range.segment->is_name_flushed() ? 1 : 2;
  }
  return count;
}

void start_syncs(std::span<Backlog* const> backlogs) {
  for (const Backlog* backlog : backlogs) {
    for (const Backlog::Range& range : backlog->ranges) {
      if (const auto file = range.segment->file_if_open()) file->start_sync();
    }
  }
}

// `synced_folders` holds the outcomes so far, so that logs share the syncs of their common parents.
Status sync_log(StoreContext& store, const Backlog& backlog, std::map<std::string, Status>& synced_folders) {
  bool has_new_file = false;
  for (const Backlog::Range& range : backlog.ranges) {
    has_new_file |= !range.segment->is_name_flushed();
    if (!range.segment->is_flushed_to(range.to.position)) BATON_TRY(range.segment->sync());
  }
  if (!has_new_file) return {};

  const LogHome& home = backlog.log->home();
  for (const std::string& folder :
       {home.folder(), topic_folder(store.data_dir, topic_of(home.id)),
        topic_name_folder(store.data_dir, home.id.topic), logs_folder(store.data_dir)}) {
    const auto [outcome, is_new] = synced_folders.try_emplace(folder);
    if (is_new) outcome->second = store.files.sync_folder(folder);
    BATON_TRY(outcome->second);
  }
  return {};
}

}  // namespace

void flush(StoreContext& store, std::span<Backlog* const> backlogs) {
  // If syncing the volume fails, each file's own sync tells whether it was affected.
  const bool synced_volume = count_syncs(backlogs) > store.options.max_separate_syncs &&
                             store.files.sync_volume(logs_folder(store.data_dir));
  if (!synced_volume && backlogs.size() > 1) start_syncs(backlogs);

  std::map<std::string, Status> synced_folders;
  for (Backlog* backlog : backlogs) {
    const bool is_covered = synced_volume && std::ranges::none_of(backlog->ranges, [](const auto& range) {
                              return range.segment->has_failed_to_sync();
                            });
    if (!is_covered) backlog->status = sync_log(store, *backlog, synced_folders);
    if (!backlog->status) continue;
    for (const Backlog::Range& range : backlog->ranges) range.segment->mark_flushed(range.to.position);
  }
}

}  // namespace baton::storage
