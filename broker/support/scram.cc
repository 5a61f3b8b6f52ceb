#include "broker/support/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <ranges>
#include <vector>

#include "base/base64.h"

namespace baton::broker {
namespace {

const EVP_MD* algorithm(Hash hash) { return hash == Hash::kSha256 ? EVP_sha256() : EVP_sha512(); }

std::string room_for(Hash hash) {
  return std::string(static_cast<std::size_t>(EVP_MD_get_size(algorithm(hash))), '\0');
}

unsigned char* output(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
const unsigned char* input(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
int length(std::string_view bytes) { return static_cast<int>(bytes.size()); }

Credential::Keys derive(Hash hash, std::string_view password, const std::string& salt,
                        std::int32_t iterations) {
  return Credential::Keys::of_salted_password(hash, salt_password(hash, password, salt, iterations), salt,
                                              iterations);
}

std::vector<std::string_view> fields_of(std::string_view message) {
  std::vector<std::string_view> fields;
  for (const auto field : std::views::split(message, ',')) fields.emplace_back(field.begin(), field.end());
  return fields;
}

std::unexpected<Failure> malformed(std::string_view cause) {
  return fail(ErrorCode::kSaslAuthenticationFailed, "a SCRAM message {}", cause);
}

}  // namespace

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  BATON_CHECK(RAND_bytes(output(bytes), length(bytes)) == 1);
  return bytes;
}

std::string digest(Hash hash, std::string_view bytes) {
  std::string result = room_for(hash);
  BATON_CHECK(EVP_Digest(bytes.data(), bytes.size(), output(result), nullptr, algorithm(hash), nullptr) == 1);
  return result;
}

std::string hmac(Hash hash, std::string_view key, std::string_view bytes) {
  std::string result = room_for(hash);
  BATON_CHECK(HMAC(algorithm(hash), key.data(), length(key), input(bytes), bytes.size(), output(result),
                   nullptr) != nullptr);
  return result;
}

std::string salt_password(Hash hash, std::string_view password, std::string_view salt,
                          std::int32_t iterations) {
  std::string salted = room_for(hash);
  BATON_CHECK(PKCS5_PBKDF2_HMAC(password.data(), length(password), input(salt), length(salt), iterations,
                                algorithm(hash), length(salted), output(salted)) == 1);
  return salted;
}

bool equals_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Credential::Keys Credential::Keys::of_salted_password(Hash hash, std::string_view salted, std::string salt,
                                                      std::int32_t iterations) {
  return {std::move(salt), iterations, digest(hash, hmac(hash, salted, "Client Key")),
          hmac(hash, salted, "Server Key")};
}

Credential Credential::of(std::string_view password) {
  const std::string salt = random_bytes(kSaltBytes);
  return {derive(Hash::kSha256, password, salt, kIterations),
          derive(Hash::kSha512, password, salt, kIterations)};
}

bool Credential::fits(std::string_view password) const {
  const Keys& known = keys(plain_hash());
  return equals_in_constant_time(derive(plain_hash(), password, known.salt, known.iterations).stored,
                                 known.stored);
}

// "n,[a=USER],n=USER,r=NONCE[,...]". No user's name has a character that needs escaping.
Result<ScramExchange> ScramExchange::begin(Hash hash, std::string_view client_first) {
  const std::vector<std::string_view> fields = fields_of(client_first);
  if (fields.size() < 4 || !fields[2].starts_with("n=") || !fields[3].starts_with("r="))
    return malformed("is malformed");
  if (fields[0] != "n" && fields[0] != "y")
    return malformed("asks for channel binding, which is not offered");
  ScramExchange exchange;
  exchange.hash_ = hash;
  exchange.user_ = fields[2].substr(2);
  if (!fields[1].empty() && fields[1] != "a=" + exchange.user_)
    return malformed("asks to act as another user");
  exchange.header_ = fmt::format("{},{},", fields[0], fields[1]);
  exchange.nonce_ = fields[3].substr(2);
  exchange.transcript_ = client_first.substr(exchange.header_.size());
  return exchange;
}

std::string ScramExchange::challenge(const Credential& credential, std::string_view server_nonce) {
  nonce_ += server_nonce;
  std::string message = fmt::format("r={},s={},i={}", nonce_, to_base64(credential.keys(hash_).salt),
                                    credential.keys(hash_).iterations);
  transcript_ += "," + message;
  return message;
}

// "c=HEADER,r=NONCE[,...],p=PROOF". librdkafka before 2.6.1 puts its own nonce before the whole one.
Result<std::optional<std::string>> ScramExchange::verify(const Credential& credential,
                                                         std::string_view client_final) const {
  const std::vector<std::string_view> fields = fields_of(client_final);
  if (fields.size() < 3 || !fields[1].starts_with("r=") || !fields.back().starts_with("p="))
    return malformed("is malformed");
  if (fields[0] != "c=" + to_base64(header_) || !fields[1].ends_with(nonce_))
    return malformed("belongs to another log-in");

  const Credential::Keys& keys = credential.keys(hash_);
  const std::string transcript =
      fmt::format("{},{}", transcript_, client_final.substr(0, client_final.rfind(',')));
  std::string client_key = hmac(hash_, keys.stored, transcript);
  const std::string proof = from_base64(fields.back().substr(2)).value_or("");
  if (proof.size() != client_key.size()) return malformed("has a proof of the wrong size");
  for (std::size_t i = 0; i < proof.size(); ++i) client_key[i] = static_cast<char>(client_key[i] ^ proof[i]);
  if (!equals_in_constant_time(digest(hash_, client_key), keys.stored)) return std::nullopt;
  return "v=" + to_base64(hmac(hash_, keys.server, transcript));
}

}  // namespace baton::broker
