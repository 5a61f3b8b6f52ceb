#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/clock.h"
#include "broker/settings/principal_mapping.h"
#include "broker/settings/setting.h"

// Who clients are when they have no password, and who is above the rules.
namespace baton::broker {

struct TokenSettings {
  static constexpr std::string_view kFileScheme = "file:";

  bool is_on() const { return !keys_url.empty(); }

  std::string keys_url;
  std::string keys_authority_file;
  Millis keys_refresh_interval = std::chrono::minutes(5);
  std::string issuer;
  std::string audiences;  // With commas between.
  std::string name_claim = "sub";
  Millis clock_skew = std::chrono::seconds(30);
};

struct IdentitySettings {
  // Whether any of it is set. None of it has an effect unless clients must log in.
  bool is_used() const { return !mapping.is_empty() || !super_users.empty() || tokens.is_on(); }

  PrincipalMapping mapping;  // If it is empty, a certificate identifies nobody.
  std::set<std::string, std::less<>> super_users;
  TokenSettings tokens;
  // As they were given.
  std::string mapping_text;
  std::string super_users_text;
};

SettingTable identity_table(IdentitySettings& settings);

// Fails with kInvalidConfig for settings that would let in tokens meant for others, or forged ones.
Status check_tokens(const TokenSettings& settings);

// An http or https address, as "https://host:port" and "/path?query".
struct WebAddress {
  static std::optional<WebAddress> parse(const std::string& url);

  std::string origin;
  std::string host;
  std::string target;
};

}  // namespace baton::broker
