#pragma once

#include <functional>
#include <set>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/acl_rules.h"
#include "base/server/gather.h"
#include "broker/access/rights.h"
#include "broker/kafka/routes.h"
#include "broker/partitions/requests.h"
#include "broker/settings/node_settings.h"

// The APIs, and what their code has in common.
namespace baton::broker::kafka_door {

// Each of these registers the APIs of the source file of the same name.
void add_cluster_apis(Routes& routes);
void add_produce_apis(Routes& routes);
void add_fetch_apis(Routes& routes, const KafkaLimits& limits);
void add_position_apis(Routes& routes);
void add_group_apis(Routes& routes);
void add_classic_member_apis(Routes& routes);
void add_consumer_group_apis(Routes& routes);
void add_share_group_apis(Routes& routes);
void add_share_fetch_apis(Routes& routes, const KafkaLimits& limits);
void add_offset_apis(Routes& routes);
void add_transaction_apis(Routes& routes);
void add_topic_apis(Routes& routes);
void add_config_apis(Routes& routes);
void add_replica_apis(Routes& routes);
void add_acl_apis(Routes& routes);
void add_user_apis(Routes& routes);
void add_quota_apis(Routes& routes);
void add_declined_apis(Routes& routes);
void add_sasl_apis(Routes& routes, Authenticator& authenticator);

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

inline std::vector<std::int32_t> plain_ids(const std::vector<NodeId>& nodes) {
  return {nodes.begin(), nodes.end()};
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

// A response with the request's topics and partitions, and no errors yet.
template <typename Request>
typename Request::Response outline_response(const Request& request) {
  typename Request::Response response;
  for (const auto& topic : request.topics) {
    auto& outlined = response.topics.emplace_back();
    outlined.name = topic.name;
    if constexpr (requires { topic.topic_id; }) outlined.topic_id = topic.topic_id;
    for (const auto& partition : topic.partitions) outlined.partitions.push_back({partition.partition_index});
  }
  return response;
}

// For an `authorized_operations` field: one bit for each operation that the caller may do.
inline std::int32_t authorized_operations(bool are_wanted, const Rights& rights, ResourceType type,
                                          std::string_view name = kClusterResource) {
  if (!are_wanted) return kafka::kOperationsOmitted;
  std::int32_t bits = 0;
  for (const AclOperation operation : operations_on(type)) {
    if (rights.allows(operation, type, name)) bits |= 1 << std::to_underlying(operation);
  }
  return bits;
}

inline Isolation decode_isolation(std::int8_t level) {
  return level == 0 ? Isolation::kReadUncommitted : Isolation::kReadCommitted;
}

}  // namespace baton::broker::kafka_door
