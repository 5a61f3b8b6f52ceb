#include "broker/settings/principal_mapping.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/text.h"

namespace baton::broker {
namespace {

// As in Java, $1 stands for the first group, and a backslash keeps the next character from meaning anything.
std::string expand(std::string_view replacement, const std::vector<re2::StringPiece>& groups) {
  std::string name;
  for (std::size_t at = 0; at < replacement.size(); ++at) {
    const char next = at + 1 < replacement.size() ? replacement[at + 1] : '\0';
    const auto group = static_cast<std::size_t>(next - '0');
    if (replacement[at] == '$' && absl::ascii_isdigit(next) && group < groups.size()) {
      name.append(groups[group].begin(), groups[group].end());
      ++at;
    } else {
      name += replacement[at] == '\\' && next != '\0' ? replacement[++at] : replacement[at];
    }
  }
  return name;
}

}  // namespace

Result<PrincipalMapping> PrincipalMapping::parse(std::string_view text) {
  static const RE2 kRule(R"(\s*(?:(DEFAULT)|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,|$))");
  PrincipalMapping mapping;
  for (re2::StringPiece rest(trim(text)); !rest.empty();) {
    std::string is_default;
    std::string pattern;
    Rule& rule = mapping.rules_.emplace_back();
    if (!RE2::Consume(&rest, kRule, &is_default, &pattern, &rule.replacement, &rule.letter_case))
      return fail(ErrorCode::kInvalidConfig, "a list of DEFAULT and RULE:PATTERN/REPLACEMENT/");
    if (!is_default.empty()) continue;
    rule.pattern = std::make_shared<const RE2>(in_re2_syntax(pattern), RE2::Quiet);
    if (!rule.pattern->ok())
      return fail(ErrorCode::kInvalidConfig, "rules with valid patterns ({})",
                  printable(rule.pattern->error()));
    for (const auto& [name, number] : rule.pattern->NamedCapturingGroups()) {
      if (number <= 9)
        absl::StrReplaceAll({{"${" + name + "}", "$" + std::to_string(number)}}, &rule.replacement);
    }
    if (rule.replacement.contains("${"))
      return fail(ErrorCode::kInvalidConfig, "rules in which each ${{name}} is one of the first nine groups");
  }
  return mapping;
}

Result<std::string> PrincipalMapping::name_of(const std::string& subject) const {
  for (const Rule& rule : rules_) {
    if (!rule.pattern) return subject;
    const int count = rule.pattern->NumberOfCapturingGroups() + 1;
    std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
    if (!rule.pattern->Match(subject, 0, subject.size(), RE2::ANCHOR_BOTH, groups.data(), count)) continue;
    std::string name = expand(rule.replacement, groups);
    if (rule.letter_case == "L") absl::AsciiStrToLower(&name);
    if (rule.letter_case == "U") absl::AsciiStrToUpper(&name);
    return name;
  }
  return fail(ErrorCode::kSaslAuthenticationFailed,
              "none of ssl.principal.mapping.rules matches the certificate's subject {}", quote(subject));
}

}  // namespace baton::broker
