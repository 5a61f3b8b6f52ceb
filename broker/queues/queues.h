#pragma once

#include <filesystem>
#include <memory>

#include "broker/queues/group_admin.h"
#include "broker/queues/queue_context.h"
#include "broker/queues/queue_survey.h"

namespace baton::broker {

// The parts that serve queues on one node.
struct Queues {
  // Each must outlive them.
  struct Dependencies {
    const NodeSettings& settings;
    MetadataAccess metadata;
    TopicAdmin& topics;
    Peers& peers;
    SourceTable& sources;
    RecordQueries& queries;
    coordinator::Coordinator& groups;
    ProduceSession::Dependencies produce;
    Scheduler& threads;
    std::function<TimestampMs()> clock;
  };

  Queues(const Dependencies& node, std::unique_ptr<QueueStateKeeper> opened)
      : keeper(std::move(opened)),
        reader(node.sources),
        dead_letters({node.settings, node.metadata.catalog, node.topics, node.peers, node.sources,
                      node.produce, node.threads}),
        table({node.settings.node_id, node.metadata.catalog, node.sources, node.queries, reader, dead_letters,
               *keeper, node.clock},
              node.threads),
        members(node.settings.node_id, node.metadata.catalog, node.settings.coordinator),
        survey(node.settings.node_id, node.metadata.catalog, node.peers, table, members),
        admin(node.metadata, node.settings, node.topics, node.groups, node.peers) {}

  const std::unique_ptr<QueueStateKeeper> keeper;
  JobReader reader;
  DeadLetters dead_letters;
  QueueTable table;
  QueueMembers members;
  QueueSurvey survey;
  GroupAdmin admin;
};

}  // namespace baton::broker
