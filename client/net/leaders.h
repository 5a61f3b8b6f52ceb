#pragma once

#include <baton/metadata.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "client/net/cluster.h"

// Requests about many partitions, each part of which goes to its partition's leader.
namespace baton::client {

// Sends `node` one request about the partitions with these indexes, and reports a status for each.
using LeaderExchange = std::function<Pending(const Node& node, const std::vector<std::size_t>& indexes,
                                             Instant deadline, Callback<std::vector<Status>>)>;

// A caller that retries by itself wants one round, so that a partition without a leader holds up no other.
enum class Rounds : std::uint8_t { kUntilDeadline, kOne };

// Asks all leaders at once, refreshing and retrying for the partitions that need it, and then reports a
// status for each partition. One that fresh metadata does not list fails with kUnknownTopicOrPartition.
Pending ask_leaders(Cluster& cluster, std::vector<TopicPartition> partitions, Instant deadline,
                    LeaderExchange exchange, std::function<void(std::vector<Status>)> done,
                    Rounds rounds = Rounds::kUntilDeadline);

template <typename Answer>
using AnswersCallback = std::function<void(std::vector<Result<Answer>>)>;

// ask_leaders() for a method whose request has a part for each of `questions`, about its partition `where`.
// `add(request, question)` adds that part, `parts_of(response)` gives the parts that answer them, and
// `read(part)` makes an Answer of one. Reports one result for each question, in order.
template <typename Answer, typename Question, typename Request, typename Response>
Pending ask_about_each(Cluster& cluster, Method<Request, Response> method, std::vector<Question> questions,
                       Instant deadline, auto add, auto parts_of, auto read, AnswersCallback<Answer> done,
                       Rounds rounds = Rounds::kUntilDeadline) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(questions.size());
  for (const Question& question : questions) partitions.push_back(question.where);
  const auto answers = std::make_shared<std::vector<Result<Answer>>>(questions.size());

  const auto read_response = [answers, parts_of, read](
                                 const Result<Response>& response,
                                 const std::vector<std::size_t>& indexes) -> Result<std::vector<Status>> {
    BATON_TRY(response);
    BATON_TRY(check_answer_count(parts_of(*response).size(), indexes.size()));
    std::vector<Status> statuses;
    for (const auto& part : parts_of(*response)) {
      (*answers)[indexes[statuses.size()]] = read(part);
      statuses.push_back(status_of(part));
    }
    return statuses;
  };
  auto exchange = [&cluster, method, add, read_response, questions = std::move(questions)](
                      const Node& node, const std::vector<std::size_t>& indexes, Instant end_of_try,
                      const Callback<std::vector<Status>>& answered) {
    Request request;
    for (const std::size_t index : indexes) add(request, questions[index]);
    return cluster.call_once(node, method, request, end_of_try, [=](const Result<Response>& response) {
      answered(read_response(response, indexes));
    });
  };
  auto report = [answers, done = std::move(done)](const std::vector<Status>& statuses) {
    for (std::size_t index = 0; index < statuses.size(); ++index) {
      if (!statuses[index]) (*answers)[index] = std::unexpected(statuses[index].error());
    }
    done(std::move(*answers));
  };
  return ask_leaders(cluster, std::move(partitions), deadline, std::move(exchange), std::move(report),
                     rounds);
}

struct OffsetLookup {
  TopicPartition where;
  OffsetSpec spec;
  // Unless nil, a topic with another id fails with kUnknownTopicId.
  TopicId topic_id{};
};

// Reports one result for each look-up, in order.
Pending list_offsets(Cluster& cluster, std::vector<OffsetLookup> lookups, IsolationLevel isolation,
                     Instant deadline, AnswersCallback<OffsetAndTimestamp> done,
                     Rounds rounds = Rounds::kUntilDeadline);

}  // namespace baton::client
