#include "base/base64.h"

#include <absl/strings/escaping.h>

namespace baton {

std::string to_base64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

// Abseil forgives white space and missing padding. Encoding again tells whether the text was exact.
std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes) || to_base64(bytes) != text)
    return std::nullopt;
  return bytes;
}

}  // namespace baton
