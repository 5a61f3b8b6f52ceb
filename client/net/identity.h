#pragma once

#include <baton/client_options.h>

#include <string>

#include "base/credentials.h"

namespace baton::client {

// A client's SecurityOptions, ready for use.
struct Identity {
  // Reads the files. Throws kInvalidConfig.
  static Identity of(const SecurityOptions& options);

  bool has_tls = false;
  TlsFiles tls;
  std::string authorization;  // Empty for nobody.
};

}  // namespace baton::client
