#pragma once

#include <string>

#include "tests/support/broker_process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

inline const std::string kAdminPassword = "the admin's pässword";
inline const std::string kClusterSecret = "what only the nodes know";

// Runs that program, and returns its output. Throws if it fails.
std::string openssl(Arguments arguments, std::string input = {});

// A throw-away certificate authority, made with the openssl program.
class Authority {
 public:
  struct Issued {
    std::string certificate;
    std::string key;
  };

  Authority();

  std::string certificate() const { return folder_.path() / "ca.crt"; }
  // The files of a certificate for `names`. With negative `days`, it has expired.
  Issued issue(int days = 2, const std::string& names = "IP:127.0.0.1,DNS:localhost",
               const std::string& subject = "/CN=test");
  Issued issue_to(const std::string& subject) { return issue(2, "DNS:client.example", subject); }

  // With TLS on every door; and with authentication too.
  BrokerOptions tls_node();
  BrokerOptions secured_node();

 private:
  TempDir folder_;
  int issued_ = 0;
};

}  // namespace baton::test
