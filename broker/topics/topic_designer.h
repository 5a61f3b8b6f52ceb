#pragma once

#include <optional>
#include <string>

#include "broker/metadata/catalog.h"
#include "broker/planning/placement.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

struct NewTopic {
  std::string name;
  std::optional<std::int32_t> partitions;  // Otherwise num.partitions.
  std::optional<std::int32_t> replicas;    // Otherwise the cluster's default.
  SettingMap settings;                     // With view.source, it is a view.
  bool validate_only = false;
  std::optional<Placement> placement;  // Instead of the two counts.
  // Set if the door could not make sense of the definition, which is then refused as any other is.
  std::optional<Failure> malformed{};
  std::optional<MirrorLink> mirror{};
};

struct Growth {
  std::string topic;
  std::int32_t partitions = 0;  // The new total.
  bool validate_only = false;
  std::optional<Placement> placement{};
};

// Checks a request against the catalogue and the node's settings, and works out the topic that it leads to.
// It changes nothing. Thread-safe.
class TopicDesigner {
 public:
  // The references must outlive it.
  TopicDesigner(const Catalog& catalog, const NodeSettings& settings)
      : catalog_(catalog), settings_(settings) {}

  // Null unless the request is for a view.
  Result<TopicPtr> find_source(const NewTopic& request) const;
  Result<TopicInfo> design_topic(const NewTopic& request) const;
  Result<TopicInfo> design_view(const NewTopic& request, const TopicInfo& source) const;
  Result<TopicInfo> design_growth(const TopicInfo& topic, const Growth& growth) const;
  Result<TopicInfo> design_settings(const TopicInfo& current, const SettingChanges& request) const;
  // Fails if a setting needs a higher feature level than the cluster has.
  Status check_level(const SettingMap& settings) const;

 private:
  TopicConfig config_of(const TopicInfo& topic) const {
    return read_stored_config(defaults(), topic.settings).config;
  }
  SettingMap defaults() const { return catalog_.roster()->live.over(settings_.topic_defaults); }
  TopicInfo with_partitions(const TopicInfo& topic, const Placement& placement) const;
  Status check_placement(const Placement& placement, std::size_t replicas) const;
  Status check_tombstones(const TopicInfo& view, const TopicInfo& source) const;
  Status check_room_for(std::int64_t more_partitions) const;

  const Catalog& catalog_;
  const NodeSettings& settings_;
};

}  // namespace baton::broker
