#include "base/base64.h"

#include <openssl/evp.h>

namespace baton {
namespace {

// `output_bytes` is at least what `convert` writes. It returns a negative count for bad input.
std::optional<std::string> converted(decltype(EVP_EncodeBlock) convert, std::string_view input,
                                     std::size_t output_bytes) {
  std::string output(output_bytes, '\0');
  const int count =
      convert(reinterpret_cast<unsigned char*>(output.data()),
              reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
  if (count < 0) return std::nullopt;
  output.resize(static_cast<std::size_t>(count));
  return output;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  return converted(EVP_EncodeBlock, bytes, ((bytes.size() + 2) / 3 * 4) + 1).value_or("");
}

// OpenSSL decodes the padding as zeros, and forgives much. Encoding again tells whether the text was exact.
std::optional<std::string> from_base64(std::string_view text) {
  std::optional<std::string> bytes = converted(EVP_DecodeBlock, text, text.size());
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  if (!bytes || padding > bytes->size()) return std::nullopt;
  bytes->resize(bytes->size() - padding);
  return to_base64(*bytes) == text ? bytes : std::nullopt;
}

}  // namespace baton
