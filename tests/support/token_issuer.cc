#include "tests/support/token_issuer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

#include "base/base64.h"
#include "tests/support/authority.h"

namespace baton::test {
namespace {

constexpr std::size_t kCurveBytes = 32;

// From a DER sequence of two integers to the two side by side, as a token has them.
std::string as_pair_of_numbers(std::string_view encoded) {
  std::string pair;
  for (encoded.remove_prefix(2); !encoded.empty(); encoded.remove_prefix(2 + encoded[1])) {
    const std::string padded = std::string(kCurveBytes, '\0') + std::string(encoded.substr(2, encoded[1]));
    pair += padded.substr(padded.size() - kCurveBytes);
  }
  return pair;
}

}  // namespace

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string seconds_from_now(int seconds) { return std::to_string((wall_now() / 1000) + seconds); }

void TokenIssuer::add_key(const std::string& id, const std::string& algorithm) {
  const std::string file = folder_.path() / id;
  const bool is_curve = algorithm == "ES256";
  openssl({"genpkey", "-out", file, "-algorithm", is_curve ? "EC" : "RSA", "-pkeyopt",
           is_curve ? "ec_paramgen_curve:P-256" : "rsa_keygen_bits:2048"});
  // It ends with the two coordinates, or with the modulus and five bytes for the exponent.
  const std::string encoded = openssl({"pkey", "-in", file, "-pubout", "-outform", "DER"});
  const auto part = [&](std::size_t from_end, std::size_t size) {
    return to_base64url(encoded.substr(encoded.size() - from_end, size));
  };
  const std::string numbers =
      is_curve ? fmt::format(R"("kty":"EC","crv":"P-256","x":"{}","y":"{}")",
                             part(2 * kCurveBytes, kCurveBytes), part(kCurveBytes, kCurveBytes))
               : fmt::format(R"("kty":"RSA","e":"AQAB","n":"{}")", part(256 + 5, 256));
  keys_[id] = {algorithm, fmt::format(R"({{"kid":"{}","use":"sig","alg":"{}",{}}})", id, algorithm, numbers)};
  publish();
}

void TokenIssuer::withdraw_key(const std::string& id) {
  keys_.at(id).published.clear();
  publish();
}

void TokenIssuer::publish() const {
  std::vector<std::string> published;
  for (const auto& [id, key] : keys_) {
    if (!key.published.empty()) published.push_back(key.published);
  }
  std::ofstream(folder_.path() / "draft") << fmt::format(R"({{"keys":[{}]}})", fmt::join(published, ","));
  std::filesystem::rename(folder_.path() / "draft", keys_file());
}

Settings TokenIssuer::settings() const {
  return {{"sasl.oauthbearer.jwks.endpoint.url", "file://" + keys_file().string()},
          {"sasl.oauthbearer.expected.issuer", "https://issuer.example"},
          {"sasl.oauthbearer.expected.audience", "kafka,baton"}};
}

std::string TokenIssuer::token_for(const std::string& user, Settings changes,
                                   const std::string& key_id) const {
  changes.insert({{"sub", '"' + user + '"'},
                  {"iss", R"("https://issuer.example")"},
                  {"aud", R"(["mail","baton"])"},
                  {"iat", seconds_from_now(0)},
                  {"exp", seconds_from_now(3600)}});
  std::vector<std::string> claims;
  for (const auto& [name, json] : changes) {
    if (!json.empty()) claims.push_back(fmt::format(R"("{}":{})", name, json));
  }
  const std::string& algorithm = keys_.at(key_id).algorithm;
  const std::string text = to_base64url(fmt::format(R"({{"alg":"{}","kid":"{}"}})", algorithm, key_id)) +
                           "." + to_base64url(fmt::format("{{{}}}", fmt::join(claims, ",")));
  Arguments command{"dgst", "-sha256", "-sign", folder_.path() / key_id};
  if (algorithm == "PS256")
    command.insert(command.end(), {"-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_pss_saltlen:digest"});
  const std::string signature = openssl(command, text);
  return text + "." + to_base64url(algorithm == "ES256" ? as_pair_of_numbers(signature) : signature);
}

}  // namespace baton::test
