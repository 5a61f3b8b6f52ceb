#pragma once

#include "broker/metadata/catalog.h"
#include "storage/log_store.h"

// Start-up's checks that the logs on the disk and the metadata belong together. They block.
namespace baton::broker {

// The cluster's id, made now if the store is new. Fails if the store is new although there are logs: starting
// would hide them and give their producer ids out again.
Result<Uuid> establish_cluster(MetadataStore& store, storage::LogStore& logs);

// For a node on its own. Fails if its partitions were made under another id, since nobody would lead them.
Status check_node_id(const Catalog& catalog, NodeId id);

// Warns of logs that no topic owns. They are never deleted, since the metadata may be what is wrong.
Status report_stray_logs(const Catalog& catalog, storage::LogStore& logs);

}  // namespace baton::broker
