#pragma once

#include <span>
#include <string>
#include <string_view>

namespace baton::test::differential {

struct Answers {
  std::string call;
  std::string kafka;
  std::string baton;
};

struct KnownDifference {
  // Words of the sentence in docs/kafka.md that tells users of it.
  std::string_view documented_as;
  // Regular expressions, each of which must be found in that part of the Answers.
  Answers pattern;
  bool changes_what_is_stored = false;
};

std::span<const KnownDifference> known_differences();
// Null if there is none.
const KnownDifference* find_known_difference(const Answers& answers);

}  // namespace baton::test::differential
