#include "proto/batch_filter.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "proto/batch_encoding.h"

namespace baton {
namespace {

namespace encoding = batch_encoding;
namespace layout = batch_layout;

// Which of a batch's records stay.
struct Selection {
  std::vector<bool> kept;
  std::int32_t kept_count = 0;
  bool keeps_tombstone = false;
};

Selection select(RecordReader& records, const RecordPredicate& keep) {
  Selection selection;
  while (const RecordView* record = records.next()) {
    selection.kept.push_back(keep(*record));
    if (!selection.kept.back()) continue;
    ++selection.kept_count;
    if (!record->value) selection.keeps_tombstone = true;
  }
  return selection;
}

std::string bare_header(BatchView batch) {
  std::string header(batch.header_bytes());
  encoding::set_attributes(header, layout::kCodecBits | layout::kDeleteHorizonBit, 0);
  store_big_endian(&header[layout::kBaseTimestamp], kNoTimestamp);
  store_big_endian(&header[layout::kRecordCount], std::int32_t{0});
  seal_batch(header);
  return header;
}

// A delete horizon takes the place of the base timestamp, so every record's delta is written anew.
std::string rewrite(BatchView batch, RecordReader& records, const Selection& selection,
                    std::optional<TimestampMs> new_horizon) {
  const TimestampMs base_timestamp = new_horizon.value_or(batch.base_timestamp());
  std::string result(batch.header_bytes());
  TimestampMs max_timestamp = std::numeric_limits<TimestampMs>::min();
  for (const bool kept : selection.kept) {
    const RecordView& record = *records.next();
    if (!kept) continue;
    max_timestamp = std::max(max_timestamp, record.timestamp);
    encoding::append_record(result, record,
                            {encoding::timestamp_delta(record.timestamp, base_timestamp),
                             static_cast<std::int32_t>(record.offset - batch.base_offset())});
  }
  if (new_horizon) encoding::set_attributes(result, layout::kDeleteHorizonBit, layout::kDeleteHorizonBit);
  store_big_endian(&result[layout::kBaseTimestamp], base_timestamp);
  store_big_endian(&result[layout::kMaxTimestamp], max_timestamp);
  store_big_endian(&result[layout::kRecordCount], selection.kept_count);
  return result;
}

}  // namespace

Result<std::string> filter_batch(BatchView batch, const RecordPredicate& keep,
                                 std::optional<TimestampMs> delete_horizon) {
  BATON_TRY(batch.verify_checksum());
  BATON_ASSIGN(RecordReader records, RecordReader::open(batch));
  const Selection selection = select(records, keep);
  BATON_TRY(records.status());

  if (!selection.keeps_tombstone || batch.delete_horizon()) delete_horizon.reset();
  if (selection.kept_count == batch.record_count() && !delete_horizon) return std::string(batch.bytes());
  if (selection.kept_count == 0) return bare_header(batch);

  records.rewind();
  std::string result = rewrite(batch, records, selection, delete_horizon);
  // Longer deltas must not push a compressed batch past what can be inflated again.
  const bool inflatable = result.size() - kBatchHeaderBytes <= kMaxInflatedBytes;
  if (!inflatable) encoding::set_attributes(result, layout::kCodecBits, 0);
  encoding::apply_codec(result, inflatable ? batch.compression() : Compression::kNone);
  seal_batch(result);
  return result;
}

}  // namespace baton
