#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "broker/metadata/model.h"

// Each change to the metadata, as transactions to commit in order. However large the topic, every transaction
// is within the store's limits, and stopping after any of them leaves the metadata valid.
namespace baton::broker::changes {

// Each transaction has room for this many more guards, besides the writer's own.
inline constexpr std::size_t kSpareGuards = 32;

// Gives a partition's new state, or nothing to leave it. `seen` is the revision of the state that it is
// given.
using Edit =
    std::function<std::optional<PartitionState>(const TopicInfo& topic, PartitionIndex index, Revision seen)>;

// `topic` grown by the partitions `added`.
TopicInfo with_partitions(const TopicInfo& topic, const std::vector<PartitionState>& added);

// The topic appears with the last transaction. Until then its id counts as leftovers of node `creator`.
std::vector<MetadataTxn> create_topic(const TopicInfo& topic, NodeId creator);

// Also rewrites the source, so that a node that is deleting or growing it must think again.
std::vector<MetadataTxn> create_view(const TopicInfo& view, const TopicInfo& source);

// Writes the pages that `after` does not share with `before`, and then the topic.
std::vector<MetadataTxn> update_topic(const TopicInfo& before, const TopicInfo& after);

// Writes the pages in which `edit` gives any partition a state, each by compare-and-swap.
std::vector<MetadataTxn> edit_partitions(const std::vector<TopicPtr>& topics, const Edit& edit);

// Turns the topic into leftovers for `nodes` to clear. A view leaves none.
std::vector<MetadataTxn> delete_topic(const TopicInfo& topic, std::vector<NodeId> nodes);

// Deletes the pages, and records that `node` has cleared its part.
std::vector<MetadataTxn> clear_leftovers(const Leftovers& leftovers, NodeId node,
                                         const std::vector<std::int32_t>& page_numbers);

// Writes entries from another store.
std::vector<MetadataTxn> copy(std::vector<Entry> entries);

}  // namespace baton::broker::changes
