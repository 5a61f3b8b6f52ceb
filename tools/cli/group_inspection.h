#pragma once

#include <baton/admin.h>

#include <map>
#include <optional>
#include <string>

#include "tools/cli/reports.h"

namespace baton::cli {

using Commits = std::map<TopicPartition, CommittedOffset>;

std::optional<Offset> committed_offset(const Commits& commits, const TopicPartition& where);

// As the group's coordinator measures it now.
GroupStanding measure_group(Admin& admin, const ConsumerGroupListing& group);

// Everything that `group describe` shows.
GroupReport inspect_group(Admin& admin, const std::string& group);

}  // namespace baton::cli
