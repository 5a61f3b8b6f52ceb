#include "broker/mirrors/source_batches.h"

#include <tuple>

namespace baton::broker {
namespace {

// Kafka counts producer ids from 0. Baton begins at the time in microseconds, and never gets as far as the
// mark.
constexpr ProducerId kLeastOwnId = ProducerId{1} << 40;
constexpr ProducerId kCopiedMark = ProducerId{1} << 62;

}  // namespace

Result<std::vector<BatchView>> adopt_batches(std::string& fetched, LeaderEpoch epoch) {
  std::vector<BatchView> batches;
  BatchSplitter splitter(fetched);
  while (const std::optional<BatchView> batch = splitter.next()) {
    BATON_TRY(batch->verify_checksum());
    const std::span bytes(&fetched[static_cast<std::size_t>(batch->bytes().data() - fetched.data())],
                          batch->size_bytes());
    stamp_position(bytes, batch->base_offset(), epoch);
    if (const ProducerId id = batch->producer_id(); id >= kLeastOwnId && id < kCopiedMark)
      stamp_producer(bytes, {id | kCopiedMark, batch->producer_epoch(), batch->base_sequence(),
                             batch->is_transactional()});
    batches.push_back(*batch);
  }
  // The batches before a bad one are copied first.
  if (!batches.empty()) return batches;
  const std::string_view rest = splitter.rest();
  if (rest.size() > batch_layout::kMagic && rest[batch_layout::kMagic] < batch_layout::kMagicValue) {
    return fail(ErrorCode::kUnsupportedVersion,
                "the record at offset {} is in a format from before Kafka 0.11; trim it at the source",
                load_big_endian<std::int64_t>(rest.data()));
  }
  if (!splitter.status()) return fail(ErrorCode::kCorruptMessage, "{}", splitter.status().error().message);
  return batches;
}

bool is_same_batch(const BatchView& copied, const BatchView& fetched, bool is_compacted) {
  const auto identity = [](const BatchView& batch) {
    return std::tuple(batch.base_offset(), batch.last_offset(), batch.producer_id(), batch.producer_epoch(),
                      batch.base_sequence());
  };
  if (identity(copied) != identity(fetched)) return false;
  if (copied.checksum() == fetched.checksum()) return true;
  const auto is_untouched = [](const BatchView& batch) {
    return batch.record_count() == batch.last_offset_delta() + 1 && !batch.delete_horizon();
  };
  return is_compacted && !(is_untouched(copied) && is_untouched(fetched));
}

bool has_holes(std::span<const BatchView> batches, Offset end) {
  for (const BatchView& batch : batches) {
    if (batch.base_offset() > end || batch.record_count() <= batch.last_offset_delta()) return true;
    end = batch.next_offset();
  }
  return false;
}

}  // namespace baton::broker
