#pragma once

#include <string>

#include "base/credentials.h"

// Turns the forms in which Kafka's clients keep certificates into plain PEM. A failure's message is the end
// of a sentence about the file.
namespace baton::client {

// `bytes` are PEM or PKCS #12. In what is returned, `certificate` has every certificate, the key's own
// first, and `key` is unencrypted, or empty if there is none.
Result<TlsFiles> open_key_store(const std::string& bytes, const std::string& password);

}  // namespace baton::client
