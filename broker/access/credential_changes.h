#pragma once

#include <map>
#include <optional>
#include <string>

#include "broker/support/scram.h"

// A user's credentials as Kafka's tools see them: one for each SCRAM mechanism.
namespace baton::broker {

struct SaltedPassword {
  std::string salt;
  std::int32_t iterations = 0;
  std::string bytes;
};

// Nothing in place of a password deletes that credential.
using CredentialChanges = std::map<Hash, std::optional<SaltedPassword>>;

// For each user, the iterations of each credential.
using CredentialListing = std::map<std::string, std::map<Hash, std::int32_t>>;

}  // namespace baton::broker
