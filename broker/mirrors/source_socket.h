#pragma once

#include <baton/mirror.h>

#include <memory>
#include <stop_token>
#include <string>

#include "base/host_port.h"
#include "base/result.h"

namespace baton::broker {

// A connection to one broker of a mirror's source, over TLS if that asks for it. Every call blocks, for a
// limited time and only until `stop` is requested. After a failure it cannot be used again.
class SourceSocket {
 public:
  static Result<std::unique_ptr<SourceSocket>> connect(const HostPort& broker, const MirrorSource& source,
                                                       std::stop_token stop);
  virtual ~SourceSocket() = default;

  // Sends one frame behind its size, and gives the one that comes back.
  virtual Result<std::string> exchange(std::string_view frame) = 0;
};

}  // namespace baton::broker
