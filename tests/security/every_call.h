#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "tests/security/vault.h"

namespace baton::test::security {

enum class Verdict : std::uint8_t { kNotLoggedIn, kDenied, kServed };

// One call of a door.
struct Row {
  // Exactly what it takes. With none, any user is served.
  Needs needs;
  // An empty user is nobody.
  std::function<Verdict(const std::string& user)> try_as;
  bool is_for_anybody = false;
};

// Fails unless `table` has exactly `calls`. Tries each as nobody, as a user without rules, as users who each
// lack one of its needs, and as one who has just those.
inline void check_every_call(Admin& admin, const std::set<std::string>& calls,
                             const std::map<std::string, Row>& table) {
  std::set<std::string> listed;
  for (const auto& [call, row] : table) listed.insert(call);
  REQUIRE(listed == calls);

  const std::string without_rules = add_user(admin, {});
  for (const auto& [call, row] : table) {
    INFO(call);
    CHECK(row.try_as("") == (row.is_for_anybody ? Verdict::kServed : Verdict::kNotLoggedIn));
    if (!row.needs.empty()) CHECK(row.try_as(without_rules) == Verdict::kDenied);
    for (std::size_t lacking = 0; row.needs.size() > 1 && lacking < row.needs.size(); ++lacking) {
      Needs others = row.needs;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(lacking));
      CHECK(row.try_as(add_user(admin, others)) == Verdict::kDenied);
    }
    CHECK(row.try_as(row.needs.empty() ? without_rules : add_user(admin, row.needs)) == Verdict::kServed);
  }
}

}  // namespace baton::test::security
