#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/bytes.h"
#include "storage/files/file_system.h"
#include "storage/log_store.h"

// What is where in a data folder. docs/storage-format.md describes the files.
namespace baton::storage {

// Covers every file in the folder. A new folder has the first format until it is raised, because its node may
// be joining a cluster whose upgrade can still be turned back.
inline constexpr std::int64_t kFirstFormatVersion = 1;
inline constexpr std::int64_t kFormatVersion = 2;

// Creates the folder if need be, locks it, and records or checks its format version.
Result<std::unique_ptr<FileLock>> claim_data_folder(FileSystem& files, const std::string& data_dir);

// Does nothing, and returns false, if the folder has kFormatVersion already.
Result<bool> raise_folder_format(FileSystem& files, const std::string& data_dir);

// Records that nothing was written after the first `recovery_points_bytes` of the recovery points.
Status mark_clean_stop(FileSystem& files, const std::string& data_dir, std::uint64_t recovery_points_bytes);
// Durably removes that mark, and returns its number if there was one.
Result<std::optional<std::uint64_t>> take_clean_stop_mark(FileSystem& files, const std::string& data_dir);

std::string logs_folder(const std::string& data_dir);
std::string topic_name_folder(const std::string& data_dir, std::string_view name);
std::string topic_folder(const std::string& data_dir, const StoredTopic& topic);
std::string partition_folder(const std::string& data_dir, const LogId& id);

// These skip whatever is not named as Baton would have named it.
Result<std::vector<StoredTopic>> list_topic_folders(FileSystem& files, const std::string& data_dir);
Result<std::vector<LogId>> list_partition_folders(FileSystem& files, const std::string& data_dir);

// The name of a file in a partition's folder.
struct SegmentFileName {
  enum class Kind : std::uint8_t {
    kLog,
    kIndex,
    kSwap,       // A compacted segment that has not yet taken its place.
    kStartMark,  // Empty. It says that the segments before `base` have been deleted.
  };

  Offset base = 0;
  Kind kind = Kind::kLog;
  // Only a swap file's name shows it. A start mark's shows the log's incarnation here.
  std::uint32_t revision = 0;

  static std::optional<SegmentFileName> parse(std::string_view name);
  std::string path_in(std::string_view folder) const;
};

inline StoredTopic topic_of(const LogId& id) { return {.name = id.topic, .id = id.topic_id}; }
inline LogId log_of(const StoredTopic& topic, PartitionIndex partition) {
  return {.topic = topic.name, .topic_id = topic.id, .partition = partition};
}
// The first and the past-the-end iterator of a topic's entries in a map from LogId.
auto logs_of_topic(auto& logs, const StoredTopic& topic) {
  return std::pair(logs.lower_bound(log_of(topic, 0)),
                   logs.upper_bound(log_of(topic, std::numeric_limits<PartitionIndex>::max())));
}
// As in "orders/3".
std::string to_string(const LogId& id);

void write_log_id(ByteWriter& out, const LogId& id);
LogId read_log_id(ByteReader& in);

}  // namespace baton::storage
