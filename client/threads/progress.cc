#include "client/threads/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "proto/crc32c.h"

namespace baton::client {
namespace {

// A digit holds five bits of a gap, the lowest first. One from the upper half says that more follow.
constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr int kDigitBits = 5;
constexpr std::size_t kRadix = std::size_t{1} << kDigitBits;
constexpr int kOffsetBits = std::numeric_limits<Offset>::digits;
constexpr std::size_t kLongestGap = (kOffsetBits + kDigitBits - 1) / kDigitBits;

struct Note {
  Progress progress;
  Lineage lineage;
};

std::string heading_for(Offset offset) { return fmt::format("baton-window/1:{}:", offset); }

std::string to_metadata(Offset offset, const Lineage& lineage, std::string_view gaps) {
  const std::string body =
      fmt::format("{}{}:{}:{}", heading_for(offset), lineage.topic_id, lineage.epoch, gaps);
  return fmt::format("{}:{:08x}", body, crc32c(body));
}

void append_gap(std::string& text, std::int64_t gap) {
  auto rest = static_cast<std::uint64_t>(gap);
  for (; rest >= kRadix; rest /= kRadix) text += kDigits[kRadix + (rest % kRadix)];
  text += kDigits[rest];
}

// Removes a gap from the front of `text`. Nothing unless it is whole, and from 1 to `most`.
std::optional<std::int64_t> take_gap(std::string_view& text, std::int64_t most) {
  std::int64_t gap = 0;
  for (int shift = 0; shift < kOffsetBits && !text.empty(); shift += kDigitBits) {
    const std::size_t digit = kDigits.find(text.front());
    text.remove_prefix(1);
    const auto bits = static_cast<std::int64_t>(digit % kRadix);
    if (digit == std::string_view::npos || bits > (most - gap) >> shift) break;
    gap += bits << shift;
    if (digit < kRadix) return gap > 0 ? std::optional(gap) : std::nullopt;
  }
  return std::nullopt;
}

// Removes the text up to the first colon, and that colon.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::optional<Note> parse(Offset offset, std::string_view metadata) {
  const std::string heading = heading_for(offset);
  if (offset < 0 || !metadata.starts_with(heading)) return std::nullopt;
  std::string_view fields = metadata.substr(heading.size());
  Lineage lineage{.topic_id = std::string(take_field(fields))};
  const std::string_view epoch = take_field(fields);
  std::from_chars(epoch.data(), epoch.data() + epoch.size(), lineage.epoch);
  std::string_view gaps = take_field(fields);
  // Writing it again checks the form of every field, and the checksum.
  if (gaps.size() > kMaxGapDigits + kLongestGap || metadata != to_metadata(offset, lineage, gaps))
    return std::nullopt;

  Progress progress{.end = offset};
  while (!gaps.empty()) {
    const auto gap = take_gap(gaps, std::numeric_limits<Offset>::max() - progress.end);
    if (!gap) return std::nullopt;
    progress.unfinished.push_back(progress.end);
    progress.end += *gap;
  }
  return Note{progress, lineage};
}

Note note_of(const OffsetAndMetadata& commit) {
  return parse(commit.offset, commit.metadata)
      .value_or(Note{{.end = commit.offset}, {.epoch = commit.leader_epoch}});
}

}  // namespace

std::size_t gap_digits(std::int64_t gap) {
  std::string text;
  append_gap(text, gap);
  return text.size();
}

OffsetAndMetadata to_commit(const Progress& progress, const Lineage& lineage) {
  const Offset first = progress.first_to_read();
  if (progress.unfinished.empty()) return {.offset = first, .metadata = ""};

  std::string gaps;
  Offset previous = first;
  for (const Offset offset : std::span(progress.unfinished).subspan(1)) {
    append_gap(gaps, offset - previous);
    previous = offset;
  }
  append_gap(gaps, progress.end - previous);
  return {.offset = first, .metadata = to_metadata(first, lineage, gaps)};
}

Progress from_commit(const OffsetAndMetadata& commit) { return note_of(commit).progress; }

Lineage lineage_of(const OffsetAndMetadata& commit) { return note_of(commit).lineage; }

}  // namespace baton::client
