#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

// Passwords and certificates, as clients and nodes read and send them. No message here holds a secret.
namespace baton {

inline constexpr std::size_t kMaxPasswordBytes = 1024;

// 1 to kMaxPasswordBytes of UTF-8, without control characters. Fails with kInvalidRequest.
Status check_password(std::string_view password);

// A file's one line, without a byte-order mark or a line ending.
Result<std::string> read_password_file(const std::string& path);
Result<std::string> read_password_file(std::FILE* file, const std::string& name);

inline constexpr std::size_t kMaxTokenBytes = std::size_t{12} << 10;

// Whether it can be sent as a bearer token. Fails with kInvalidRequest.
Status check_token(std::string_view token);
// As read_password_file().
Result<std::string> read_token_file(const std::string& path);
// What a header in the Bearer scheme begins with.
inline constexpr std::string_view kBearerPrefix = "Bearer ";
// The token in such a header.
std::optional<std::string> parse_bearer_authorization(std::string_view header);

struct UserAndPassword {
  std::string user;
  std::string password;
};

// The value of an `authorization` header in HTTP's Basic scheme, which gRPC calls carry too.
std::string basic_authorization(std::string_view user, std::string_view password);
std::optional<UserAndPassword> parse_basic_authorization(std::string_view header);

// One side's certificates: the paths of PEM files, or what those hold. Any may be empty.
struct TlsFiles {
  std::string authority;    // Whom to trust.
  std::string certificate;  // With its chain.
  std::string key;

  friend bool operator==(const TlsFiles&, const TlsFiles&) = default;
};

// Checks that each file holds what it should, and that the certificate is valid now and fits the key.
Result<TlsFiles> read_tls_files(const TlsFiles& paths);

struct Validity {
  TimestampMs from = 0;
  TimestampMs until = 0;
};

// Of each certificate in a PEM text.
std::vector<Validity> validities_in(const std::string& text);

}  // namespace baton
