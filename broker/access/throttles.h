#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/server/metrics.h"
#include "broker/access/usage.h"
#include "broker/metadata/catalog.h"

namespace baton::broker {

// Counts what clients use against their quotas, on this node. A client may get a second ahead of its quota,
// and must then wait until it is no further ahead than that. Thread-safe.
class Throttles {
 public:
  // The user of a client that has not logged in, as in Kafka.
  static constexpr std::string_view kAnonymous = "ANONYMOUS";

  // Finds the quota by Kafka's order of precedence. Returns its limit, and the names that share one
  // allowance.
  static std::optional<std::pair<double, QuotaEntity>> find(const QuotaTable& quotas, std::string_view user,
                                                            std::string_view client_id, Usage usage);

  // Returns until when the client must wait, which may have passed.
  Instant charge(const QuotaTable& quotas, std::string_view user, std::string_view client_id, Usage usage,
                 double amount, Instant now);
  // How long each allowance has kept its clients waiting. An allowance that has long been unused is left out.
  metrics::Reading waits() const;

 private:
  struct Allowance {
    Instant paid_until{};  // When what has been used will have been earned.
    double limit = 0;
    double waited_seconds = 0;
  };

  void forget_unused(Instant now);

  mutable std::mutex mutex_;
  std::map<std::pair<Usage, QuotaEntity>, Allowance> allowances_;
  Instant next_sweep_{};
};

}  // namespace baton::broker
