#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "broker/api/topics_api.h"
#include "proto/kafka/produce_fetch_messages.h"

namespace baton::broker::kafka_door {

// A node's address on this listener, with its zone. Nothing if it is not live, or lacks the listener.
template <typename Encoded>
std::optional<Encoded> encode_node(const Roster& roster, NodeId id, std::string_view listener) {
  const NodeInfo* node = roster.node(id);
  const Endpoint* endpoint = node != nullptr ? node->find(Endpoint::kKafkaDoor, listener) : nullptr;
  if (endpoint == nullptr) return std::nullopt;
  Encoded encoded{id, endpoint->host, endpoint->port};
  if (!roster.rack_of(id).empty()) encoded.rack = roster.rack_of(id);
  return encoded;
}

// Names the leader to a client that has asked another node, so that it need not fetch metadata first
// (KIP-951).
template <typename PartitionResponse>
void hint_at_leader(const Api& api, std::string_view listener, const TopicPartition& where,
                    PartitionResponse& partition, std::vector<kafka::NodeEndpoint>& endpoints) {
  if (partition.error_code != ErrorCode::kNotLeaderOrFollower &&
      partition.error_code != ErrorCode::kFencedLeaderEpoch)
    return;
  const Result<TopicPtr> topic = api.topics().find(where.topic);
  if (!topic || !(*topic)->has_partition(where.partition) || !api.check_informed()) return;
  const PartitionState& state = (*topic)->partition(where.partition);
  const auto roster = api.roster();
  const auto leader = encode_node<kafka::NodeEndpoint>(*roster, roster->working_leader(state), listener);
  if (!leader) return;
  partition.current_leader = {leader->node_id, state.leader_epoch};
  if (std::ranges::count(endpoints, *leader) == 0) endpoints.push_back(*leader);
}

}  // namespace baton::broker::kafka_door
