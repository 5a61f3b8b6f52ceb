#pragma once

#include <map>
#include <string>

#include "tests/support/broker_process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// Signs JSON Web Tokens with the openssl program, and keeps its public keys in a file. It begins with the key
// "first".
class TokenIssuer {
 public:
  TokenIssuer() { add_key("first"); }

  // `algorithm` is ES256, RS256 or PS256.
  void add_key(const std::string& id, const std::string& algorithm = "ES256");
  void withdraw_key(const std::string& id);
  std::filesystem::path keys_file() const { return folder_.path() / "keys.json"; }
  // Those with which a node accepts its tokens.
  Settings settings() const;

  // Good for an hour. `changes` has claims with their JSON, or with nothing to leave them out.
  std::string token_for(const std::string& user, Settings changes = {},
                        const std::string& key_id = "first") const;

 private:
  struct Key {
    std::string algorithm;
    std::string published;
  };

  void publish() const;

  TempDir folder_;
  std::map<std::string, Key> keys_;
};

// A part of a token.
std::string to_base64url(std::string_view bytes);
// As a claim has it.
std::string seconds_from_now(int seconds);

}  // namespace baton::test
