#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "proto/record_batch.h"
#include "storage/files/file_system.h"
#include "storage/segments/segment_summary.h"

namespace baton::storage {

// Reads part of a segment file batch by batch, and trusts nothing in it. A batch is valid if its checksum
// holds and its offsets, which the checksum does not cover, follow on from the batch before.
class BatchScanner {
 public:
  enum class End : std::uint8_t {
    kLimit,  // The batches may end sooner, as at a torn tail.
    kExact,  // The last batch ends just there. So a batch that skips offsets must agree with what follows it.
  };

  // No valid batch reaches past either field of `to`. The file may be shorter than that.
  BatchScanner(File& file, Boundary from, Boundary to, bool allow_gaps, End end = End::kLimit)
      : file_(file), at_(from), to_(to), allow_gaps_(allow_gaps), end_(end) {}
  BatchScanner(const BatchScanner&) = delete;
  BatchScanner& operator=(const BatchScanner&) = delete;

  // Gives it the file's bytes from `from` on, which the caller has read already and keeps.
  void preload(std::string_view bytes) {
    window_ = bytes;
    window_position_ = at_.position;
  }

  // Moves from invalid bytes to the next valid batch, or to `to` if there is none.
  Status skip_damage();

  // Calls `visit(BatchView)` up to the end, or to bytes that are no valid batch. The view lasts only for that
  // call. If `visit` returns a Status, a failure ends the scan.
  Status for_each(const auto& visit) {
    while (true) {
      BATON_ASSIGN(const auto batch, valid_batch_at(at_.position, allow_gaps_, at_.offset));
      if (!batch) return {};
      at_ = at_.after(*batch);
      if constexpr (std::is_void_v<decltype(visit(*batch))>) {
        visit(*batch);
      } else {
        BATON_TRY(visit(*batch));
      }
    }
  }
  Status skip_valid() {
    return for_each([](BatchView /*batch*/) {});
  }

  const Boundary& at() const { return at_; }
  bool finished() const { return at_.position >= to_.position; }

 private:
  // `expected_base` is where the damaged bytes before it say that this one begins.
  Result<std::optional<BatchView>> valid_batch_at(std::uint64_t position, bool allow_gap,
                                                  Offset expected_base);
  // Whether to believe the base offset of a batch that ends at `end`, and does not follow on from a valid
  // one.
  bool is_well_placed(Boundary end, std::string_view following, bool is_expected);
  // At least `size` bytes, unless the range or the file ends first.
  Result<std::string_view> bytes_at(std::uint64_t position, std::size_t size);

  File& file_;
  Boundary at_;
  const Boundary to_;
  const bool allow_gaps_;
  const End end_;
  // The batches before this position overlap in their offsets, and either may be the wrong one.
  std::uint64_t distrusted_until_ = 0;
  std::string buffer_;
  std::string_view window_;
  std::uint64_t window_position_ = 0;
};

// The failure that a reader of the offsets from `first` to just before `end` gets.
std::unexpected<Failure> damage_failure(std::string_view path, Offset first, Offset end);

}  // namespace baton::storage
