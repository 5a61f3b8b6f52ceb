#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/replication/node.h"

namespace baton::broker::simulation {

// Producers and consumers, which talk to any node that believes it leads, and the checks of what they are
// told.
class Clients {
 public:
  Clients(Surroundings& world, std::deque<Node>& nodes);

  // Each producer sends its next record, or its unanswered one again, and a consumer reads.
  void act();
  void stop_adding_records() { adds_records_ = false; }
  bool are_all_answered(PartitionIndex index) const;

  // Compares a replica, once all is calm, with what the clients were told.
  void check_replica(const Node& node, PartitionIndex index);
  void expect(bool holds, const std::string& problem);

  const std::set<std::string>& problems() const { return problems_; }
  // By partition and offset: every record that was acknowledged or read.
  const std::map<std::pair<PartitionIndex, Offset>, std::string>& seen() const { return seen_; }

 private:
  struct Producer {
    ProducerId id;
    PartitionIndex partition;
    std::int32_t acknowledged = 0;
    bool is_waiting = false;
  };

  void produce(Producer& producer);
  void on_acknowledged(Producer& producer, std::int32_t sequence, const Partition& leader, Offset offset);
  void consume(Partition& partition);
  void note_seen(const Partition& leader, Offset offset, const std::string& value, std::string_view how);

  Surroundings& world_;
  std::deque<Node>& nodes_;
  std::deque<Producer> producers_;
  bool adds_records_ = true;
  std::map<std::pair<PartitionIndex, Offset>, std::string> seen_;
  std::set<std::string> problems_;
};

}  // namespace baton::broker::simulation
