#include "broker/recovery/folder_state.h"

#include <filesystem>

#include "base/text.h"
#include "baton/stored/metadata.pb.h"
#include "broker/cluster/identity.h"
#include "broker/metadata/metadata_copy.h"
#include "broker/metadata/schema.h"
#include "proto/bytes.h"
#include "proto/crc32c.h"
#include "storage/files/data_folder.h"
#include "storage/files/file_io.h"
#include "storage/log_store.h"

namespace baton::broker {
namespace {

Result<FolderState> read_data_folder(const std::string& path) {
  BATON_ASSIGN(const std::optional<Identity> identity, Identity::load(path));
  if (!identity)
    return fail(ErrorCode::kInvalidConfig, "{} is no data folder: it has no file `node`", printable(path));
  if (!identity->clustered)
    return fail(ErrorCode::kInvalidConfig, "{} belongs to a single node, which needs no etcd",
                printable(path));

  storage::FileSystem& files = storage::local_file_system();
  BATON_ASSIGN(const auto store, storage::LogStore::open(files, path, {.background_threads = false}));
  FolderState state{.node = identity->node, .disk = identity->disk, .run = identity->run};
  BATON_ASSIGN(state.metadata, MetadataCopy::read(path));
  BATON_ASSIGN(const auto ids, storage::list_partition_folders(files, path));
  const auto config = std::make_shared<const storage::LogConfig>();
  for (const storage::LogId& id : ids) {
    const auto log = store->open_log(id, config);
    BATON_TRY(log->status());
    state.logs[{id.topic_id, id.partition}] = LogEnd::of(*log);
  }
  BATON_TRY(store->close());
  return state;
}

Result<FolderState> read_export(const std::string& path) {
  BATON_ASSIGN(const std::optional<std::string> bytes,
               storage::read_file(storage::local_file_system(), path));
  if (!bytes) return fail(ErrorCode::kInvalidConfig, "there is no file or folder {}", printable(path));
  ByteReader in(*bytes);
  const std::uint32_t checksum = in.uint32();
  const std::string payload(in.rest());
  stored::FolderExport message;
  if (payload.empty() || checksum != crc32c(payload) || !message.ParseFromString(payload)) {
    return fail(ErrorCode::kInvalidConfig, "{} is damaged, or was not written by `batond --export-folder`",
                printable(path));
  }
  FolderState state{.node = message.node(),
                    .disk = Uuid::from_bytes(message.disk()).value_or(Uuid{}),
                    .run = message.run(),
                    .metadata = decode_entries(message.metadata())};
  for (const stored::FolderExport::Log& log : message.logs()) {
    state.logs[{Uuid::from_bytes(log.topic_id()).value_or(TopicId{}), log.partition()}] = {
        log.last_epoch(), log.end_offset(), log.committed_offset()};
  }
  return state;
}

}  // namespace

Result<FolderState> read_folder_state(const std::string& path) {
  std::error_code missing;
  BATON_ASSIGN(FolderState state,
               std::filesystem::is_directory(path, missing) ? read_data_folder(path) : read_export(path));
  state.path = printable(path);
  BATON_ASSIGN(const std::optional<ClusterRecord> cluster, schema::find_cluster(state.metadata));
  if (!cluster) {
    return fail(
        ErrorCode::kInvalidConfig,
        "{} has no copy of the metadata, which a node keeps from version 0.2.0 on; to recover without it, "
        "give --lost-node {}",
        state.path, state.node);
  }
  state.cluster = *cluster;
  return state;
}

Status export_folder(const std::string& data_dir, const std::string& file) {
  BATON_ASSIGN(const FolderState state, read_folder_state(data_dir));
  stored::FolderExport message;
  message.set_node(state.node);
  message.set_disk(std::string(state.disk.raw()));
  message.set_run(state.run);
  encode_entries(state.metadata, *message.mutable_metadata());
  for (const auto& [id, end] : state.logs) {
    stored::FolderExport::Log& log = *message.add_logs();
    log.set_topic_id(std::string(id.first.raw()));
    log.set_partition(id.second);
    log.set_last_epoch(end.last_epoch);
    log.set_end_offset(end.offset);
    log.set_committed_offset(end.committed);
  }
  const std::string payload = message.SerializeAsString();
  std::string bytes;
  ByteWriter out(bytes);
  out.uint32(crc32c(payload));
  out.raw(payload);
  const std::filesystem::path target = std::filesystem::absolute(file);
  return storage::replace_file(storage::local_file_system(), target.parent_path(), target.filename().string(),
                               bytes);
}

}  // namespace baton::broker
