#include "storage/repair/scrubber.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "proto/crc32c.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

constexpr std::string_view kScrubFileName = "scrub-position";
// Steps are small, since a sync that reaches the disk behind one has to wait for it.
constexpr double kScrubStepMs = 16;
constexpr double kSmallestScrubStep = 64 << 10;
constexpr double kLargestScrubStep = 1 << 20;
// Opening a file costs about as much as reading this.
constexpr std::uint64_t kLeastBytesPerSegment = std::uint64_t{32} << 10;
constexpr std::uint64_t kLeastBytesPerLog = 512;
constexpr double kRequestedSpeedUp = 128;
constexpr Millis kScrubPollInterval = std::chrono::minutes(1);
constexpr Millis kScrubSaveInterval = std::chrono::minutes(1);

struct Scrubbed {
  Offset next_offset = 0;
  std::uint64_t bytes = 0;
};

// Verifies about one step of a segment, from the chunk that holds `offset`. Damage is left with the segment.
Result<Scrubbed> scrub_part(Segment& segment, Offset offset, std::uint64_t step_bytes) {
  BATON_ASSIGN(const auto file, segment.file());
  BATON_TRY(segment.load_index());
  const Boundary end = segment.summary().end;
  const Chunk first = segment.chunk_within({.position = end.position, .offset = offset});
  Boundary to = first.end;
  if (first.state == ChunkState::kDamaged) segment.report_damage(first.start.offset, first.end.offset);
  if (first.state == ChunkState::kIndexed) {
    to = segment.chunk_within({.position = first.start.position + step_bytes, .offset = end.offset}).end;
    if (const auto damaged = segment.first_doubtful_chunk(offset, to)) to = damaged->start;
    const std::uint64_t size = to.position - std::min(to.position, first.start.position);
    // Before, so that it is the disk that is checked. After, so that the scrub crowds nothing out of memory.
    file->drop_cache(first.start.position, size);
    file->prefetch(first.start.position, size);
    BATON_ASSIGN(const bool is_sound, BatchRun(segment, first.start, to).is_sound(*file));
    if (!is_sound) {
      BATON_TRY(segment.drop_index());
      BATON_TRY(segment.load_index());
    }
    file->drop_cache(first.start.position, size);
  }
  // A reader may have dropped the index meanwhile. Then this part is tried again.
  if (first.state == ChunkState::kUnindexed || to.offset <= offset) return Scrubbed{offset};
  return Scrubbed{to.offset, to.position - first.start.position};
}

}  // namespace

void Scrubber::start(Scheduler* threads) {
  // If the file is unusable, a pass begins afresh.
  const std::string path = fmt::format("{}/{}", store_.data_dir, kScrubFileName);
  const std::string bytes = read_file(store_.files, path).value_or(std::nullopt).value_or("");
  ByteReader in(bytes);
  const std::uint32_t checksum = in.uint32();
  const bool is_intact = checksum == crc32c(in.rest());
  Position saved{.status = {.is_running = in.int8() != 0,
                            .checked_bytes = static_cast<std::uint64_t>(in.int64()),
                            .total_bytes = static_cast<std::uint64_t>(in.int64()),
                            .unreadable_count = in.int64(),
                            .last_completed = in.int64()},
                 .began = in.int64(),
                 .is_requested = in.int8() != 0,
                 .log = read_log_id(in),
                 .offset = in.int64()};
  if (is_intact && in.done()) position_ = std::move(saved);
  saved_at_ = store_.options.clock();

  if (threads == nullptr) return;
  const Millis delay = position_.status.is_running ? Millis::zero() : kScrubPollInterval;
  strand_.emplace(*threads).post([this, delay] { step_after(delay); });
}

void Scrubber::save(const Position& position) {
  std::string bytes(sizeof(std::uint32_t), '\0');
  ByteWriter out(bytes);
  out.int8(position.status.is_running ? 1 : 0);
  out.int64(static_cast<std::int64_t>(position.status.checked_bytes));
  out.int64(static_cast<std::int64_t>(position.status.total_bytes));
  out.int64(position.status.unreadable_count);
  out.int64(position.status.last_completed);
  out.int64(position.began);
  out.int8(position.is_requested ? 1 : 0);
  write_log_id(out, position.log);
  out.int64(position.offset);
  store_big_endian(bytes.data(), crc32c(std::string_view(bytes).substr(sizeof(std::uint32_t))));
  failures_.note(replace_file(store_.files, store_.data_dir, kScrubFileName, bytes));
  saved_at_ = store_.options.clock();
}

void Scrubber::begin_pass() {
  const std::scoped_lock lock(mutex_);
  is_pass_requested_ = true;
  if (strand_) strand_->post([this] { step_after(Millis::zero()); });
}

ScrubStatus Scrubber::status() const {
  const std::scoped_lock lock(mutex_);
  if (!is_pass_requested_) return position_.status;
  return {.is_running = true, .last_completed = position_.status.last_completed};
}

void Scrubber::stop() {
  if (position_.status.is_running) save(position_);
}

void Scrubber::step_after(Millis delay) {
  strand_->cancel(timer_);
  timer_ = strand_->post_after(delay, [this] { step_after(step()); });
}

bool Scrubber::is_due(const Position& position) const {
  const Millis interval = store_.options.scrub_interval;
  return interval > Millis::zero() && !position.status.is_running &&
         std::abs(store_.options.clock() - position.began) >= interval.count();
}

Millis Scrubber::step() {
  const Instant began = steady_now();
  std::unique_lock lock(mutex_);
  const bool begins = is_pass_requested_ || is_due(position_);
  if (begins) {
    position_ = {.status = {.is_running = true, .last_completed = position_.status.last_completed},
                 .began = store_.options.clock(),
                 .is_requested = std::exchange(is_pass_requested_, false)};
    log_end_.reset();
  }
  Position position = position_;
  lock.unlock();
  if (!position.status.is_running) return kScrubPollInterval;
  if (begins) position.status.total_bytes = logs_.total_bytes();

  const double rate = bytes_per_ms(position);
  const auto step_bytes =
      static_cast<std::uint64_t>(std::clamp(rate * kScrubStepMs, kSmallestScrubStep, kLargestScrubStep));
  std::uint64_t cost = 0;
  while (position.status.is_running && cost < step_bytes && !store_.closed)
    cost += check_next(position, step_bytes);
  if (!position.status.is_running) {
    position.status.last_completed = store_.options.clock();
    log::info("the scrub has checked {} bytes", position.status.checked_bytes);
  }
  if (!position.status.is_running ||
      std::abs(store_.options.clock() - saved_at_) >= kScrubSaveInterval.count())
    save(position);
  lock.lock();
  position_ = position;
  const Millis pause(static_cast<std::int64_t>(static_cast<double>(cost) / rate));
  return pause - std::chrono::duration_cast<Millis>(steady_now() - began);
}

std::uint64_t Scrubber::check_next(Position& position, std::uint64_t step_bytes) {
  std::shared_ptr<SharedLog> log = logs_.next(position.log, /*or_equal=*/true);
  if (log && log->home.id == position.log && log_end_ && position.offset >= *log_end_)
    log = logs_.next(position.log, /*or_equal=*/false);
  if (!log) {
    position.status.is_running = false;
    return 0;
  }
  if (log->home.id != position.log) {
    position.log = log->home.id;
    position.offset = 0;
    log_end_.reset();
  }

  auto core = log->lock();
  // It is closing, and the position must not pass logs that were never checked.
  if (store_.closed) return 0;
  if (!log_end_) log_end_ = core->durability.end_offset();
  position.offset = std::max(position.offset, core->state.start_offset);
  const auto segment = core->status() ? core->segments.first_from(position.offset) : nullptr;
  if (!core->status() && core->health.phase() != LogHealth::kAbandoned) ++position.status.unreadable_count;
  const std::uint64_t rewrite_count = log->rewrite_count;
  core.unlock();
  if (!segment) {
    position.offset = std::max(position.offset, *log_end_);
    return kLeastBytesPerLog;
  }

  const Result<Scrubbed> scrubbed =
      scrub_part(*segment, std::max(position.offset, segment->base()), step_bytes);
  log->collect_damage(std::span(&segment, 1));
  // A repair may have replaced the segment, and copied its damage. So this part is checked again.
  if (log->rewrite_count != rewrite_count) return kLeastBytesPerSegment;
  if (scrubbed) {
    position.offset = scrubbed->next_offset;
    position.status.checked_bytes += scrubbed->bytes;
  } else if (!segment->is_retired()) {
    failures_.note(std::unexpected(scrubbed.error()));
    if (scrubbed.error().code != ErrorCode::kCorruptMessage) ++position.status.unreadable_count;
    position.offset = segment->summary().end.offset;
  }
  return std::max(kLeastBytesPerSegment, scrubbed ? scrubbed->bytes : 0);
}

// A node with more data than its rate covers goes faster, so that a pass ends within the interval.
double Scrubber::bytes_per_ms(const Position& position) const {
  const StoreOptions& options = store_.options;
  double rate = static_cast<double>(options.scrub_bytes_per_second) / 1000;
  if (position.is_requested) rate *= kRequestedSpeedUp;
  if (options.scrub_interval == Millis::zero()) return rate;
  return std::max(rate, static_cast<double>(position.status.total_bytes) /
                            static_cast<double>(options.scrub_interval.count()));
}

}  // namespace baton::storage
