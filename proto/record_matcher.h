#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "proto/bytes.h"

namespace baton {

// Alternative patterns with AMQP's topic wildcards: `*` is one dot-separated word, and `#` any number.
// It reads a text once, whatever the patterns are.
class WordPatterns {
 public:
  static constexpr std::size_t kMaxPatterns = 100;
  static constexpr std::size_t kMaxPatternBytes = 255;
  static constexpr std::size_t kMaxWords = 63;

  // A failure's message continues a sentence about the pattern.
  Status add(std::string_view pattern);

  // An empty text has no words.
  bool any_fits(std::string_view text) const;

 private:
  // Bit i stands for a pattern's word i, or for having matched the words before it.
  using Places = std::uint64_t;

  struct Pattern {
    Places stars = 0;
    Places hashes = 0;
    Places end = 0;
  };

  std::vector<Pattern> patterns_;
  // Where each plain word stands, by pattern. A list ends with the last pattern that has the word.
  std::map<std::string, std::vector<Places>, std::less<>> places_of_word_;
};

// Decides which records a view keeps. Immutable, and so thread-safe.
class RecordMatcher {
 public:
  // Each condition is "key=PATTERN" or "header.NAME=PATTERN". Fails with kInvalidConfig, naming the cause.
  static Result<RecordMatcher> compile(std::span<const std::string> conditions);

  // A record must fit one pattern of every field that is named. A missing or null field fits none, and of
  // several headers with one name any may fit. Each of `headers` has a `name` and an optional `value`.
  template <typename Headers>
  bool matches(NullableBytes key, const Headers& headers) const {
    return matches_key(key) && std::ranges::all_of(headers_, [&](const auto& wanted) {
             return has_fitting(headers, wanted.first, wanted.second);
           });
  }
  bool matches_key(NullableBytes key) const { return !key_ || (key && key_->any_fits(*key)); }
  bool looks_at_headers() const { return !headers_.empty(); }

 private:
  static bool has_fitting(const auto& headers, std::string_view name, const WordPatterns& patterns) {
    // NOLINTNEXTLINE(readability-use-anyofallof): that copies the iterator, which costs more than the match.
    for (const auto& header : headers) {
      if (header.name == name && header.value && patterns.any_fits(*header.value)) return true;
    }
    return false;
  }

  Status add(std::string_view condition);

  std::optional<WordPatterns> key_;
  std::map<std::string, WordPatterns> headers_;
};

}  // namespace baton
