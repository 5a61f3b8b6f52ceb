#include "tests/replication/records.h"

#include "proto/record_reader.h"

namespace baton::broker::simulation {

Node* pick_leader(std::deque<Node>& nodes, PartitionIndex index, Events& events) {
  std::vector<Node*> leaders;
  for (Node& node : nodes) {
    const auto partition = node.partition(index);
    if (partition && partition->role().duty == Partition::Duty::kLead) leaders.push_back(&node);
  }
  return leaders.empty() ? nullptr : leaders[events.pick(leaders.size())];
}

std::map<Offset, std::string> read_values(const Partition& partition, storage::ReadRequest request,
                                          bool transactional) {
  std::map<Offset, std::string> values;
  while (request.offset < request.limit) {
    Result<storage::ReadResult> read = partition.read(request);
    if (!read || read->next_offset <= request.offset) break;
    request.offset = read->next_offset;
    const std::string bytes = std::move(*read).take_bytes().value();
    BatchSplitter batches(bytes);
    while (const std::optional<BatchView> batch = batches.next()) {
      if (batch->is_control() || batch->is_transactional() != transactional) continue;
      RecordReader reader = RecordReader::open(*batch).value();
      while (const RecordView* record = reader.next()) {
        if (record->key != kFiller) values[record->offset] = *record->value;
      }
    }
  }
  return values;
}

}  // namespace baton::broker::simulation
