#pragma once

#include <map>
#include <string>
#include <utility>

#include "broker/metadata/model.h"
#include "broker/planning/log_ends.h"

// Everything here blocks.
namespace baton::broker {

// All that a recovery needs to know of one stopped node's data folder.
struct FolderState {
  std::string path;  // For messages.
  NodeId node = kNoNode;
  Uuid disk;
  Run run = kNoRun;
  Entries metadata;
  ClusterRecord cluster;  // As in `metadata`.
  std::map<std::pair<TopicId, PartitionIndex>, LogEnd> logs;
};

// `path` is a data folder, or a file that export_folder() wrote. After a crash, a folder's logs are first
// recovered as at a start.
Result<FolderState> read_folder_state(const std::string& path);

// For a folder that is on another machine than the recovery.
Status export_folder(const std::string& data_dir, const std::string& file);

}  // namespace baton::broker
