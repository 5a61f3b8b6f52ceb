#pragma once

#include <string>

#include "broker/access/signing_keys.h"

namespace baton::broker {

// Checks JSON Web Tokens. Thread-safe, and no call blocks.
class TokenVerifier {
 public:
  struct Holder {
    std::string name;
    Millis time_left{};
  };

  // As for SigningKeys.
  TokenVerifier(const TokenSettings& settings, Scheduler& threads)
      : settings_(settings), keys_(settings, threads) {}

  // Calls back before it returns, unless the token's key has to be fetched. Fails with
  // kSaslAuthenticationFailed, or with a retriable code while the node has no keys. No message holds the
  // token.
  void verify(const std::string& token, Callback<Result<Holder>> done);

 private:
  const TokenSettings& settings_;
  SigningKeys keys_;
};

}  // namespace baton::broker
