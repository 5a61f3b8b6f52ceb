#include "proto/record_matcher.h"

#include <array>

#include "base/text.h"

namespace baton {
namespace {

constexpr std::string_view kKeyField = "key";
constexpr std::string_view kHeaderPrefix = "header.";
constexpr std::size_t kMaxHeaderNameBytes = 255;
constexpr ErrorCode kMalformed = ErrorCode::kInvalidConfig;

// The words of a text, one at a time.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text), has_more_(!text.empty()) {}

  std::optional<std::string_view> next() {
    if (!has_more_) return std::nullopt;
    const std::string_view word = rest_.substr(0, rest_.find('.'));
    has_more_ = word.size() < rest_.size();
    rest_.remove_prefix(word.size() + (has_more_ ? 1 : 0));
    return word;
  }

 private:
  std::string_view rest_;
  bool has_more_;
};

Result<std::vector<std::string_view>> words_of_pattern(std::string_view pattern) {
  if (pattern.empty()) return fail(kMalformed, "has no pattern after the =");
  if (pattern.size() > WordPatterns::kMaxPatternBytes) {
    return fail(kMalformed, "has a pattern of {} bytes; the limit is {}", pattern.size(),
                WordPatterns::kMaxPatternBytes);
  }
  std::vector<std::string_view> words;
  for (Words all(pattern); const auto word = all.next();) {
    if (word->empty()) return fail(kMalformed, "has an empty word: a dot must stand between two words");
    if (word->size() > 1 && word->find_first_of("*#") != std::string_view::npos) {
      return fail(kMalformed, "has a wildcard inside {}: * and # stand for whole words, as in order.*",
                  quote(*word));
    }
    // Two in a row say no more than one, and one step past a # is then enough.
    if (*word != "#" || words.empty() || words.back() != "#") words.push_back(*word);
  }
  if (words.size() <= WordPatterns::kMaxWords) return words;
  return fail(kMalformed, "has {} words; the limit is {}", words.size(), WordPatterns::kMaxWords);
}

}  // namespace

Status WordPatterns::add(std::string_view pattern) {
  if (patterns_.size() == kMaxPatterns) return fail(kMalformed, "is one too many");
  BATON_ASSIGN(const std::vector<std::string_view> words, words_of_pattern(pattern));
  Pattern& added = patterns_.emplace_back();
  Places place = 1;
  for (const std::string_view word : words) {
    if (word == "*") {
      added.stars |= place;
    } else if (word == "#") {
      added.hashes |= place;
    } else {
      std::vector<Places>& places = places_of_word_[std::string(word)];
      places.resize(patterns_.size());
      places.back() |= place;
    }
    place <<= 1U;
  }
  added.end = place;
  return {};
}

// Follows every way of matching at once, so it never goes back.
bool WordPatterns::any_fits(std::string_view text) const {
  const auto past_hashes = [](Places places, const Pattern& pattern) {
    return places | ((places & pattern.hashes) << 1U);
  };
  std::array<Places, kMaxPatterns>
      reached;  // NOLINT(*-member-init): clearing it would cost more than a match.
  const std::size_t count = patterns_.size();
  for (std::size_t i = 0; i < count; ++i) reached[i] = past_hashes(1, patterns_[i]);

  for (Words words(text); const auto word = words.next();) {
    const auto known = places_of_word_.find(*word);
    const auto places = known == places_of_word_.end() ? std::span<const Places>() : known->second;
    Places any_reached = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Pattern& pattern = patterns_[i];
      const Places fitting = pattern.stars | (i < places.size() ? places[i] : 0);
      reached[i] = past_hashes(((reached[i] & fitting) << 1U) | (reached[i] & pattern.hashes), pattern);
      any_reached |= reached[i];
    }
    if (any_reached == 0) return false;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if ((reached[i] & patterns_[i].end) != 0) return true;
  }
  return false;
}

Result<RecordMatcher> RecordMatcher::compile(std::span<const std::string> conditions) {
  if (conditions.size() > WordPatterns::kMaxPatterns) {
    return fail(kMalformed, "there are {} patterns; the limit is {}", conditions.size(),
                WordPatterns::kMaxPatterns);
  }
  RecordMatcher matcher;
  for (const std::string& condition : conditions) {
    if (const Status added = matcher.add(condition); !added) {
      return fail(kMalformed, "the match {} {}", quote(condition), added.error().message);
    }
  }
  return matcher;
}

Status RecordMatcher::add(std::string_view condition) {
  if (!is_utf8(condition)) return fail(kMalformed, "is not UTF-8");
  if (condition.contains(';')) return fail(kMalformed, "has a ; in it: give each pattern on its own");
  const std::size_t equals = condition.find('=');
  const std::string_view field = trim(condition.substr(0, equals));
  const bool is_header = field.starts_with(kHeaderPrefix) && field.size() > kHeaderPrefix.size();
  if (equals == std::string_view::npos || (!is_header && field != kKeyField)) {
    return fail(kMalformed, "must be key=PATTERN or header.NAME=PATTERN");
  }
  const std::string_view pattern = trim(condition.substr(equals + 1));
  if (!is_header) return (key_ ? *key_ : key_.emplace()).add(pattern);

  const std::string_view name = field.substr(kHeaderPrefix.size());
  if (name.size() > kMaxHeaderNameBytes) {
    return fail(kMalformed, "names a header of {} bytes; the limit is {}", name.size(), kMaxHeaderNameBytes);
  }
  return headers_[std::string(name)].add(pattern);
}

}  // namespace baton
