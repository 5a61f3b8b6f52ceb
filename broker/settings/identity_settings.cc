#include "broker/settings/identity_settings.h"

#include <re2/re2.h>

#include "base/acl_rules.h"
#include "base/host_kind.h"
#include "base/text.h"
#include "broker/settings/listener.h"

namespace baton::broker {
namespace {

// A text setting whose value is also kept as `parse` gives it.
template <typename Parsed>
Setting parsed_setting(std::string_view name, std::string& text, Parsed& field,
                       Result<Parsed> (*parse)(std::string_view), std::string_view meaning) {
  Setting row = text_setting(name, text, meaning);
  row.store = [store_text = row.store, &field, parse](std::string_view given) -> Status {
    BATON_ASSIGN(field, parse(given));
    return store_text(given);
  };
  return row;
}

// Semicolons part them, since a certificate's subject has commas.
Result<std::set<std::string, std::less<>>> parse_super_users(std::string_view text) {
  constexpr std::string_view kPrefix = "User:";
  std::set<std::string, std::less<>> names;
  for (const std::string_view principal : split_list(text, ';')) {
    if (!principal.starts_with(kPrefix) || principal.contains(",User:") ||
        !check_principal_name(principal.substr(kPrefix.size())))
      return fail(ErrorCode::kInvalidConfig, "principals with semicolons between, as in User:ann;User:bob");
    names.emplace(principal.substr(kPrefix.size()));
  }
  return names;
}

}  // namespace

SettingTable identity_table(IdentitySettings& settings) {
  TokenSettings& tokens = settings.tokens;
  return {
      parsed_setting("super.users", settings.super_users_text, settings.super_users, parse_super_users,
                     "The users who may do everything, whatever the rules say."),
      parsed_setting("ssl.principal.mapping.rules", settings.mapping_text, settings.mapping,
                     PrincipalMapping::parse,
                     "How a client's certificate names a user. If empty, it names none."),
      text_setting("sasl.oauthbearer.jwks.endpoint.url", tokens.keys_url,
                   "Where the keys that sign tokens are published. It turns log-ins by token on."),
      text_setting("sasl.oauthbearer.jwks.ssl.ca.location", tokens.keys_authority_file,
                   "Who signs the certificate of that server."),
      duration_setting("sasl.oauthbearer.jwks.endpoint.refresh.ms", tokens.keys_refresh_interval,
                       {1000, kMaxInt32}, "How often the keys are fetched again."),
      text_setting("sasl.oauthbearer.expected.issuer", tokens.issuer, "The issuer that a token must name."),
      list_setting("sasl.oauthbearer.expected.audience", tokens.audiences,
                   "The audiences, of which a token must name one."),
      text_setting("sasl.oauthbearer.sub.claim.name", tokens.name_claim, "The claim that names the user."),
      duration_setting<std::chrono::seconds>("sasl.oauthbearer.clock.skew.seconds", tokens.clock_skew,
                                             {0, kMaxInt32}, "How far the issuer's clock may be off."),
  };
}

Status check_tokens(const TokenSettings& settings) {
  constexpr ErrorCode kCode = ErrorCode::kInvalidConfig;
  constexpr std::string_view kUrlSetting = "sasl.oauthbearer.jwks.endpoint.url";
  const bool has_audience = !split_list(settings.audiences).empty();
  if (!settings.is_on()) {
    if (settings.issuer.empty() && !has_audience && settings.keys_authority_file.empty()) return {};
    return fail(kCode, "the sasl.oauthbearer settings have no effect without {}", kUrlSetting);
  }
  if (settings.issuer.empty() || !has_audience) {
    return fail(
        kCode,
        "{} needs sasl.oauthbearer.expected.issuer and sasl.oauthbearer.expected.audience, or tokens that "
        "were meant for other services would be accepted",
        kUrlSetting);
  }
  if (settings.keys_url.starts_with(TokenSettings::kFileScheme)) return {};
  const std::optional<WebAddress> address = WebAddress::parse(settings.keys_url);
  if (!address)
    return fail(kCode, "{} takes an https: or file: address, not {}", kUrlSetting, quote(settings.keys_url));
  if (address->origin.starts_with("https:") || is_loopback(address->host)) return {};
  return fail(kCode, "{} needs https, or anybody on the network path could sign tokens", kUrlSetting);
}

std::optional<WebAddress> WebAddress::parse(const std::string& url) {
  static const RE2 kUrl(R"((https?://(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))(?::\d{1,5})?)(/[!-~]*)?)");
  WebAddress address;
  std::string in_brackets;
  if (!RE2::FullMatch(url, kUrl, &address.origin, &in_brackets, &address.host, &address.target))
    return std::nullopt;
  address.host += in_brackets;
  if (address.target.empty()) address.target = "/";
  return address;
}

}  // namespace baton::broker
