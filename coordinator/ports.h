#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "base/server/executor.h"

// What groups need to know of the cluster's topics.
namespace baton::coordinator {

struct CatalogTopic {
  TopicId id;
  std::int32_t partition_count = 0;
  bool is_view = false;
};

// For each partition of some topics, the offset after its last committed record; kNoOffset if that is not
// known.
using PartitionEnds = std::map<std::string, std::vector<Offset>>;

// What a consumer group's own settings say. The timeouts take the place of the node's.
struct ConsumerGroupSettings {
  std::optional<Millis> session_timeout{};
  std::optional<Millis> heartbeat_interval{};
  // A built-in assignor's name, with which the coordinator assigns to members of every kind; or empty.
  std::string_view assignor{};
  // How long a Kafka client's member may be without a connection. 0 is its whole session.
  Millis disconnect_grace{};
};

// Asks where a group's topics end. The answer comes later, through Shard::note_end_offsets().
using AskForEnds = std::function<void(std::string group_id, std::vector<std::string> topics)>;

// The topics that exist. Thread-safe, and never blocks. Commits of topics that it lacks are deleted, so it
// must be up to date before the coordinator is told to lead anything.
class TopicCatalog {
 public:
  virtual ~TopicCatalog() = default;

  virtual std::optional<CatalogTopic> find(std::string_view name) const = 0;
  // Without the views, which patterns skip.
  virtual std::vector<std::string> names() const = 0;
  // By the access rules.
  virtual bool may_describe(const std::string& user, const std::string& host,
                            std::string_view topic) const = 0;
  // Whether that can depend on the host.
  virtual bool has_rules_by_host(const std::string& user) const = 0;
  virtual ConsumerGroupSettings settings_of(std::string_view group_id) const = 0;
  // A consumer group may not take a queue's name.
  virtual bool is_queue(std::string_view group_id) const = 0;
  // Wherever the partitions are led. `done` must be called before the coordinator is destroyed, or never.
  virtual void find_ends(std::vector<std::string> topics, Callback<PartitionEnds> done) const = 0;
};

}  // namespace baton::coordinator
