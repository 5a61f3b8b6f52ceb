#include "broker/mirrors/quiet_check.h"

namespace baton::broker {

Result<std::optional<std::string>> QuietCheck::look(Sight sight, Instant now) {
  const Sight before = std::exchange(last_, std::move(sight));
  std::optional<std::string> awaited;
  for (const auto& [where, end] : last_.ends) {
    const Offset stable = last_.last_stable.at(where);
    if (stable < end)
      awaited =
          fmt::format("a transaction is open in {} at the source, since offset {}", to_string(where), stable);
    const auto earlier = before.ends.find(where);
    if (earlier == before.ends.end() || end <= earlier->second) continue;
    // The last stable offset is read after the end, so it may already have passed a transaction's marker.
    const Offset stable_before = before.last_stable.at(where);
    const bool was_stable = stable_before >= earlier->second && end > stable_before;
    const bool has_begun_another = stable >= earlier->second && stable < end;
    if (was_stable || has_begun_another) {
      return fail(ErrorCode::kInvalidRequest,
                  "the source is still being written to: {} has grown from offset {} to {}", to_string(where),
                  earlier->second, end);
    }
  }
  if (awaited || last_.ends != before.ends) unchanged_since_ = now;
  if (!awaited && now < unchanged_since_ + kQuietPeriod)
    awaited = "it is checking that nobody writes to the source";
  return awaited;
}

}  // namespace baton::broker
