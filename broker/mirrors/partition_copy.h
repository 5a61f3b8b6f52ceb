#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "broker/mirrors/source_cluster.h"
#include "broker/partitions/partition_table.h"

namespace baton::kafka {
struct FetchablePartitionResponse;
}
namespace baton::peer {
class MirroredPartition;
}

namespace baton::broker {

// The copying of one partition, for as long as this node leads it in one epoch.
//
// Its position is the end of the log, so it resumes anywhere. Whenever the source may have changed, it
// fetches its last batch again, and goes on only if that is still the same. If not, it stops and changes
// nothing.
//
// Thread-safe, but only the fetcher that has it may fetch for it.
class PartitionCopy {
 public:
  PartitionCopy(std::shared_ptr<Partition> partition, LeaderEpoch epoch)
      : partition_(std::move(partition)), epoch_(epoch) {}

  TopicPartition where() const { return {partition_->topic().name, partition_->index()}; }
  LeaderEpoch epoch() const { return epoch_; }

  // For the copier.

  void follow(const MirrorLink& link, const storage::LogConfig& config);
  // Its fetcher lets it go, and nobody takes it again.
  void retire();
  bool needs_fetcher() const;
  // Gives the leader whose fetcher has it from now on, unless the layout shows a problem.
  std::optional<SourceLayout::Leader> route(const Result<SourceLayout>& layout);
  // Does what it can for a topic that is being sealed, and returns whether there is more to do.
  bool seal();
  void report(peer::MirroredPartition& out) const;

  // For its fetcher. Once is_fetched() is false, the fetcher must forget it.

  bool is_fetched();
  // Nothing while the followers have yet to catch up with what was appended before. Blocks.
  std::optional<Offset> next_offset();
  // Takes the answer for that offset. Blocks.
  void take(kafka::FetchablePartitionResponse& answer, SourceConnection& source);
  // The fetch has failed.
  void interrupt(const Failure& cause);

 private:
  // What only the fetcher touches.
  struct Cursor {
    Offset end = 0;  // Of the log, when the fetch began.
    Offset must_commit = 0;
    Offset first_at_source = 0;  // Where to fetch while the log ends before it.
    bool is_verified = false;
    std::string last_batch;         // Until then.
    TimestampMs current_as_of = 0;  // The copy has all that was written before.
    Instant trimmed_at{};
  };

  // What the source last said.
  struct Sighting {
    Offset start = 0;
    Offset end = 0;
  };

  Status take_records(kafka::FetchablePartitionResponse& answer);
  void note_current_as_of(TimestampMs time);
  Status check_tombstones(std::span<const BatchView> batches) const;
  Status verify(const BatchView& first);
  Status explain_out_of_range(SourceConnection& source);
  Status skip_to(Offset start);
  Status append(std::string_view batches);
  Status trim(Offset source_start);
  void note_sighting(const Sighting& sighting);
  void note_problem(const Failure& cause);

  const std::shared_ptr<Partition> partition_;
  const LeaderEpoch epoch_;
  Cursor cursor_;

  mutable std::mutex mutex_;
  MirrorLink link_;
  bool is_compacted_ = false;
  Millis tombstone_retention_{};
  bool is_retired_ = false;
  bool has_fetcher_ = false;
  bool wants_other_fetcher_ = false;
  bool is_stopped_ = false;
  bool is_sealed_ = false;
  std::string problem_;
  std::optional<Sighting> source_;
  std::vector<AbortedOnPromotion> aborted_;
  // How quickly the lag falls, in offsets a second, since it had that value at that time.
  double gain_ = 0;
  std::int64_t measured_lag_ = 0;
  Instant measured_at_{};
};

}  // namespace baton::broker
