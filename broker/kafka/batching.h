#pragma once

#include <functional>
#include <set>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/server/gather.h"
#include "broker/kafka/routes.h"

// For requests that name many groups or topics, each of which gets a result of its own.
namespace baton::broker::kafka_door {

// Keeps the first item with each key, and returns the keys that had more. A request that names one large
// thing a million times must not get a million copies of it.
template <typename Item, typename KeyOf = std::identity>
auto drop_repeats(std::vector<Item>& items, KeyOf key_of = {}) {
  using Key = std::remove_cvref_t<std::invoke_result_t<KeyOf, const Item&>>;
  std::set<Key> seen;
  std::set<Key> repeated;
  std::erase_if(items, [&](const Item& item) {
    if (seen.insert(std::invoke(key_of, item)).second) return false;
    repeated.insert(std::invoke(key_of, item));
    return true;
  });
  return repeated;
}

// Calls `serve(item, done)` for each item, and replies once every `done` has its result. They may arrive on
// any thread, and go into the response's list `results` in the items' order.
template <typename Item, typename Response, typename ItemResult, typename Serve>
void answer_each(std::vector<Item>& items, const Reply<Response>& reply,
                 std::vector<ItemResult> Response::* results, const Serve& serve) {
  gather<ItemResult>(items, serve, [reply, results](std::vector<ItemResult> all) {
    Response response;
    response.*results = std::move(all);
    reply(response);
  });
}

// The core takes a copy of the topic's name for each partition. So that this cannot multiply a request's size
// by thousands, a name that is too long for any topic is cut, and stays too long.
inline TopicPartition partition_of(std::string_view topic, PartitionIndex index) {
  constexpr std::size_t kOverlongNameBytes = 250;
  return {std::string(topic.substr(0, kOverlongNameBytes)), index};
}

template <typename T>
ErrorCode error_code_of(const Result<T>& outcome) {
  return outcome ? ErrorCode::kNone : outcome.error().code;
}

// `result` with the outcome's error, if it has one, and its message if there is a field for that.
template <typename ItemResult, typename T>
ItemResult with_outcome(ItemResult result, const Result<T>& outcome) {
  result.error_code = error_code_of(outcome);
  if constexpr (requires { result.error_message; }) {
    if (!outcome) result.error_message = outcome.error().message;
  }
  return result;
}

// A callback for the core that passes `result` on to `done`, with the outcome.
template <typename ItemResult>
Callback<Status> report_to(Callback<ItemResult> done, ItemResult result) {
  return [done = std::move(done), result = std::move(result)](const Status& outcome) mutable {
    done(with_outcome(std::move(result), outcome));
  };
}

}  // namespace baton::broker::kafka_door
