#pragma once

#include "broker/metadata/writer.h"
#include "broker/partitions/partition_table.h"
#include "broker/settings/node_settings.h"

namespace baton::coordinator {
class Coordinator;
}

namespace baton::broker {

class AccessAdmin;
class Peers;
class TopicAdmin;

// The parts of a node that its mirrors use. They must outlive them.
struct MirrorContext {
  const Catalog& catalog() const { return metadata.catalog; }
  SettingMap topic_defaults() const { return catalog().roster()->live.over(settings.topic_defaults); }

  const NodeSettings& settings;
  MetadataAccess metadata;
  const PartitionTable& partitions;
  TopicAdmin& topics;
  AccessAdmin& access;
  Peers& peers;
  coordinator::Coordinator& groups;
};

}  // namespace baton::broker
