#pragma once

#include <algorithm>
#include <random>
#include <ranges>
#include <span>
#include <string>
#include <vector>

// Patterns as their definition reads, with no regard for speed, and random ones to try.
namespace baton::test::views {

inline std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, '.')) words.emplace_back(word.begin(), word.end());
  return words;
}

// NOLINTNEXTLINE(misc-no-recursion): the texts have a few words.
inline bool words_fit(std::span<const std::string> pattern, std::span<const std::string> text) {
  if (pattern.empty()) return text.empty();
  if (pattern.front() == "#") {
    return words_fit(pattern.subspan(1), text) || (!text.empty() && words_fit(pattern, text.subspan(1)));
  }
  return !text.empty() && (pattern.front() == "*" || pattern.front() == text.front()) &&
         words_fit(pattern.subspan(1), text.subspan(1));
}

inline bool fits_by_hand(std::string_view pattern, std::string_view text) {
  return words_fit(words_of(pattern), words_of(text));
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  std::string text() { return words({"a", "b", "ab", ""}, below(4)); }
  std::string pattern() { return words({"a", "b", "*", "#"}, 1 + below(3)); }

 private:
  std::string words(const std::vector<std::string>& choices, int count) {
    std::string text;
    for (int i = 0; i < count; ++i)
      text += (i > 0 ? "." : "") + choices[below(static_cast<int>(choices.size()))];
    return text;
  }

  std::mt19937 random_;
};

}  // namespace baton::test::views
