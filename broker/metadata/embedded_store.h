#pragma once

#include <filesystem>
#include <memory>

#include "broker/metadata/store.h"
#include "broker/support/disk_reserve.h"

namespace baton::broker {

// The store of a single node: a RocksDB in `folder`, with synced writes. Leases and their keys last no longer
// than the store is open, so a node that was killed never waits for its former self. When the disk is full it
// draws on `reserve`, which must outlive it, as must `threads`. If the database is behind `copy`, it is
// restored from that.
Result<std::unique_ptr<MetadataStore>> open_embedded_store(const std::filesystem::path& folder,
                                                           DiskReserve& reserve, Scheduler& threads,
                                                           const Entries& copy = {});

// The same store over any other means of keeping entries. `persist` is atomic, and durable on return.
using PersistEntries = std::move_only_function<Status(const Entries& changes)>;
std::unique_ptr<MetadataStore> make_embedded_store(Entries stored, PersistEntries persist,
                                                   Scheduler& threads);

}  // namespace baton::broker
