#include "storage/segments/batch_scanner.h"

#include <algorithm>

#include "base/text.h"

namespace baton::storage {
namespace {

constexpr std::size_t kWindowBytes = std::size_t{1} << 20;

}  // namespace

Status BatchScanner::skip_damage() {
  const auto resume_at = [this](std::uint64_t position) -> Result<bool> {
    BATON_ASSIGN(const auto batch, valid_batch_at(position, /*allow_gap=*/true));
    if (batch) at_ = {.position = position, .offset = batch->base_offset()};
    return batch.has_value();
  };

  // The length is usually intact. Trying it first keeps a batch inside a record's value from misleading us.
  BATON_ASSIGN(const std::string_view prefix, bytes_at(at_.position, kBatchPrefixBytes));
  if (const auto size = batch_size_from_prefix(prefix)) {
    BATON_ASSIGN(const bool resumed, resume_at(at_.position + *size));
    if (resumed) return {};
  }
  for (std::uint64_t position = at_.position + 1;; ++position) {
    BATON_ASSIGN(const std::string_view header, bytes_at(position, kBatchHeaderBytes));
    if (header.size() < kBatchHeaderBytes) break;
    if (header[batch_layout::kMagic] != batch_layout::kMagicValue) continue;
    BATON_ASSIGN(const bool resumed, resume_at(position));
    if (resumed) return {};
  }
  at_ = to_;
  return {};
}

Result<std::optional<BatchView>> BatchScanner::valid_batch_at(std::uint64_t position, bool allow_gap) {
  BATON_ASSIGN(const std::string_view start, bytes_at(position, kBatchHeaderBytes));
  if (start.size() < kBatchHeaderBytes) return std::nullopt;
  const auto header = BatchHeaderView::parse(start);
  if (!header || header->size_bytes() > kMaxStoredBatchBytes) return std::nullopt;
  const bool follows = allow_gap ? header->base_offset() >= at_.offset : header->base_offset() == at_.offset;
  if (!follows || !Boundary{.position = position}.after(*header).is_within(to_)) return std::nullopt;

  BATON_ASSIGN(const std::string_view bytes, bytes_at(position, header->size_bytes()));
  const auto batch = BatchView::parse(bytes);
  if (!batch || !batch->verify_checksum()) return std::nullopt;
  return *batch;
}

Result<std::string_view> BatchScanner::bytes_at(std::uint64_t position, std::size_t size) {
  if (position >= to_.position) return std::string_view();
  if (position < window_position_ || position + size > window_position_ + window_.size()) {
    window_position_ = position;
    window_.resize(std::min(std::max(size, kWindowBytes), to_.position - position));
    const auto count = file_.read(position, window_);
    window_.resize(count.value_or(0));
    BATON_TRY(count);
  }
  return std::string_view(window_).substr(position - window_position_);
}

std::unexpected<Failure> damage_failure(std::string_view path, Offset first, Offset end) {
  return fail(ErrorCode::kCorruptMessage, "offsets {} to {} are damaged in {}; reading can resume at {}",
              first, std::max(first, end - 1), printable(path), end);
}

}  // namespace baton::storage
