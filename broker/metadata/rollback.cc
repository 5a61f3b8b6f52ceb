#include "broker/metadata/rollback.h"

#include "base/text.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

// Other keys can be deleted, so that their absence proves nothing. But each node rewrites its clock's key
// soon after it has seen a definition change.
bool is_permanent(const std::string& key) {
  const schema::Key::Kind kind = schema::parse_key(key).kind;
  return key == schema::kClusterKey || kind == schema::Key::Kind::kMember ||
         kind == schema::Key::Kind::kClock;
}

}  // namespace

void SeenRevisions::apply(const Entries& changes) {
  latest = changes.revision;
  for (const Entry& entry : changes.entries) {
    if (entry.value) {
      by_key[entry.key] = entry.revision;
    } else {
      by_key.erase(entry.key);
    }
  }
}

Status check_not_behind(const SeenRevisions& seen, const Entries& stored) {
  if (stored.revision < seen.latest)
    return metadata_is_behind(
        fmt::format("its revision went back from {} to {}", seen.latest, stored.revision));
  for (const Entry& entry : stored.entries) {
    if (entry.revision > seen.latest || schema::is_transient(entry.key)) continue;
    const auto known = seen.by_key.find(entry.key);
    if (known == seen.by_key.end() || known->second != entry.revision)
      return metadata_is_behind(fmt::format("its key {} is out of date", quote(entry.key)));
  }
  for (const auto& [key, revision] : seen.by_key) {
    if (is_permanent(key) && stored.find(key) == nullptr)
      return metadata_is_behind(fmt::format("its key {} is missing", quote(key)));
  }
  return {};
}

Status check_not_behind_copy(const Entries& copy, const Entries& stored) {
  if (copy.entries.empty()) return {};
  BATON_ASSIGN(const std::optional<ClusterRecord> then, schema::find_cluster(copy));
  BATON_ASSIGN(const std::optional<ClusterRecord> now, schema::find_cluster(stored));
  if (!then || !now) return metadata_is_behind("it holds no cluster");
  if (now->recovery_count < then->recovery_count) return metadata_is_behind("it is from before a recovery");
  if (now->recovery_count == then->recovery_count) {
    SeenRevisions seen;
    seen.apply(copy);
    return check_not_behind(seen, stored);
  }
  if (now->recovery_count > then->recovery_count + 1) return {};
  for (const Entry& entry : copy.entries) {
    if (!entry.key.starts_with(schema::kTopicsPrefix) || entry.revision <= now->recovered_revision) continue;
    return fail(ErrorCode::kInvalidConfig,
                "etcd was recovered without this data folder, which has a later change to topic {}; if no "
                "node has started "
                "since, recover again with this folder, and otherwise start this node with an empty one",
                quote(schema::parse_key(entry.key).topic));
  }
  return {};
}

std::unexpected<Failure> metadata_is_behind(std::string_view evidence) {
  return fail(
      ErrorCode::kInvalidConfig,
      "etcd lacks changes that this node has seen ({}); if it was wiped or restored, stop the nodes and "
      "rebuild it with `batond --recover`",
      evidence);
}

}  // namespace baton::broker
