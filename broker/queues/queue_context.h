#pragma once

#include <functional>

#include "broker/queues/dead_letters.h"
#include "broker/queues/job_reader.h"
#include "broker/queues/state_keeper.h"
#include "broker/reading/record_queries.h"

namespace baton::broker {

// What the queues of one node share. Each part must outlive them.
struct QueueContext {
  NodeId self = kNoNode;
  const Catalog& catalog;
  SourceTable& sources;
  RecordQueries& queries;
  JobReader& reader;
  DeadLetters& dead_letters;
  QueueStateKeeper& keeper;
  std::function<TimestampMs()> clock;
};

}  // namespace baton::broker
