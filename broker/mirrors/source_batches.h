#pragma once

#include <span>
#include <string>
#include <vector>

#include "proto/record_batch.h"

// What a mirror does to a source's batches before it stores them.
namespace baton::broker {

// Makes the whole batches in `fetched` fit for a log that this node leads in `epoch`, and returns them.
// Offsets, records and codecs stay as they are.
//
// Each gets that epoch, since replicas compare their logs by it. A producer id that this cluster could also
// give out becomes one that it cannot, so that no new producer is taken for a copied one.
//
// Fails with kUnsupportedVersion for a format from before Kafka 0.11, and with kCorruptMessage for damage.
Result<std::vector<BatchView>> adopt_batches(std::string& fetched, LeaderEpoch epoch);

// Whether both are one batch of the source, though compaction may have taken records from either.
bool is_same_batch(const BatchView& copied, const BatchView& fetched, bool is_compacted);

// Whether compaction has taken records from `batches`, or from between them and `end`.
bool has_holes(std::span<const BatchView> batches, Offset end);

}  // namespace baton::broker
