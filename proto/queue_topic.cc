#include "proto/queue_topic.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton::queue_topic {
namespace {

constexpr std::int16_t kHeaderKeyVersion = 0;
constexpr std::int16_t kPageKeyVersion = 1;
constexpr std::int16_t kQueueValueVersion = 0;

// The bits of a run's flags.
constexpr std::uint8_t kStateBits = 0x03;
constexpr std::uint8_t kSuspectBit = 0x04;
constexpr std::uint8_t kRedrivenBit = 0x08;
constexpr std::uint8_t kHolderFollowsBit = 0x10;

Uuid read_id(ByteReader& in) { return Uuid::from_bytes(in.raw(sizeof(Uuid))).value_or(Uuid{}); }

void write_span(ByteWriter& out, const DeadLetterSpan& span) {
  out.raw(span.topic_id.raw());
  for (const std::int64_t number : {std::int64_t{span.partition}, span.first, span.end, span.count})
    out.varint(number);
}

DeadLetterSpan read_span(ByteReader& in) {
  return {read_id(in), in.varint(), in.varlong(), in.varlong(), in.varlong()};
}

Status check_version(std::int16_t version, std::int16_t latest) {
  if (version >= 0 && version <= latest) return {};
  return fail(ErrorCode::kUnsupportedVersion, "a record of {} has the unknown version {}", kQueuesTopic,
              version);
}

template <typename T>
Result<T> if_whole(const ByteReader& in, T decoded) {
  if (in.done()) return decoded;
  return fail(ErrorCode::kCorruptMessage, "a record of {} is malformed", kQueuesTopic);
}

Result<std::string> describe_header(std::string_view value) {
  BATON_ASSIGN(const Header header, decode_header(value));
  std::string text = fmt::format(" queue={} leader_epoch={} session={}", printable(header.queue),
                                 header.fence.leader_epoch, header.fence.session);
  if (header.progress.empty()) return text;
  BATON_ASSIGN(const Progress progress, decode_progress(header.progress));
  return fmt::format("{} end={} accepted={} removed={}", text, progress.end, progress.accepted,
                     progress.removed);
}

Result<std::string> describe_page(Offset first, std::string_view value) {
  BATON_ASSIGN(const std::vector<Run> runs, decode_page(first, value));
  std::string text;
  for (const Run& run : runs) {
    text += fmt::format(" {}-{}={}/{}", run.first, run.first + run.count - 1, to_string(run.attempts.state),
                        run.attempts.deliveries);
  }
  return text;
}

}  // namespace

std::string encode_key(const Key& key) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int16(key.page ? kPageKeyVersion : kHeaderKeyVersion);
  out.raw(key.partition.subscription.raw());
  out.raw(key.partition.topic_id.raw());
  out.int32(key.partition.partition);
  if (key.page) out.int64(*key.page);
  return bytes;
}

Result<Key> decode_key(std::string_view bytes) {
  ByteReader in(bytes);
  const std::int16_t version = in.int16();
  BATON_TRY(check_version(version, kPageKeyVersion));
  Key key{{read_id(in), read_id(in), in.int32()}};
  if (version == kPageKeyVersion) key.page = in.int64();
  return if_whole(in, key);
}

std::string encode_header(const Header& header) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int16(kQueueValueVersion);
  out.varint_bytes(header.queue);
  out.varint(header.fence.leader_epoch);
  out.varint(header.fence.session);
  out.varint(header.fence.write);
  out.varint_bytes(header.progress);
  return bytes;
}

Result<Header> decode_header(std::string_view bytes) {
  ByteReader in(bytes);
  BATON_TRY(check_version(in.int16(), kQueueValueVersion));
  Header header{std::string(in.varint_bytes()),
                {in.varint(), in.varlong(), in.varlong()},
                std::string(in.varint_bytes())};
  return if_whole(in, std::move(header));
}

std::string encode_progress(const Progress& progress) {
  std::string bytes;
  ByteWriter out(bytes);
  out.varint(progress.end);
  out.varint(progress.end_epoch);
  out.varint(progress.accepted);
  out.varint(progress.removed);
  for (const auto* spans : {&progress.dead, &progress.redriving}) {
    out.compact_array_length(spans->size());
    for (const DeadLetterSpan& span : *spans) write_span(out, span);
  }
  return bytes;
}

Result<Progress> decode_progress(std::string_view bytes) {
  ByteReader in(bytes);
  Progress progress{in.varlong(), in.varint(), in.varlong(), in.varlong()};
  for (auto* spans : {&progress.dead, &progress.redriving}) {
    for (std::size_t left = in.compact_array_length(); left > 0; --left) spans->push_back(read_span(in));
  }
  return if_whole(in, std::move(progress));
}

std::string encode_page(Offset first, const std::vector<Run>& runs) {
  std::string bytes;
  ByteWriter out(bytes);
  if (!runs.empty()) out.int16(kQueueValueVersion);
  Offset end = first;
  std::string_view holder;
  for (const Run& run : runs) {
    const Attempts& attempts = run.attempts;
    out.varint(run.first - std::exchange(end, run.first + run.count));
    out.varint(run.count);
    out.int8(static_cast<std::int8_t>(
        std::to_underlying(attempts.state) | (attempts.is_suspect ? kSuspectBit : 0) |
        (attempts.holder_follows ? kHolderFollowsBit : 0) | (run.redriven ? kRedrivenBit : 0)));
    out.varint(attempts.deliveries);
    if (attempts.state == JobState::kHeld) {
      const bool is_same = std::exchange(holder, attempts.holder) == attempts.holder;
      out.varint_nullable_bytes(is_same ? std::nullopt : NullableBytes(holder));
    }
    if (attempts.state == JobState::kRetrying) out.varint(attempts.retry_time);
    if (attempts.state == JobState::kFailed) out.varint_bytes(attempts.reason);
    if (!run.redriven) continue;
    write_span(out, run.redriven->letter);
    out.int64(static_cast<std::int64_t>(run.redriven->summary.key_hash));
    out.int64(run.redriven->summary.timestamp);
    out.uint32(run.redriven->summary.size_bytes);
  }
  return bytes;
}

Result<std::vector<Run>> decode_page(Offset first, std::string_view bytes) {
  ByteReader in(bytes);
  BATON_TRY(check_version(in.int16(), kQueueValueVersion));
  if (first < 0 || first > std::numeric_limits<Offset>::max() - kPageOffsets) in.fail();
  std::vector<Run> runs;
  std::string_view holder;
  for (std::int64_t used = 0; in.remaining() > 0;) {
    const std::int64_t gap = in.varint();
    const std::int32_t count = in.varint();
    used += gap + count;
    if (gap < 0 || count < 1 || used > kPageOffsets) in.fail();
    if (!in.ok()) break;
    Run& run = runs.emplace_back(first + used - count, count);
    const auto flags = static_cast<std::uint8_t>(in.int8());
    Attempts& attempts = run.attempts;
    attempts = {.state = static_cast<JobState>(flags & kStateBits),
                .deliveries = static_cast<std::int16_t>(in.varint()),
                .is_suspect = (flags & kSuspectBit) != 0,
                .holder_follows = (flags & kHolderFollowsBit) != 0};
    if (attempts.state == JobState::kHeld)
      attempts.holder = holder = in.varint_nullable_bytes().value_or(holder);
    if (attempts.state == JobState::kRetrying) attempts.retry_time = in.varlong();
    if (attempts.state == JobState::kFailed) attempts.reason = in.varint_bytes();
    if ((flags & kRedrivenBit) != 0)
      run.redriven =
          Redriven{read_span(in), {static_cast<std::uint64_t>(in.int64()), in.int64(), in.uint32()}};
  }
  return if_whole(in, std::move(runs));
}

Result<std::string> describe(std::string_view key, std::optional<std::string_view> value) {
  BATON_ASSIGN(const Key decoded, decode_key(key));
  const PartitionKey& where = decoded.partition;
  const std::string name = fmt::format(
      "{} subscription={} partition={}/{}", decoded.page ? fmt::format("page {}", *decoded.page) : "header",
      where.subscription.to_string(), where.topic_id.to_string(), where.partition);
  if (!value) return name + " deleted";
  BATON_ASSIGN(const std::string details,
               decoded.page ? describe_page(*decoded.page, *value) : describe_header(*value));
  return name + details;
}

std::string_view to_string(JobState state) {
  constexpr std::array<std::string_view, 4> kNames{"waiting", "held", "retrying", "failed"};
  return kNames.at(std::to_underlying(state));
}

}  // namespace baton::queue_topic
