#include "broker/access/throttles.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace baton::broker {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::chrono::seconds kBurst{1};
// As in Kafka, so that a pause of the node's thread is not held against a client for long.
constexpr std::chrono::seconds kLongestWaitForTime{1};
// For bytes it only keeps the time from overflowing.
constexpr std::chrono::hours kLongestWait{24};
constexpr std::chrono::minutes kUnusedAfter{10};
// Beyond this, as when clients make up their ids, allowances that owe nothing are forgotten at once.
constexpr std::size_t kMostRemembered = 10'000;

const char* name_of(Usage usage) {
  if (usage == Usage::kBytesIn) return kProducerByteRate;
  return usage == Usage::kBytesOut ? kConsumerByteRate : kRequestPercentage;
}

}  // namespace

std::optional<std::pair<double, QuotaEntity>> Throttles::find(const QuotaTable& quotas, std::string_view user,
                                                              std::string_view client_id, Usage usage) {
  using Choices = std::array<std::optional<std::string>, 3>;
  const Choices users{std::string(user), kQuotaDefault, std::nullopt};
  const Choices ids{std::string(client_id.substr(0, kMaxQuotaNameBytes + 1)), kQuotaDefault, std::nullopt};
  for (const auto& whose : users) {
    for (const auto& id : ids) {
      const auto quota = quotas.find({whose, id});
      if (quota == quotas.end()) continue;
      const auto limit = quota->second.limits.find(name_of(usage));
      if (limit != quota->second.limits.end())
        return std::pair(limit->second,
                         QuotaEntity{whose ? users[0] : std::nullopt, id ? ids[0] : std::nullopt});
    }
  }
  return std::nullopt;
}

Instant Throttles::charge(const QuotaTable& quotas, std::string_view user, std::string_view client_id,
                          Usage usage, double amount, Instant now) {
  auto found = find(quotas, user, client_id, usage);
  if (!found) return {};
  const bool is_time = usage == Usage::kRequestSeconds;
  const double limit = is_time ? found->first / 100 : found->first;

  const std::scoped_lock lock(mutex_);
  forget_unused(now);
  Allowance& allowance = allowances_[{usage, std::move(found->second)}];
  // What is owed under a former limit is paid at the new one.
  const double owed =
      std::max(Seconds(allowance.paid_until - now).count(), 0.0) * std::exchange(allowance.limit, limit);
  const Seconds ahead = std::min<Seconds>(Seconds((owed + amount) / limit),
                                          kBurst + (is_time ? kLongestWaitForTime : kLongestWait));
  const Instant waited_until = std::max(allowance.paid_until - kBurst, now);
  allowance.paid_until = now + std::chrono::duration_cast<Instant::duration>(ahead);
  allowance.waited_seconds += std::max(Seconds(allowance.paid_until - kBurst - waited_until).count(), 0.0);
  return allowance.paid_until - kBurst;
}

void Throttles::forget_unused(Instant now) {
  if (now < next_sweep_) return;
  next_sweep_ = now + kBurst;
  const Instant unused_since = allowances_.size() > kMostRemembered ? now : now - kUnusedAfter;
  std::erase_if(allowances_, [&](const auto& entry) { return entry.second.paid_until < unused_since; });
}

metrics::Reading Throttles::waits() const {
  metrics::Reading reading{.name = "baton_throttled_seconds_total",
                           .help = "How long a quota has made its clients wait.",
                           .kind = metrics::Reading::Kind::kCounter};
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, allowance] : allowances_) {
    const auto& [usage, who] = key;
    if (allowance.waited_seconds == 0) continue;
    reading.samples.push_back({allowance.waited_seconds,
                               {{"quota", name_of(usage)},
                                {"user", printable(who.user.value_or(""))},
                                {"client_id", printable(who.client_id.value_or(""))}}});
  }
  return reading;
}

}  // namespace baton::broker
