#include "broker/settings/environment.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

namespace baton::broker {
namespace {

constexpr std::string_view kPrefix = "BATON_";
// Secrets, and what belongs to the command lines of batond and baton.
constexpr auto kNotSettings = std::to_array<std::string_view>(
    {kAdminPasswordVariable, kClusterSecretVariable, kAlternateSecretVariable, kEtcdPasswordVariable,
     "BATON_CONFIG", "BATON_BROKERS", "BATON_USER", "BATON_PASSWORD", "BATON_TOKEN_FILE", "BATON_CA",
     "BATON_CERT", "BATON_KEY"});

std::string variable_for(std::string_view setting) {
  std::string variable(kPrefix);
  for (const char c : setting) variable += c == '.' ? '_' : static_cast<char>(std::toupper(c));
  return variable;
}

}  // namespace

Result<EnvironmentSettings> read_environment_settings() {
  const std::vector<std::string_view> names = node_setting_names();
  EnvironmentSettings found;
  std::map<std::string_view, std::string> seen;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (!entry.starts_with(kPrefix) || !entry.contains('=')) continue;
    const std::string variable(entry.substr(0, entry.find('=')));
    const auto name = std::ranges::find(names, variable, variable_for);
    if (name == names.end()) {
      if (std::ranges::count(kNotSettings, variable) == 0) found.unknown_variables.push_back(variable);
      continue;
    }
    if (const auto [first, is_new] = seen.emplace(canonical_setting_name(*name), variable); !is_new) {
      return fail(ErrorCode::kInvalidConfig, "{} sets the same thing as {}; keep one of them", variable,
                  first->second);
    }
    found.assignments.push_back(
        {std::string(*name), std::string(entry.substr(variable.size() + 1)), variable});
  }
  return found;
}

}  // namespace baton::broker
