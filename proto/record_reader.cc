#include "proto/record_reader.h"

#include <utility>

namespace baton {
namespace {

// Checks the headers that end a record, so that iterating them cannot fail.
RecordHeaders read_headers(ByteReader& fields) {
  const std::int32_t count = fields.varint();
  if (count < 0) fields.fail();
  const RecordHeaders headers(static_cast<std::size_t>(count), fields.rest());
  for (std::int32_t i = 0; i < count && fields.ok(); ++i) {
    fields.varint_bytes();
    fields.varint_nullable_bytes();
  }
  return headers;
}

// Wraps as Java does, since both numbers come from a client.
TimestampMs add_wrapping(TimestampMs base, std::int64_t delta) {
  return static_cast<TimestampMs>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(delta));
}

}  // namespace

Result<RecordReader> RecordReader::open(BatchView batch, std::size_t max_inflated_bytes,
                                        GzipMembers members) {
  if (batch.compression() == Compression::kNone) return RecordReader(batch, nullptr);
  BATON_ASSIGN(std::string inflated,
               decompress(batch.compression(), batch.payload(), max_inflated_bytes, members));
  return RecordReader(batch, std::make_unique<const std::string>(std::move(inflated)));
}

RecordReader::RecordReader(BatchView batch, std::unique_ptr<const std::string> inflated)
    : batch_(batch),
      inflated_(std::move(inflated)),
      encoded_(inflated_ ? *inflated_ : batch.payload()),
      input_(encoded_) {}

// Flattened because every produced and consumed record passes through here.
[[gnu::flatten]] const RecordView* RecordReader::next() {
  if (records_read_ == batch_.record_count() || defect_ != nullptr) return nullptr;

  ByteReader fields(input_.varint_bytes());
  fields.int8();  // A record's attributes have no meaning yet.
  const std::int64_t timestamp_delta = fields.varlong();
  const std::int32_t offset_delta = fields.varint();
  read_nullable(fields, current_.key);
  read_nullable(fields, current_.value);
  current_.headers = read_headers(fields);

  if (!fields.done()) [[unlikely]] {
    defect_ = input_.ok() ? "has fields that do not add up to its length" : "is missing or cut short";
    return nullptr;
  }
  if (offset_delta <= previous_offset_delta_ || offset_delta > batch_.last_offset_delta()) [[unlikely]] {
    defect_ = "has an offset that is out of order or outside the batch";
    return nullptr;
  }
  current_.offset = batch_.base_offset() + offset_delta;
  current_.timestamp = batch_.timestamp_type() == TimestampType::kLogAppendTime
                           ? batch_.max_timestamp()
                           : add_wrapping(batch_.base_timestamp(), timestamp_delta);
  previous_offset_delta_ = offset_delta;
  ++records_read_;
  return &current_;
}

void RecordReader::rewind() { *this = RecordReader(batch_, std::move(inflated_)); }

Status RecordReader::status() const {
  if (defect_ != nullptr) {
    return fail(ErrorCode::kInvalidRecord, "record {} of {} in a batch {}", records_read_ + 1,
                batch_.record_count(), defect_);
  }
  if (records_read_ == batch_.record_count() && !input_.done()) {
    return fail(ErrorCode::kInvalidRecord, "a batch announces {} records, but {} more bytes follow them",
                batch_.record_count(), input_.remaining());
  }
  return {};
}

}  // namespace baton
