#include "client/key_stores.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>

namespace baton::client {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

Bio reader_of(const std::string& bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free};
}

template <typename Write>
std::string written_by(Write write) {
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  write(output.get());
  BUF_MEM* memory = nullptr;
  BIO_get_mem_ptr(output.get(), &memory);
  return {memory->data, memory->length};
}

std::string pem_of(const OwnedCertificate& certificate) {
  return written_by([&](BIO* output) { PEM_write_bio_X509(output, certificate.get()); });
}

std::string pem_of(const PrivateKey& key) {
  return written_by([&](BIO* output) {
    PEM_write_bio_PrivateKey(output, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Result<TlsFiles> open_pem(std::string text, std::string password) {
  // A value in a properties file has lost its line breaks.
  RE2::GlobalReplace(&text, R"(\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*)", "\n\\1\n");
  TlsFiles store;
  const Bio input = reader_of(text);
  while (const OwnedCertificate next{PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free})
    store.certificate += pem_of(next);
  if (!text.contains("PRIVATE KEY-----")) return store;
  const PrivateKey key(PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, nullptr, password.data()),
                       EVP_PKEY_free);
  if (!key)
    return fail(ErrorCode::kInvalidConfig,
                "has a key that is damaged, or that ssl.key.password does not open");
  store.key = pem_of(key);
  return store;
}

Result<TlsFiles> open_pkcs12(const std::string& bytes, const std::string& password) {
  constexpr std::string_view kConvert =
      "`keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype PKCS12`";
  if (bytes.starts_with("\xFE\xED\xFE\xED"))
    return fail(ErrorCode::kInvalidConfig, "is in Java's old JKS form; convert it with {}", kConvert);
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> sealed(
      d2i_PKCS12_bio(reader_of(bytes).get(), nullptr), PKCS12_free);
  if (!sealed) return fail(ErrorCode::kInvalidConfig, "is neither PEM in UTF-8 nor PKCS #12");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(sealed.get(), password.c_str(), &key, &own, &others) != 1) {
    if (PKCS12_verify_mac(sealed.get(), password.c_str(), -1) != 1)
      return fail(ErrorCode::kInvalidConfig, "does not open with the store's password");
    return fail(ErrorCode::kInvalidConfig, "has an outdated cipher; convert it with a recent {}", kConvert);
  }
  TlsFiles store;
  if (key != nullptr) store.key = pem_of(PrivateKey(key, EVP_PKEY_free));
  if (own != nullptr) store.certificate = pem_of(OwnedCertificate(own, X509_free));
  while (const OwnedCertificate next{sk_X509_shift(others), X509_free}) store.certificate += pem_of(next);
  sk_X509_free(others);
  return store;
}

}  // namespace

Result<TlsFiles> open_key_store(const std::string& bytes, const std::string& password) {
  Result<TlsFiles> store =
      bytes.contains("-----BEGIN ") ? open_pem(bytes, password) : open_pkcs12(bytes, password);
  ERR_clear_error();
  return store;
}

}  // namespace baton::client
