#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/ids.h"
#include "base/result.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

namespace baton {

// Called once for each record, in order.
using RecordPredicate = std::function<bool(const RecordView&)>;

// A copy of `batch` with only the records that `keep` accepts, at their own offsets and timestamps.
// BatchView::trusted() reads it. If nothing has to change, the copy is byte for byte.
//
// The range of offsets, producer fields, leader epoch, attributes and codec stay; the largest timestamp
// becomes that of the survivors. With no survivor the result is a bare header, which as in Kafka keeps its
// largest timestamp and has no codec or delete horizon. Records that outgrow kMaxInflatedBytes lose the
// codec.
//
// `delete_horizon` is recorded if a tombstone (a null value) or a marker survives and the batch has no
// horizon yet. So a compactor always passes now plus delete.retention.ms, and drops the tombstones of a batch
// whose delete_horizon() has come.
//
// Fails if the batch is damaged, so that a new checksum never vouches for bad bytes.
Result<std::string> filter_batch(BatchView batch, const RecordPredicate& keep,
                                 std::optional<TimestampMs> delete_horizon = std::nullopt);

// The same for some of the batch's records, which the caller has read already. A part of a batch is not
// compressed again, and ends at its last record, so that clients also read a further part that follows it.
// The caller has verified the checksum.
std::string pick_records(BatchView batch, std::span<const RecordView* const> records);

// Gives the part that a record belongs to, or kNoPart. Called once for each record, in order.
using RecordSorter = std::function<std::int32_t(const RecordView&)>;
inline constexpr std::int32_t kNoPart = -1;

// What filter_batch() would give for each part that has a record, from one pass over `records`, which are
// the batch's. The caller has verified its checksum.
Result<std::map<std::int32_t, std::string>> split_batch(BatchView batch, RecordReader& records,
                                                        const RecordSorter& part_of);

}  // namespace baton
