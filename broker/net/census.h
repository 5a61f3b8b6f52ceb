#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "base/result.h"
#include "broker/settings/security_settings.h"

namespace baton::broker::net {

// Counts one door's connections, and keeps them within its limits. Thread-safe.
class Census {
 public:
  Census(const SecuritySettings& limits, std::size_t max_descriptors)
      : max_total_(limits.max_connections),
        max_per_host_(limits.max_connections_per_ip),
        max_descriptors_(max_descriptors) {}

  std::size_t count();

  // A failure names the limit.
  Status admit(int descriptor, const std::string& host);
  // Call it before closing the descriptor. One that another owner closes unannounced is found out when it
  // matters.
  void dismiss(int descriptor);

 private:
  struct Entry {
    std::string host;
    ino_t socket = 0;
  };

  Status check_room(const std::string& host) const;
  void forget(int descriptor);
  void forget_closed();

  const std::size_t max_total_;
  const std::size_t max_per_host_;
  const std::size_t max_descriptors_;

  std::mutex mutex_;
  std::map<int, Entry> entries_;
  std::map<std::string, std::size_t> counts_by_host_;
  Instant next_search_{};
};

}  // namespace baton::broker::net
