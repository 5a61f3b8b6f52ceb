#pragma once

#include <algorithm>

#include "tests/support/eventually.h"
#include "tests/support/sdk/sdk_support.h"

// What the tests of mirrors share.
namespace baton::test::sdk {

inline const std::string kMirror = "old";
inline const Settings kQuickMirrors{{"mirror.sync.interval.ms", "50"},
                                    {"group.initial.rebalance.delay.ms", "0"},
                                    {"offsets.topic.num.partitions", "3"}};

inline MirroredTopic await_topic(Admin& admin, const std::string& name,
                                 const std::function<bool(const MirroredTopic&)>& is_awaited) {
  MirrorStatus mirror;
  MirroredTopic topic;
  const bool has_come = eventually([&] {
    mirror = admin.describe_mirror(kMirror);
    const auto found = std::ranges::find(mirror.topics, name, &MirroredTopic::name);
    return found != mirror.topics.end() && is_awaited(topic = *found);
  });
  CAPTURE(name, mirror.problem, topic.state, topic.copied, topic.problem);
  REQUIRE(has_come);
  return topic;
}

// Until it lacks nothing, and spans at least that many offsets.
inline void await_copy(Admin& admin, const std::string& name, std::int64_t offsets = 0) {
  await_topic(admin, name,
              [&](const MirroredTopic& topic) { return topic.lag == 0 && topic.copied >= offsets; });
}

inline std::vector<MirroredTopic> promote_all(Admin& admin, const Promotion& promotion = {}) {
  const std::vector<MirroredTopic> topics = admin.promote_mirror(kMirror, promotion);
  for (const MirroredTopic& topic : topics) {
    CAPTURE(topic.name, topic.refusal);
    REQUIRE(topic.state == MirroredState::kPromoted);
  }
  return topics;
}

}  // namespace baton::test::sdk
