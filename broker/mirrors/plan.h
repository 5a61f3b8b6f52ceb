#pragma once

#include "broker/mirrors/selection.h"

namespace baton::broker {

// What a new mirror would copy from a source that has this layout. `defaults` are this cluster's for topics.
// Blocks.
Result<MirrorPlan> plan_mirror(const MirrorDefinition& mirror, SourceCluster& source,
                               const SourceLayout& layout, const Catalog& catalog,
                               const SettingMap& defaults);

// The note about a share group, whose progress no call of Kafka's gives in full.
std::string share_group_note(const SourceGroup& group);

}  // namespace baton::broker
