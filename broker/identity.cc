#include "broker/identity.h"

#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"
#include "proto/server/log.h"
#include "proto/support/text.h"

namespace baton::broker {

Result<Uuid> establish_cluster(MetadataStore& store, storage::LogStore& logs) {
  const std::string key(schema::kClusterKey);
  BATON_ASSIGN(const Entries stored, await(store, &MetadataStore::read, key));
  if (!stored.entries.empty()) return schema::decode_cluster(*stored.entries.front().value);

  BATON_ASSIGN(const auto topics, logs.stored_topics());
  if (!topics.empty()) {
    return fail(ErrorCode::kKafkaStorageError,
                "the data folder has records of topic {} but no metadata; restore its metadata folder",
                quote(topics.front().name));
  }
  const Uuid id = Uuid::random();
  const Transaction founding{.guards = {{key, kAbsent}}, .writes = {{key, schema::encode_cluster(id)}}};
  BATON_ASSIGN(const std::optional<Revision> founded, await(store, &MetadataStore::commit, founding));
  return founded ? id : establish_cluster(store, logs);
}

Status check_node_id(const Catalog& catalog, NodeId id) {
  const Result<TopicPtr> offsets = catalog.find(kOffsetsTopic);
  const NodeId owner = offsets ? (*offsets)->partition(0).replicas.front() : id;
  if (owner == id) return {};
  return fail(ErrorCode::kInvalidConfig, "node.id is {}, but this data folder belongs to node {}", id, owner);
}

Status report_stray_logs(const Catalog& catalog, storage::LogStore& logs) {
  BATON_ASSIGN(const auto topics, logs.stored_topics());
  for (const storage::StoredTopic& topic : topics) {
    if (catalog.find(topic.id)) continue;
    log::warn("logs/{}/{} belongs to no topic, and is left alone", topic.name, topic.id.to_string());
  }
  return {};
}

}  // namespace baton::broker
