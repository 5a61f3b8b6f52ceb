#include "tools/load/payload.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "proto/bytes.h"
#include "proto/crc32c.h"

namespace baton::load {
namespace {

// A stamp is this mark, the run, the sequence, and a checksum of those and the value's size.
constexpr std::string_view kMark = "\xb7\x0b\xe4\x01";
constexpr std::size_t kRunPosition = 4;
constexpr std::size_t kSequencePosition = 8;
constexpr std::size_t kChecksumPosition = 16;

// Longer than a codec looks back, and short enough to stay in the processor's cache.
constexpr std::size_t kTextBytes = std::size_t{512} << 10;
// Bounds the verifier's memory, at 8 GiB for a run that has really sent so many.
constexpr std::uint64_t kMaxSequence = std::uint64_t{1} << 36;

// The same in every release, since one may read what another wrote.
const std::string& event_text() {
  static const std::string text = [] {
    std::minstd_rand random;
    std::string events;
    while (events.size() < kTextBytes) {
      const auto shop = random() % 500;
      const auto basket = random() % 10'000'000;
      const auto cents = random() % 20'000;
      events += fmt::format(R"({{"type":"checkout","shop":{},"basket":{},"cents":{}}})", shop, basket, cents);
    }
    events.resize(kTextBytes);
    return events;
  }();
  return text;
}

// Calls `visit(position, piece)` for the pieces of the text that follows the stamp in such a value.
template <typename Visit>
void for_each_piece(std::uint64_t sequence, std::size_t size, const Visit& visit) {
  const std::string_view text = event_text();
  std::size_t from = sequence * size % kTextBytes;
  for (std::size_t position = Stamp::kBytes; position < size; from = 0) {
    const std::string_view piece = text.substr(from, size - position);
    visit(position, piece);
    position += piece.size();
  }
}

std::uint32_t stamp_checksum(std::string_view value) {
  return crc32c(value.substr(0, kChecksumPosition), static_cast<std::uint32_t>(value.size()));
}

[[noreturn]] void fail_check(const Stamp& stamp, PartitionIndex partition, std::string_view fault) {
  throw std::runtime_error(fmt::format("record {} of run {:08x}, in partition {}, {}", stamp.sequence,
                                       stamp.run, partition, fault));
}

}  // namespace

Payloads::Payloads(std::size_t size) : next_{.run = std::random_device()()}, value_(size, '\0') {
  std::ranges::copy(kMark, value_.begin());
  store_big_endian(&value_[kRunPosition], next_.run);
}

std::string_view Payloads::next() {
  store_big_endian(&value_[kSequencePosition], next_.sequence);
  store_big_endian(&value_[kChecksumPosition], stamp_checksum(value_));
  for_each_piece(next_.sequence++, value_.size(), [this](std::size_t position, std::string_view piece) {
    piece.copy(&value_[position], piece.size());
  });
  return value_;
}

std::optional<Stamp> Verifier::check(PartitionIndex partition, std::string_view value) {
  if (value.size() < Stamp::kBytes || !value.starts_with(kMark)) return std::nullopt;
  const Stamp stamp{load_big_endian<std::uint32_t>(&value[kRunPosition]),
                    load_big_endian<std::uint64_t>(&value[kSequencePosition])};
  bool is_intact = load_big_endian<std::uint32_t>(&value[kChecksumPosition]) == stamp_checksum(value) &&
                   stamp.sequence < kMaxSequence;
  for_each_piece(stamp.sequence, value.size(), [&](std::size_t position, std::string_view piece) {
    is_intact = is_intact && value.substr(position, piece.size()) == piece;
  });
  if (!is_intact) fail_check(stamp, partition, "is damaged");

  Run& run = runs_[stamp.run];
  if (stamp.sequence >= run.seen.size()) run.seen.resize(stamp.sequence + 1 + run.seen.size() / 2);
  if (run.seen[stamp.sequence]) fail_check(stamp, partition, "has come twice");
  run.seen[stamp.sequence] = true;

  const auto index = static_cast<std::size_t>(partition);
  if (index >= run.floors.size()) run.floors.resize(index + 1);
  if (stamp.sequence < run.floors[index]) fail_check(stamp, partition, "has come after a later one");
  run.floors[index] = stamp.sequence + 1;
  return stamp;
}

}  // namespace baton::load
