#pragma once

#include <vector>

#include "broker/api/topics_api.h"

// For the versions of a request that give each topic's id in place of its name.
namespace baton::broker::kafka_door {

// Fills in the topics' names. One with an unknown id gets an empty name, which no topic has.
template <typename Topic>
void name_topics(const Api& api, std::vector<Topic>& topics) {
  for (Topic& topic : topics) topic.name = api.topics().name_of(topic.topic_id).value_or("");
}

// What to say of such a topic, in place of what the core has said of the empty name.
inline ErrorCode unless_unnamed(const auto& topic, bool has_ids, ErrorCode code) {
  return has_ids && topic.name.empty() ? ErrorCode::kUnknownTopicId : code;
}

}  // namespace baton::broker::kafka_door
