#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace baton::broker {

// Kafka's ssl.principal.mapping.rules, which turn a certificate's subject into a user's name. Thread-safe.
class PrincipalMapping {
 public:
  // Rules with commas between, each DEFAULT or RULE:PATTERN/REPLACEMENT/ with an optional L or U for the
  // case. Fails as Setting::store does.
  static Result<PrincipalMapping> parse(std::string_view text);

  bool is_empty() const { return rules_.empty(); }
  // By the first rule that matches the whole subject. Fails with kSaslAuthenticationFailed if none does.
  Result<std::string> name_of(const std::string& subject) const;

 private:
  struct Rule {
    std::shared_ptr<const re2::RE2> pattern;  // Null for DEFAULT, which keeps the subject.
    std::string replacement{};
    std::string letter_case{};
  };

  std::vector<Rule> rules_;
};

}  // namespace baton::broker
