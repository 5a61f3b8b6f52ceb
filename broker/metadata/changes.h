#pragma once

#include <vector>

#include "broker/metadata/model.h"

// Each change to the metadata, as transactions to commit in order. However large the topic, every transaction
// is within the store's limits, and stopping after any of them leaves the metadata valid.
namespace baton::broker::changes {

// `topic` grown to `count` partitions, the new ones on `node`.
TopicInfo with_partitions(const TopicInfo& topic, std::int32_t count, NodeId node);

// The topic appears with the last transaction. Until then its id counts as leftovers.
std::vector<Transaction> create_topic(const TopicInfo& topic);

// Writes the pages that `after` does not share with `before`, and then the topic.
std::vector<Transaction> update_topic(const TopicInfo& before, const TopicInfo& after);

// Turns the topic into leftovers.
std::vector<Transaction> delete_topic(const TopicInfo& topic);

std::vector<Transaction> clear_leftovers(const TopicId& id, const std::vector<std::int32_t>& page_numbers);

// Raises the epoch of every partition that `node` leads. A node that restarts may have lost the end of its
// logs, and the new epoch lets readers find that out.
std::vector<Transaction> renew_leader_epochs(const std::vector<TopicPtr>& topics, NodeId node);

}  // namespace baton::broker::changes
