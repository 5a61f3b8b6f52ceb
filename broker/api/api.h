#pragma once

#include <memory>
#include <utility>

#include "base/server/budget.h"
#include "base/server/executor.h"
#include "broker/access/rights.h"
#include "broker/access/usage.h"
#include "broker/metadata/roster.h"

namespace baton::broker {

class AccessApi;
class Authenticator;
class ClusterApi;
class GroupsApi;
class MirrorsApi;
class QueuesApi;
class RecordsApi;
class TopicsApi;
class TransactionsApi;
struct NodeSettings;
struct Services;

// Everything that a front door can ask for, as one caller may have it. A door only decodes, authenticates,
// calls this and encodes. docs/security.md lists the rights that each call needs.
//
// Cheap to copy, and thread-safe. No call blocks, and callbacks run on any thread.
class Api {
 public:
  Api(const Services& services, Rights rights) : services_(&services), rights_(std::move(rights)) {}

  // Each area has a header of its own. What these give must not outlive this object.
  TopicsApi topics() const;
  RecordsApi records() const;
  GroupsApi groups() const;
  QueuesApi queues() const;
  TransactionsApi transactions() const;
  ClusterApi cluster() const;
  AccessApi access() const;
  MirrorsApi mirrors() const;

  const Rights& rights() const { return rights_; }

  // The rest is for anybody who has logged in.
  NodeId node_id() const;
  const Uuid& cluster_id() const;
  // A serving node, and the controller unless one is being elected. Any node takes admin calls.
  NodeId controller_id() const;
  std::shared_ptr<const Roster> roster() const;
  std::int64_t partition_count() const;
  // Fails if the node has lost etcd and knows that its catalogue is out of date, so clients should ask
  // another.
  Status check_informed() const;
  // Fails unless the node serves and has caught up, so that clients may use it and another node may stop.
  void check_ready(Callback<Status> done) const;

  // Counts what a client has used against its quota, if it has one. Returns until when the door must begin no
  // further request of that client, which has usually passed.
  Instant charge(std::string_view client_id, Usage usage, double amount) const;
  // Lowers the size of a fetch to what the client's quota allows in a second, so that its waits stay short.
  std::size_t limit_fetch(std::string_view client_id, std::size_t max_bytes) const;

 private:
  friend class ApiArea;

  const Services* services_;
  Rights rights_;
};

// What the areas have in common. Each checks the caller's rights, and then calls the core, whose contracts
// apply.
class ApiArea {
 public:
  explicit ApiArea(const Api& api) : api_(api), services_(*api.services_), rights_(api.rights_) {}

 protected:
  const Api& api_;
  const Services& services_;
  const Rights& rights_;
};

// All that a door is given of its node. Cheap to copy, and thread-safe.
class DoorContext {
 public:
  explicit DoorContext(const Services& services) : services_(&services) {}

  const NodeSettings& settings() const;
  Authenticator& authenticator() const;
  const Uuid& cluster_id() const;
  FeatureLevel feature_level() const;
  Api api_for(Rights rights) const { return {*services_, std::move(rights)}; }
  // For the requests and responses that all the doors hold.
  const std::shared_ptr<Budget>& memory() const;
  // For feeding followers.
  Scheduler& replication_threads() const;

 private:
  const Services* services_;
};

}  // namespace baton::broker
