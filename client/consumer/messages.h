#pragma once

#include <baton/types.h>

#include <cstddef>
#include <utility>

#include "client/net/cluster.h"
#include "client/net/rpc.h"

// Small steps that the consumer's calls have in common. Slow to compile: include it in source files only.
namespace baton::client {

template <typename Part>
void set_partition(Part& part, const TopicPartition& where) {
  part.set_topic(where.topic);
  part.set_partition(where.partition);
}

// Turns a response that reports an error into a failure, like one that never came.
template <typename Response>
Status outcome_of(const Result<Response>& response) {
  BATON_TRY(response);
  return status_of(*response);
}

inline Status check_answer_count(int answers, std::size_t questions) {
  if (std::cmp_equal(answers, questions)) return {};
  return fail(ErrorCode::kUnknownServerError, "the broker gave {} answers about {} partitions", answers,
              questions);
}

}  // namespace baton::client
