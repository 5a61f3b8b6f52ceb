#include "broker/access/certificate_names.h"

#include <absl/strings/escaping.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <array>
#include <map>
#include <memory>

namespace baton::broker {
namespace {

// `write` is as OpenSSL's functions that allocate their output, and return its size or a negative number.
std::string allocated_text(const auto& write) {
  unsigned char* bytes = nullptr;
  const int size = write(&bytes);
  std::string text = size > 0 ? std::string(bytes, bytes + size) : "";
  OPENSSL_free(bytes);
  return text;
}

std::string escape_attribute(std::string_view value) {
  const std::size_t first = value.find_first_not_of(" \r");
  const std::size_t last = value.find_last_not_of(" \r");
  std::string escaped;
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (at < first || at > last || std::string_view(R"(,=+<>#;"\)").contains(value[at])) escaped += '\\';
    escaped += value[at];
  }
  return escaped;
}

// Any attribute but RFC 2253's own is given by its number, with its encoded value in hexadecimal.
std::string attribute_text(const X509_NAME_ENTRY* entry) {
  static const std::map<int, std::string> kKeywords{{NID_commonName, "CN"},
                                                    {NID_localityName, "L"},
                                                    {NID_stateOrProvinceName, "ST"},
                                                    {NID_organizationName, "O"},
                                                    {NID_organizationalUnitName, "OU"},
                                                    {NID_countryName, "C"},
                                                    {NID_streetAddress, "STREET"},
                                                    {NID_domainComponent, "DC"},
                                                    {NID_userId, "UID"}};
  const ASN1_OBJECT* type = X509_NAME_ENTRY_get_object(entry);
  const ASN1_STRING* value = X509_NAME_ENTRY_get_data(entry);
  if (const auto keyword = kKeywords.find(OBJ_obj2nid(type)); keyword != kKeywords.end()) {
    const auto as_utf8 = [value](unsigned char** out) { return ASN1_STRING_to_UTF8(out, value); };
    return keyword->second + "=" + escape_attribute(allocated_text(as_utf8));
  }
  std::array<char, 256> number{};
  OBJ_obj2txt(number.data(), number.size(), type, /*no_name=*/1);
  const auto encoded = [value](unsigned char** out) { return i2d_ASN1_PRINTABLE(value, out); };
  return fmt::format("{}=#{}", number.data(), absl::BytesToHexString(allocated_text(encoded)));
}

// Spelt as Java does, since that is how Kafka's rules name it. OpenSSL's own spelling differs in details.
Result<std::string> subject_of(const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  if (!certificate) return fail(ErrorCode::kSaslAuthenticationFailed, "the certificate is malformed");
  const X509_NAME* name = X509_get_subject_name(certificate.get());
  std::map<int, std::string, std::greater<>> parts;
  for (int index = 0; index < X509_NAME_entry_count(name); ++index) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, index);
    std::string& part = parts[X509_NAME_ENTRY_set(entry)];
    part += (part.empty() ? "" : "+") + attribute_text(entry);
  }
  std::string subject;
  for (const auto& [place, part] : parts) subject += (subject.empty() ? "" : ",") + part;
  return subject;
}

}  // namespace

Result<std::string> CertificateNames::name_in(const std::string& certificate) {
  constexpr std::size_t kMaxKnown = 10'000;
  std::unique_lock lock(mutex_);
  if (const auto found = known_.find(certificate); found != known_.end()) return found->second;
  lock.unlock();
  BATON_ASSIGN(const std::string subject, subject_of(certificate));
  Result<std::string> name = mapping_.name_of(subject);
  lock.lock();
  if (known_.size() >= kMaxKnown) known_.erase(known_.begin());
  known_.emplace(certificate, name);
  return name;
}

}  // namespace baton::broker
