#include "broker/access/token_verifier.h"

#include <cjose/header.h>
#include <cjose/jws.h>
#include <cjose/util.h>

#include <absl/strings/str_split.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/credentials.h"
#include "base/text.h"

namespace baton::broker {
namespace {

constexpr ErrorCode kBadToken = ErrorCode::kSaslAuthenticationFailed;

// A token that has yet to be believed.
class SignedToken {
 public:
  static Result<SignedToken> parse(const std::string& text) {
    if (const Status valid = check_token(text); !valid) return fail(kBadToken, "{}", valid.error().message);
    const std::vector<std::string> parts = absl::StrSplit(text, '.');
    const bool is_well_formed = parts.size() == 3 && std::ranges::all_of(parts, is_base64url);
    SignedToken token(is_well_formed ? cjose_jws_import(text.data(), text.size(), nullptr) : nullptr);
    if (!token.signed_) return fail(kBadToken, "the token is not a signed JSON Web Token");
    if (token.key_type().empty()) {
      return fail(kBadToken, "the token has the algorithm {}, but must be signed with RSA or ECDSA",
                  quote(token.header(CJOSE_HDR_ALG)));
    }
    if (char* const demands = cjose_header_get_raw(token.headers(), "crit", nullptr)) {
      cjose_get_dealloc()(demands);
      return fail(kBadToken, "the token has critical extensions");
    }
    return token;
  }

  bool names_one_of(const SigningKeys::Set& keys) const {
    return std::ranges::any_of(keys, [this](const SigningKeys::Key& key) { return names(key); });
  }

  Result<nlohmann::json> claims(const SigningKeys::Set& keys) const {
    if (!names_one_of(keys))
      return fail(kBadToken, "the token's key {} is not one of the issuer's", quote(header(CJOSE_HDR_KID)));
    // The key decides the algorithm. The token can only agree.
    const auto has_signed = [this](const SigningKeys::Key& key) {
      return names(key) && key.type == key_type() &&
             (key.algorithm.empty() || key.algorithm == header(CJOSE_HDR_ALG)) &&
             cjose_jws_verify(signed_.get(), key.material.get(), nullptr);
    };
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    if (std::ranges::none_of(keys, has_signed) ||
        !cjose_jws_get_plaintext(signed_.get(), &bytes, &size, nullptr))
      return fail(kBadToken, "the token's signature is not the issuer's");
    return nlohmann::json::parse(bytes, bytes + size, nullptr, /*allow_exceptions=*/false);
  }

 private:
  explicit SignedToken(cjose_jws_t* imported) : signed_(imported, cjose_jws_release) {}

  cjose_header_t* headers() const { return cjose_jws_get_protected(signed_.get()); }
  std::string_view header(const char* name) const {
    const char* value = cjose_header_get(headers(), name, nullptr);
    return value != nullptr ? value : "";
  }
  // Empty for "none", and for the algorithms that would take a public key for a shared secret.
  std::string_view key_type() const {
    const std::string_view algorithm = header(CJOSE_HDR_ALG);
    if (algorithm.starts_with("RS") || algorithm.starts_with("PS")) return "RSA";
    return algorithm.starts_with("ES") ? "EC" : "";
  }
  bool names(const SigningKeys::Key& key) const {
    return header(CJOSE_HDR_KID).empty() || header(CJOSE_HDR_KID) == key.id;
  }

  std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> signed_;
};

Result<TokenVerifier::Holder> check_claims(const nlohmann::json& claims, const TokenSettings& settings) {
  const auto claim = [&](const std::string& name) {
    return claims.contains(name) ? claims[name] : nlohmann::json();
  };
  if (claim("iss") != settings.issuer)
    return fail(kBadToken, "the token's issuer is not sasl.oauthbearer.expected.issuer");
  const nlohmann::json audiences =
      claim("aud").is_array() ? claim("aud") : nlohmann::json::array({claim("aud")});
  const auto is_named = [&](std::string_view audience) {
    return std::find(audiences.begin(), audiences.end(), std::string(audience)) != audiences.end();
  };
  if (std::ranges::none_of(split_list(settings.audiences), is_named))
    return fail(kBadToken, "the token's audience is not in sasl.oauthbearer.expected.audience");

  using Seconds = std::chrono::duration<double>;
  const auto from_now = [&](const std::string& name) {
    return Seconds(claim(name).get<double>()) - Millis(wall_now());
  };
  if (!claim("exp").is_number()) return fail(kBadToken, "the token does not say when it expires");
  const Seconds left = from_now("exp") + settings.clock_skew;
  if (left <= Seconds::zero())
    return fail(kBadToken, "the token expired {:.0f} s ago", -Seconds(from_now("exp")).count());
  if (claims.contains("nbf") && (!claim("nbf").is_number() || from_now("nbf") > settings.clock_skew))
    return fail(kBadToken, "the token is not valid yet");

  const nlohmann::json name = claim(settings.name_claim);
  if (!name.is_string()) return fail(kBadToken, "the token lacks the claim {}", quote(settings.name_claim));
  // No connection lasts longer, and this much fits every clock.
  constexpr Seconds kLongest = std::chrono::years(10);
  return TokenVerifier::Holder{name.get<std::string>(), std::chrono::ceil<Millis>(std::min(left, kLongest))};
}

}  // namespace

void TokenVerifier::verify(const std::string& token, Callback<Result<Holder>> done) {
  const Result<SignedToken> parsed = SignedToken::parse(token);
  if (!parsed) return done(std::unexpected(parsed.error()));
  const auto judge = [this](const SignedToken& each) -> Result<Holder> {
    BATON_ASSIGN(const nlohmann::json claims, each.claims(*keys_.current()));
    return check_claims(claims, settings_);
  };
  if (parsed->names_one_of(*keys_.current())) return done(judge(*parsed));
  // Only the text waits, since a parsed header can be many times as large.
  keys_.refresh([this, judge, token, done = std::move(done)](Status fetched) mutable {
    if (fetched) return done(judge(*SignedToken::parse(token)));
    // A node that has yet to get any key refuses good tokens too, so its clients must try again.
    if (fetched.error().code == ErrorCode::kNetworkException && !keys_.current()->empty())
      fetched.error().code = kBadToken;
    done(std::unexpected(fetched.error()));
  });
}

}  // namespace baton::broker
