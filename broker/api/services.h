#pragma once

#include "base/server/budget.h"
#include "base/server/work_queue.h"
#include "broker/sessions/fetch_session.h"
#include "broker/sessions/produce_session.h"

namespace baton::coordinator {
class Coordinator;
class TransactionCoordinator;
}  // namespace baton::coordinator

namespace baton::broker {

class AccessAdmin;
class Authenticator;
class Catalog;
class ClusterAdmin;
class Controller;
class DiskAdmin;
class HealthMonitor;
class LagMonitor;
class LeaderQueries;
class MarkerWriter;
class Mirrors;
class Peers;
class ProducerIds;
class RecordQueries;
class RecordSearch;
class Registration;
class ReplicaManager;
class SettingsAdmin;
class Throttles;
class TopicAdmin;
struct NodeSettings;
struct Queues;

// The parts of the core that the API calls. They do whatever they are asked, so no door may see this.
struct Services {
  const NodeSettings& settings;
  const Catalog& catalog;
  const Registration& registration;
  Authenticator& authenticator;
  AccessAdmin& access;
  TopicAdmin& topics;
  ClusterAdmin& cluster;
  SettingsAdmin& settings_admin;
  Controller& controller;
  Throttles& throttles;
  ProducerIds& producer_ids;
  ReplicaManager& replicas;
  const DiskAdmin& disks;
  RecordQueries& queries;
  const LeaderQueries& leaders;
  RecordSearch& search;
  Peers& peers;
  coordinator::Coordinator& groups;
  coordinator::TransactionCoordinator& transactions;
  const TransactionRouter& transaction_router;
  const MarkerWriter& markers;
  Queues& queues;
  Mirrors& mirrors;
  LagMonitor& lag;
  HealthMonitor& health;
  WorkQueue& scrapes;  // For the metrics, which look at every partition.
  std::shared_ptr<Budget> memory;
  ProduceSession::Dependencies produce;
  FetchSession::Dependencies fetch;
};

}  // namespace baton::broker
