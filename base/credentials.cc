#include "base/credentials.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <ctime>
#include <memory>
#include <utility>

#include "base/base64.h"
#include "base/small_file.h"
#include "base/text.h"

namespace baton {
namespace {

constexpr SmallFileReader kCredentialFiles{"a password or a certificate"};
constexpr std::string_view kBasicScheme = "Basic ";

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

// The bytes that were read from `path`, without a byte-order mark.
Result<std::string> as_text(Result<std::string> bytes, const std::string& path) {
  BATON_ASSIGN(const std::string text, std::move(bytes));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return fail(ErrorCode::kInvalidConfig, "{} is UTF-16; save it as UTF-8", printable(path));
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

Result<std::string> read_text_file(const std::string& path) {
  return as_text(kCredentialFiles.read(path), path);
}

Result<std::string> as_password(Result<std::string> bytes, const std::string& name) {
  BATON_ASSIGN(std::string password, as_text(std::move(bytes), name));
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (const Status valid = check_password(password); !valid) {
    return fail(ErrorCode::kInvalidConfig, "{} holds no password: {}", printable(name),
                valid.error().message);
  }
  return password;
}

// Null if the text holds no such thing. An encrypted key counts as none, where OpenSSL would ask the
// terminal.
template <typename T>
T* parse_pem(T* (*read)(BIO*, T**, pem_password_cb*, void*), const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  T* parsed = read(input.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr);
  ERR_clear_error();
  return parsed;
}

Result<Certificate> parse_certificate(const std::string& path, const std::string& text) {
  Certificate certificate(parse_pem(PEM_read_bio_X509, text), X509_free);
  if (!certificate)
    return fail(ErrorCode::kInvalidConfig, "{} holds no certificate in PEM form", printable(path));
  return certificate;
}

Status check_identity(const TlsFiles& paths, const TlsFiles& texts) {
  BATON_ASSIGN(const Certificate certificate, parse_certificate(paths.certificate, texts.certificate));
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return fail(ErrorCode::kInvalidConfig, "the certificate in {} has expired", printable(paths.certificate));
  }
  const Key key(parse_pem(PEM_read_bio_PrivateKey, texts.key), EVP_PKEY_free);
  if (!key)
    return fail(ErrorCode::kInvalidConfig, "{} holds no unencrypted private key in PEM form",
                printable(paths.key));
  const bool fits = X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  if (fits) return {};
  return fail(ErrorCode::kInvalidConfig, "the key in {} is not that of the certificate in {}",
              printable(paths.key), printable(paths.certificate));
}

}  // namespace

Status check_password(std::string_view password) {
  if (!password.empty() && password.size() <= kMaxPasswordBytes && printable(password) == password) return {};
  return fail(ErrorCode::kInvalidRequest, "a password is one line of UTF-8 text, of 1 to {} bytes",
              kMaxPasswordBytes);
}

Result<std::string> read_password_file(const std::string& path) {
  return as_password(kCredentialFiles.read(path), path);
}

Result<std::string> read_password_file(std::FILE* file, const std::string& name) {
  return as_password(kCredentialFiles.read(file, name), name);
}

Status check_token(std::string_view token) {
  if (token.size() <= kMaxTokenBytes && is_ascii_word(token, "-._~+/=")) return {};
  return fail(ErrorCode::kInvalidRequest, "a token is one word of 1 to {} ASCII characters", kMaxTokenBytes);
}

Result<std::string> read_token_file(const std::string& path) {
  BATON_ASSIGN(const std::string text, read_text_file(path));
  if (const Status valid = check_token(trim(text)); !valid)
    return fail(ErrorCode::kInvalidConfig, "{} holds no token: {}", printable(path), valid.error().message);
  return std::string(trim(text));
}

std::optional<std::string> parse_bearer_authorization(std::string_view header) {
  if (!equals_ignoring_case(header.substr(0, kBearerPrefix.size()), kBearerPrefix)) return std::nullopt;
  return std::string(trim(header.substr(kBearerPrefix.size())));
}

std::string basic_authorization(std::string_view user, std::string_view password) {
  return std::string(kBasicScheme) + to_base64(fmt::format("{}:{}", user, password));
}

std::optional<UserAndPassword> parse_basic_authorization(std::string_view header) {
  if (!equals_ignoring_case(header.substr(0, kBasicScheme.size()), kBasicScheme)) return std::nullopt;
  const std::string pair = from_base64(trim(header.substr(kBasicScheme.size()))).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return UserAndPassword{pair.substr(0, colon), pair.substr(colon + 1)};
}

Result<TlsFiles> read_tls_files(const TlsFiles& paths) {
  TlsFiles texts;
  if (!paths.authority.empty()) {
    BATON_ASSIGN(texts.authority, read_text_file(paths.authority));
    BATON_TRY(parse_certificate(paths.authority, texts.authority));
  }
  if (paths.certificate.empty() && paths.key.empty()) return texts;
  if (paths.certificate.empty() || paths.key.empty())
    return fail(ErrorCode::kInvalidConfig, "a certificate and its key must be given together");
  BATON_ASSIGN(texts.certificate, read_text_file(paths.certificate));
  BATON_ASSIGN(texts.key, read_text_file(paths.key));
  BATON_TRY(check_identity(paths, texts));
  return texts;
}

std::vector<Validity> validities_in(const std::string& text) {
  const auto time_of = [](const ASN1_TIME* time) {
    std::tm parts{};
    ASN1_TIME_to_tm(time, &parts);
    return TimestampMs{timegm(&parts)} * 1000;
  };
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  std::vector<Validity> all;
  while (const Certificate next{PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free})
    all.push_back({time_of(X509_get0_notBefore(next.get())), time_of(X509_get0_notAfter(next.get()))});
  ERR_clear_error();
  return all;
}

}  // namespace baton
