#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Quotas, as Kafka has them. Each node enforces a limit on its own.
namespace baton {

// Bytes a second that a client may write, and read.
inline constexpr const char* kProducerByteRate = "producer_byte_rate";
inline constexpr const char* kConsumerByteRate = "consumer_byte_rate";
// The share of one thread's time that its requests may take.
inline constexpr const char* kRequestPercentage = "request_percentage";

// In place of a name: each user or client id that has no quota of its own.
inline constexpr const char* kQuotaDefault = "*";

inline constexpr std::size_t kMaxQuotaNameBytes = 1024;

// Whom a quota is for: a user, a client id, or a user's clients with that id.
struct QuotaEntity {
  std::optional<std::string> user{};
  std::optional<std::string> client_id{};

  friend auto operator<=>(const QuotaEntity&, const QuotaEntity&) = default;
};

struct Quota {
  QuotaEntity entity;
  std::map<std::string, double> limits{};  // By the three names above.

  friend bool operator==(const Quota&, const Quota&) = default;
};

struct QuotaChanges {
  QuotaEntity entity;
  std::map<std::string, double> set{};
  std::vector<std::string> remove{};
};

}  // namespace baton
