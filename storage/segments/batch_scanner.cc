#include "storage/segments/batch_scanner.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/text.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

constexpr std::size_t kWindowBytes = std::size_t{1} << 20;

std::int64_t span_of(const BatchHeaderView& batch) { return std::int64_t{batch.last_offset_delta()} + 1; }

}  // namespace

Status BatchScanner::skip_damage() {
  const auto resume_at = [this](Boundary expected) -> Result<bool> {
    BATON_ASSIGN(const auto batch, valid_batch_at(expected.position, /*allow_gap=*/true, expected.offset));
    if (batch) at_ = {.position = expected.position, .offset = batch->base_offset()};
    return batch.has_value();
  };

  // The lengths are usually intact. Trying them first keeps a batch inside a record's value from misleading
  // us.
  for (Boundary next = at_; next.offset != kNoOffset;) {
    BATON_ASSIGN(const std::string_view start, bytes_at(next.position, kBatchHeaderBytes));
    const Result<std::size_t> size = batch_size_from_prefix(start);
    if (!size) break;
    const Result<BatchHeaderView> damaged = BatchHeaderView::parse(start);
    next = {next.position + *size, damaged ? next.offset + span_of(*damaged) : kNoOffset};
    BATON_ASSIGN(const bool resumed, resume_at(next));
    if (resumed) return {};
  }
  for (std::uint64_t position = at_.position + 1;; ++position) {
    BATON_ASSIGN(const std::string_view header, bytes_at(position, kBatchHeaderBytes));
    if (header.size() < kBatchHeaderBytes) break;
    if (header[batch_layout::kMagic] != batch_layout::kMagicValue) continue;
    BATON_ASSIGN(const bool resumed, resume_at({position, kNoOffset}));
    if (resumed) return {};
  }
  at_ = to_;
  return {};
}

Result<std::optional<BatchView>> BatchScanner::valid_batch_at(std::uint64_t position, bool allow_gap,
                                                              Offset expected_base) {
  if (position < distrusted_until_) return std::nullopt;
  BATON_ASSIGN(const std::string_view start, bytes_at(position, kBatchHeaderBytes));
  if (start.size() < kBatchHeaderBytes) return std::nullopt;
  const auto header = BatchHeaderView::parse(start);
  if (!header || header->size_bytes() > kMaxStoredBatchBytes) return std::nullopt;
  const bool follows = allow_gap ? header->base_offset() >= at_.offset : header->base_offset() == at_.offset;
  const Boundary end = Boundary{.position = position}.after(*header);
  if (!follows || !end.is_within(to_)) return std::nullopt;

  const bool needs_next = end_ == End::kExact && Boundary{position, header->base_offset()} != at_;
  BATON_ASSIGN(const std::string_view bytes,
               bytes_at(position, header->size_bytes() + (needs_next ? kBatchHeaderBytes : 0)));
  const auto batch = BatchView::parse(bytes);
  if (!batch || !batch->verify_checksum()) return std::nullopt;
  const bool is_expected = batch->base_offset() == expected_base;
  if (needs_next && !is_well_placed(end, bytes.substr(batch->size_bytes()), is_expected)) return std::nullopt;
  return *batch;
}

bool BatchScanner::is_well_placed(Boundary end, std::string_view following, bool is_expected) {
  if (end.position == to_.position) return end == to_;
  const Result<BatchHeaderView> next = BatchHeaderView::parse(following);
  if (!next || next->base_offset() == end.offset) return true;
  if (!allow_gaps_) {
    // One of the two base offsets is wrong. The third batch tells which, or else the one before.
    const std::uint64_t third = end.position + next->size_bytes();
    const std::string field = read_at(file_, third, sizeof(std::int64_t)).value_or("");
    const Offset third_base = third == to_.position ? to_.offset : Offset{ByteReader(field).int64()};
    return third_base == end.offset + span_of(*next) || (is_expected && third_base != next->next_offset());
  }
  if (next->base_offset() > end.offset || is_expected) return true;
  distrusted_until_ = end.position + 1;
  return false;
}

Result<std::string_view> BatchScanner::bytes_at(std::uint64_t position, std::size_t size) {
  if (position >= to_.position) return std::string_view();
  size = std::min(size, to_.position - position);
  if (position < window_position_ || position + size > window_position_ + window_.size()) {
    window_position_ = position;
    buffer_.clear();
    const auto count = file_.read(
        position, extend(buffer_, std::min(std::max(size, kWindowBytes), to_.position - position)));
    window_ = std::string_view(buffer_).substr(0, count.value_or(0));
    BATON_TRY(count);
  }
  return window_.substr(position - window_position_);
}

std::unexpected<Failure> damage_failure(std::string_view path, Offset first, Offset end) {
  return fail(ErrorCode::kCorruptMessage, "offsets {} to {} are damaged in {}; reading can resume at {}",
              first, std::max(first, end - 1), printable(path), end);
}

}  // namespace baton::storage
