#include "broker/metadata/cluster_guard.h"

#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"

namespace baton::broker {

Result<std::optional<Revision>> ClusterGuard::commit(MetadataTxn transaction) {
  const std::string key(schema::kClusterKey);
  transaction.guards.push_back({key, revision_});
  while (true) {
    BATON_ASSIGN(const std::optional<Revision> committed, await(store_, &MetadataStore::commit, transaction));
    if (committed) return committed;

    // The key also changes when the feature level rises.
    Revision& expected = transaction.guards.back().revision;
    BATON_ASSIGN(const std::optional<Entry> entry, read_entry(store_, key));
    if (!entry || entry->revision <= expected) return std::nullopt;
    BATON_ASSIGN(const schema::ClusterRecord stored, schema::decode_cluster(*entry->value));
    if (stored.id != cluster_) return std::nullopt;
    revision_ = expected = entry->revision;
  }
}

}  // namespace baton::broker
