#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// SCRAM (RFC 5802) from the server's side. As in Kafka, passwords are taken as they are, without SASLprep.
namespace baton::broker {

enum class Hash : std::uint8_t { kSha256, kSha512 };

std::string random_bytes(std::size_t count);
std::string digest(Hash hash, std::string_view bytes);
std::string hmac(Hash hash, std::string_view key, std::string_view bytes);
// Takes as long wherever they differ.
bool equals_in_constant_time(std::string_view a, std::string_view b);

// The output of PBKDF2. It takes milliseconds, by design.
std::string salt_password(Hash hash, std::string_view password, std::string_view salt,
                          std::int32_t iterations);

// What checks a password, without being able to tell it.
struct Credential {
  static constexpr std::int32_t kIterations = 8192;
  static constexpr std::size_t kSaltBytes = 24;

  // For one hash function.
  struct Keys {
    // From the output of PBKDF2, which is what Kafka's tools send.
    static Keys of_salted_password(Hash hash, std::string_view salted, std::string salt,
                                   std::int32_t iterations);
    bool is_set() const { return !stored.empty(); }

    std::string salt{};  // New with each password.
    std::int32_t iterations = kIterations;
    std::string stored{};
    std::string server{};
  };

  // These two take milliseconds, by design.
  static Credential of(std::string_view password);
  bool fits(std::string_view password) const;

  // The one by which fits() goes.
  Hash plain_hash() const { return sha512.is_set() && !sha256.is_set() ? Hash::kSha512 : Hash::kSha256; }
  const Keys& keys(Hash hash) const { return hash == Hash::kSha256 ? sha256 : sha512; }
  Keys& keys(Hash hash) { return hash == Hash::kSha256 ? sha256 : sha512; }

  Keys sha256{};
  Keys sha512{};
};

// One log-in. Malformed messages fail with kSaslAuthenticationFailed.
class ScramExchange {
 public:
  static Result<ScramExchange> begin(Hash hash, std::string_view client_first);

  const std::string& user() const { return user_; }
  std::string challenge(const Credential& credential, std::string_view server_nonce);
  // The server's last message, or nothing if the client does not know the password.
  Result<std::optional<std::string>> verify(const Credential& credential,
                                            std::string_view client_final) const;

 private:
  Hash hash_ = Hash::kSha256;
  std::string header_;
  std::string user_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace baton::broker
