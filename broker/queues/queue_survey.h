#pragma once

#include "broker/peers/peers.h"
#include "broker/queues/queue_members.h"
#include "broker/queues/queue_table.h"

namespace baton::broker {

// Puts a question about queues to every node. Thread-safe, and no call blocks.
class QueueSurvey {
 public:
  // The references must outlive it.
  QueueSurvey(NodeId self, const Catalog& catalog, Peers& peers, QueueTable& table,
              const QueueMembers& members)
      : self_(self), catalog_(catalog), peers_(peers), table_(table), members_(members) {}

  // Each report has every partition of its queue. One whose leader did not answer has a failure.
  void ask(QueueQuestion question, Callback<QueueReports> done) const;
  // This node's part.
  void answer(QueueQuestion question, Callback<Result<QueueReports>> done) const;

 private:
  QueueReport merge(GroupPtr queue, std::map<NodeId, Result<QueueReports>>& answers) const;

  const NodeId self_;
  const Catalog& catalog_;
  Peers& peers_;
  QueueTable& table_;
  const QueueMembers& members_;
};

}  // namespace baton::broker
