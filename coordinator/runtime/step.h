#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/server/executor.h"

namespace baton::coordinator {

inline constexpr Instant kNever = Instant::max();

// A record of a compacted topic. Without a value it deletes its key.
struct StateRecord {
  std::string key;
  std::optional<std::string> value;
};

// One turn of a state machine: the time goes in, and what must be done comes out. The caller appends
// `records` in order, and calls each of `replies` once they and all earlier records are committed, or with
// the reason why they were not.
struct Step {
  // `encode(record)`, in the record's own namespace, gives its key and value.
  template <typename Record>
  void append(Record&& record) {
    auto [key, value] = encode(std::forward<Record>(record));
    records.push_back({std::move(key), std::move(value)});
  }

  // Takes `done` and leaves it empty.
  template <typename T, typename Answer>
  void reply(Callback<Result<T>>& done, Answer&& answer) {
    replies.emplace_back([done = std::exchange(done, nullptr),
                          result = Result<T>(std::forward<Answer>(answer))](const Status& committed) mutable {
      if (!committed) result = std::unexpected(committed.error());
      done(std::move(result));
    });
  }

  Instant now;
  TimestampMs wall_time = kNoTimestamp;

  std::vector<StateRecord> records{};
  std::vector<Callback<Status>> replies{};
  std::vector<std::string> events{};  // For the operator's log.
};

}  // namespace baton::coordinator
