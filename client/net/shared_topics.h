#pragma once

#include <string>
#include <vector>

#include "client/net/cluster.h"

// The topics that this process's clients hold, so that a thousand members of one group need not each fetch
// and keep ten thousand partitions. Clients share only if they were given the same `brokers`. Thread-safe.
namespace baton::client {

void share_topic(const std::vector<std::string>& brokers, const TopicPtr& topic);

// Null unless some client still holds it. It may be out of date.
TopicPtr find_shared_topic(const std::vector<std::string>& brokers, const TopicId& id);

}  // namespace baton::client
