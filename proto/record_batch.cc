#include "proto/record_batch.h"

#include <algorithm>
#include <limits>

#include "proto/batch_encoding.h"
#include "proto/crc32c.h"

namespace baton {
namespace {

namespace layout = batch_layout;

std::uint32_t compute_checksum(std::string_view batch) { return crc32c(batch.substr(layout::kAttributes)); }

// Older formats keep their version in the same place, but may be shorter than a header.
Status check_format_version(std::string_view bytes) {
  if (bytes.size() <= layout::kMagic || bytes[layout::kMagic] == layout::kMagicValue) return {};
  // Zeros are damage, not version 0.
  if (load_big_endian<std::int32_t>(&bytes[layout::kLength]) == 0) return {};
  return fail(ErrorCode::kInvalidRecord, "a record batch has format version {}; only version 2 is supported",
              static_cast<int>(bytes[layout::kMagic]));
}

std::unexpected<Failure> cut_short(std::size_t present_bytes, std::size_t needed_bytes) {
  return fail(ErrorCode::kCorruptMessage, "a record batch is cut short: it has {} bytes and needs {}",
              present_bytes, needed_bytes);
}

}  // namespace

Result<std::size_t> batch_size_from_prefix(std::string_view prefix) {
  if (prefix.size() < kBatchPrefixBytes) return cut_short(prefix.size(), kBatchHeaderBytes);
  const auto length = load_big_endian<std::int32_t>(&prefix[layout::kLength]);
  if (length < static_cast<std::int32_t>(kBatchHeaderBytes - kBatchPrefixBytes)) {
    return fail(ErrorCode::kCorruptMessage, "a record batch states the impossible length {}", length);
  }
  return kBatchPrefixBytes + static_cast<std::size_t>(length);
}

Result<BatchHeaderView> BatchHeaderView::parse(std::string_view bytes) {
  BATON_TRY(check_format_version(bytes));
  BATON_TRY(batch_size_from_prefix(bytes));
  if (bytes.size() < kBatchHeaderBytes) return cut_short(bytes.size(), kBatchHeaderBytes);

  const BatchHeaderView header(bytes.data());
  if (const int codec = header.attributes() & layout::kCodecBits;
      codec > static_cast<int>(Compression::kZstd)) {
    return fail(ErrorCode::kCorruptMessage, "a record batch names the unknown codec {}", codec);
  }
  const std::int64_t offsets = std::int64_t{header.last_offset_delta()} + 1;
  if (offsets <= 0 || header.base_offset() > std::numeric_limits<Offset>::max() - offsets ||
      header.record_count() < 0 || header.record_count() > offsets) {
    return fail(ErrorCode::kInvalidRecord, "a record batch cannot hold {} records in {} offsets from {}",
                header.record_count(), offsets, header.base_offset());
  }
  return header;
}

std::array<char, kBatchHeaderBytes> BatchHeaderView::stamped_header(Offset base_offset,
                                                                    LeaderEpoch epoch) const {
  std::array<char, kBatchHeaderBytes> copy{};
  std::ranges::copy(header_bytes(), copy.begin());
  stamp_position(copy, base_offset, epoch);
  return copy;
}

Result<BatchView> BatchView::parse(std::string_view bytes) {
  BATON_ASSIGN(const BatchHeaderView header, BatchHeaderView::parse(bytes));
  if (bytes.size() < header.size_bytes()) return cut_short(bytes.size(), header.size_bytes());
  return trusted(bytes);
}

Status BatchView::verify_checksum() const {
  const std::uint32_t computed = compute_checksum(bytes());
  if (computed == checksum()) return {};
  return fail(ErrorCode::kCorruptMessage,
              "a record batch states the checksum {:08x}, but its bytes give {:08x}", checksum(), computed);
}

std::optional<BatchView> BatchSplitter::next() {
  if (rest_.size() < kBatchHeaderBytes) return std::nullopt;
  const Result<BatchHeaderView> header = BatchHeaderView::parse(rest_);
  if (!header) {
    status_ = std::unexpected(header.error());
    return std::nullopt;
  }
  if (rest_.size() < header->size_bytes()) return std::nullopt;
  const BatchView batch = BatchView::trusted(rest_);
  rest_.remove_prefix(batch.size_bytes());
  return batch;
}

void stamp_position(std::span<char> batch, Offset base_offset, LeaderEpoch epoch) {
  store_big_endian(&batch[layout::kBaseOffset], base_offset);
  store_big_endian(&batch[layout::kLeaderEpoch], epoch);
}

void stamp_producer(std::span<char> batch, const ProducerStamp& producer) {
  store_big_endian(&batch[layout::kProducerId], producer.id);
  store_big_endian(&batch[layout::kProducerEpoch], producer.epoch);
  store_big_endian(&batch[layout::kBaseSequence], producer.base_sequence);
  batch_encoding::set_attributes(batch, layout::kTransactionalBit,
                                 producer.is_transactional ? layout::kTransactionalBit : 0);
  seal_batch(batch);
}

void seal_batch(std::span<char> batch) {
  store_big_endian(&batch[layout::kLength], static_cast<std::int32_t>(batch.size() - kBatchPrefixBytes));
  store_big_endian(&batch[layout::kChecksum], compute_checksum({batch.data(), batch.size()}));
}

}  // namespace baton
