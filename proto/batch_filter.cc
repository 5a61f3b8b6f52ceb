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

// Writes a batch anew with some of its records.
class Rewriter {
 public:
  // A delete horizon takes the place of the base timestamp, so every record's delta is written anew.
  explicit Rewriter(BatchView batch, std::optional<TimestampMs> new_horizon = std::nullopt)
      : batch_(batch),
        base_timestamp_(new_horizon.value_or(batch.base_timestamp())),
        result_(batch.header_bytes()) {
    if (new_horizon) encoding::set_attributes(result_, layout::kDeleteHorizonBit, layout::kDeleteHorizonBit);
  }

  void keep(const RecordView& record) {
    ++kept_count_;
    max_timestamp_ = std::max(max_timestamp_, record.timestamp);
    encoding::append_record(result_, record,
                            {encoding::timestamp_delta(record.timestamp, base_timestamp_),
                             static_cast<std::int32_t>(record.offset - batch_.base_offset())});
  }

  void end_at(const RecordView& last) {
    store_big_endian(&result_[layout::kLastOffsetDelta],
                     static_cast<std::int32_t>(last.offset - batch_.base_offset()));
  }

  bool keeps_all() const { return kept_count_ == batch_.record_count(); }

  std::string finish(bool keeps_codec = true) && {
    store_big_endian(&result_[layout::kBaseTimestamp], base_timestamp_);
    store_big_endian(&result_[layout::kMaxTimestamp], max_timestamp_);
    store_big_endian(&result_[layout::kRecordCount], kept_count_);
    // Longer deltas must not push a compressed batch past what can be inflated again.
    const bool inflatable = keeps_codec && result_.size() - kBatchHeaderBytes <= kMaxInflatedBytes;
    if (!inflatable) encoding::set_attributes(result_, layout::kCodecBits, 0);
    encoding::apply_codec(result_, inflatable ? batch_.compression() : Compression::kNone);
    seal_batch(result_);
    return std::move(result_);
  }

 private:
  BatchView batch_;
  TimestampMs base_timestamp_;
  TimestampMs max_timestamp_ = std::numeric_limits<TimestampMs>::min();
  std::int32_t kept_count_ = 0;
  std::string result_;
};

}  // namespace

Result<std::string> filter_batch(BatchView batch, const RecordPredicate& keep,
                                 std::optional<TimestampMs> delete_horizon) {
  BATON_TRY(batch.verify_checksum());
  BATON_ASSIGN(RecordReader records, RecordReader::open(batch));
  const Selection selection = select(records, keep);
  BATON_TRY(records.status());

  const bool may_expire = selection.keeps_tombstone || batch.is_control();
  if (!may_expire || batch.delete_horizon()) delete_horizon.reset();
  if (selection.kept_count == batch.record_count() && !delete_horizon) return std::string(batch.bytes());
  if (selection.kept_count == 0) return bare_header(batch);

  records.rewind();
  Rewriter rewriter(batch, delete_horizon);
  for (const bool kept : selection.kept) {
    const RecordView& record = *records.next();
    if (kept) rewriter.keep(record);
  }
  return std::move(rewriter).finish();
}

std::string pick_records(BatchView batch, std::span<const RecordView* const> records) {
  if (std::ssize(records) == batch.record_count()) return std::string(batch.bytes());
  Rewriter rewriter(batch);
  for (const RecordView* record : records) rewriter.keep(*record);
  rewriter.end_at(*records.back());
  return std::move(rewriter).finish(/*keeps_codec=*/false);
}

Result<std::map<std::int32_t, std::string>> split_batch(BatchView batch, RecordReader& records,
                                                        const RecordSorter& part_of) {
  std::map<std::int32_t, Rewriter> rewriters;
  while (const RecordView* record = records.next()) {
    const std::int32_t part = part_of(*record);
    if (part != kNoPart) rewriters.try_emplace(part, batch).first->second.keep(*record);
  }
  BATON_TRY(records.status());
  std::map<std::int32_t, std::string> parts;
  for (auto& [part, rewriter] : rewriters) {
    parts[part] = rewriter.keeps_all() ? std::string(batch.bytes()) : std::move(rewriter).finish();
  }
  return parts;
}

}  // namespace baton
