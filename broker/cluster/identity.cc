#include "broker/cluster/identity.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "baton/stored/metadata.pb.h"
#include "storage/files/file_io.h"

namespace baton::broker {
namespace {

constexpr std::string_view kFileName = "node";

// Otherwise the parser prints its complaints.
struct Silence final : google::protobuf::io::ErrorCollector {
  void AddError(int /*line*/, int /*column*/, const std::string& /*message*/) override {}
};

}  // namespace

Result<std::optional<Identity>> Identity::load(const std::string& data_dir) {
  const std::string path = fmt::format("{}/{}", data_dir, kFileName);
  BATON_ASSIGN(const std::optional<std::string> text, storage::read_file(storage::local_file_system(), path));
  if (!text) return std::nullopt;

  Silence silence;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&silence);
  parser.AllowUnknownField(true);
  stored::NodeIdentity stored;
  const bool parsed = parser.ParseFromString(*text, &stored);
  const std::optional<Uuid> cluster = Uuid::parse(stored.cluster());
  const std::optional<Uuid> disk = Uuid::parse(stored.disk());
  if (!parsed || !cluster || !disk) {
    return fail(ErrorCode::kKafkaStorageError, "{} is damaged; restore it from a backup", path);
  }
  return Identity{*cluster, stored.node(), *disk, stored.run(), stored.clustered(), stored.unsynced()};
}

Status Identity::save(const std::string& data_dir) const {
  stored::NodeIdentity stored;
  stored.set_cluster(cluster.to_string());
  stored.set_node(node);
  stored.set_disk(disk.to_string());
  stored.set_run(run);
  stored.set_clustered(clustered);
  stored.set_unsynced(unsynced);
  std::string text;
  BATON_CHECK(google::protobuf::TextFormat::PrintToString(stored, &text));
  return storage::replace_file(storage::local_file_system(), data_dir, kFileName, text);
}

Member Identity::begin_run(const std::optional<Member>& before) {
  Member member = before.value_or(Member{});
  // A copy from before the node's last run is as good as another disk.
  if (member.disk == disk && run < member.run) disk = Uuid::random();
  if (member.disk != disk) {
    member.disk = disk;
    member.disk_since = ++member.incarnation;
  } else if (unsynced) {
    ++member.incarnation;
  }
  run = std::max(run, member.run) + 1;
  member.run = run;
  member.release = NodeRelease::current();
  return member;
}

}  // namespace baton::broker
