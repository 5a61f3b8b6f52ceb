#pragma once

#include <memory>

#include "broker/cluster/identity.h"
#include "broker/cluster/registration.h"
#include "broker/metadata/catalog.h"
#include "broker/settings/node_settings.h"
#include "broker/support/disk_reserve.h"
#include "broker/support/executors.h"
#include "storage/log_store.h"

// How a node that is starting takes its place: the checks that its folder and the metadata belong together.
// Everything here blocks, and nothing deletes local data.
namespace baton::broker {

// A node's standing in its cluster, which may be a cluster of one.
struct Membership {
  std::unique_ptr<MetadataStore> store;
  Identity identity;
  Self self;
  std::unique_ptr<Registration> registration;
};

// Opens the metadata, founds the cluster or moves a single node's into etcd if need be, and registers the
// node. A failure is one sentence for the operator.
Result<Membership> join_cluster(const NodeSettings& settings, storage::LogStore& logs, DiskReserve& reserve,
                                Executors& executors);

// Beyond a lease's own time, etcd is late to end it, and later still if it has to elect a leader.
inline constexpr Millis kExpiryMargin{1500};

// Waits until the node is not listed as live, and gives false if it outlasts its lease by `margin`.
// `usual_time` stands for a lease whose time is not recorded.
Result<bool> outwait_lease(MetadataStore& store, NodeId node, Millis usual_time, Millis margin);

// Warns of logs that no topic owns. They are never deleted, since the metadata may be what is wrong.
Status report_stray_logs(const Catalog& catalog, storage::LogStore& logs);

}  // namespace baton::broker
