#include "client/threads/progress.h"

#include <fmt/core.h>

#include <limits>
#include <optional>
#include <span>
#include <string>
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

std::string heading_for(Offset offset) { return fmt::format("baton-window/1:{}:", offset); }

std::string to_metadata(Offset offset, std::string_view gaps) {
  const std::string body = heading_for(offset).append(gaps);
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

std::optional<Progress> parse(Offset offset, std::string_view metadata) {
  const std::string heading = heading_for(offset);
  if (offset < 0 || !metadata.starts_with(heading)) return std::nullopt;
  std::string_view gaps = metadata.substr(heading.size());
  gaps = gaps.substr(0, gaps.find(':'));
  if (gaps.size() > kMaxGapDigits + kLongestGap || metadata != to_metadata(offset, gaps)) return std::nullopt;

  Progress progress{.end = offset};
  while (!gaps.empty()) {
    const auto gap = take_gap(gaps, std::numeric_limits<Offset>::max() - progress.end);
    if (!gap) return std::nullopt;
    progress.unfinished.push_back(progress.end);
    progress.end += *gap;
  }
  return progress;
}

}  // namespace

std::size_t gap_digits(std::int64_t gap) {
  std::string text;
  append_gap(text, gap);
  return text.size();
}

OffsetAndMetadata to_commit(const Progress& progress) {
  const Offset first = progress.first_to_read();
  if (progress.unfinished.empty()) return {.offset = first, .metadata = ""};

  std::string gaps;
  Offset previous = first;
  for (const Offset offset : std::span(progress.unfinished).subspan(1)) {
    append_gap(gaps, offset - previous);
    previous = offset;
  }
  append_gap(gaps, progress.end - previous);
  return {.offset = first, .metadata = to_metadata(first, gaps)};
}

Progress from_commit(const OffsetAndMetadata& commit) {
  return parse(commit.offset, commit.metadata).value_or(Progress{.end = commit.offset});
}

}  // namespace baton::client
