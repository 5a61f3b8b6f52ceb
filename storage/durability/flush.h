#pragma once

#include <span>

#include "base/server/fork_join_pool.h"
#include "storage/log/durability_state.h"

namespace baton::storage {

// Syncs the segment files of the backlogs, and the folders that lead to new ones. Sets the status of each
// backlog that could not be made durable.
void flush(StoreContext& store, std::span<Backlog* const> backlogs, ForkJoinPool& helpers);
// The same on this thread alone.
void flush(StoreContext& store, std::span<Backlog* const> backlogs);

}  // namespace baton::storage
