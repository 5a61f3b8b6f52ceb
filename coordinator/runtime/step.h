#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/server/executor.h"
#include "proto/offsets_topic.h"

namespace baton::coordinator {

// One turn of a state machine: the time goes in, and what must be done comes out. The caller appends
// `records` in order, and calls each of `replies` once they and all earlier records are committed, or with
// the reason why they were not.
struct Step {
  Instant now;
  TimestampMs wall_time = kNoTimestamp;

  std::vector<offsets_topic::Record> records;
  std::vector<Callback<Status>> replies;
  std::vector<std::string> events;  // For the operator's log.

  // A group wants to know where these topics end, through Shard::weigh().
  struct Question {
    std::string group_id;
    std::vector<std::string> topics;
  };
  std::vector<Question> questions;

  // Takes `done` and leaves it empty.
  template <typename T, typename Answer>
  void reply(Callback<Result<T>>& done, Answer&& answer) {
    replies.emplace_back([done = std::exchange(done, nullptr),
                          result = Result<T>(std::forward<Answer>(answer))](const Status& committed) mutable {
      if (!committed) result = std::unexpected(committed.error());
      done(std::move(result));
    });
  }
};

}  // namespace baton::coordinator
