#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <unordered_map>

#include "broker/metadata/store.h"

// Notices a store that has been wiped, or restored from an old snapshot. Acting on such metadata would delete
// records under old settings, reuse leader epochs, and forget topics.
namespace baton::broker {

// What a node has seen of the store.
struct SeenRevisions {
  void apply(const Entries& changes);

  Revision latest = kAbsent;
  std::unordered_map<std::string, Revision> by_key;
};

// Fails unless `stored`, which is all of the store, can have come from what was seen. The store's own
// revision proves little, since a restore can raise it and other writers soon do.
Status check_not_behind(const SeenRevisions& seen, const Entries& stored);

// The same for a data folder's copy of the metadata, which may be from before a recovery.
Status check_not_behind_copy(const Entries& copy, const Entries& stored);

// Their failure. `evidence` is a clause.
std::unexpected<Failure> metadata_is_behind(std::string_view evidence);

}  // namespace baton::broker
