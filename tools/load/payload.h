#pragma once

#include <baton/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Values that prove themselves: a reader can tell from the topic alone that none is damaged, repeated or out
// of order.
namespace baton::load {

// What a value begins with. The rest is text that follows from it.
struct Stamp {
  static constexpr std::size_t kBytes = 20;

  // Random, and the same for all values of one writer.
  std::uint32_t run = 0;
  // From 0, in the order of sending.
  std::uint64_t sequence = 0;
};

// Makes the values of one run. Their text looks like events in JSON, and compresses about as well.
class Payloads {
 public:
  // `size` is at least Stamp::kBytes.
  explicit Payloads(std::size_t size);

  std::uint32_t run() const { return next_.run; }
  std::uint64_t count() const { return next_.sequence; }
  // Valid until the next call.
  std::string_view next();

 private:
  Stamp next_;
  std::string value_;
};

class Verifier {
 public:
  // Nothing for a value that no Payloads made. Throws std::runtime_error if it is damaged, has been seen
  // before, or follows a later one of its run in its partition.
  std::optional<Stamp> check(PartitionIndex partition, std::string_view value);

 private:
  struct Run {
    std::vector<bool> seen;
    // By partition: one more than the last sequence there.
    std::vector<std::uint64_t> floors;
  };

  std::map<std::uint32_t, Run> runs_;
};

}  // namespace baton::load
