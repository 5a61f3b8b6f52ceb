#pragma once

#include "broker/metadata/writer.h"

namespace baton::broker {

// Hands out producer ids from blocks that it reserves in the store, so that none is given twice, whatever
// restarts. Thread-safe, and no call blocks.
class ProducerIds {
 public:
  explicit ProducerIds(const MetadataAccess& metadata) : catalog_(metadata.catalog), writer_(metadata) {}

  // An id that no producer has had. Its first epoch is 0.
  void next(Callback<Result<ProducerId>> done);
  // Takes a block unless some of one is left, so that next() does without the store until that is spent.
  void reserve(Callback<Status> done);

 private:
  MetadataWriter::Steps plan_block();

  const Catalog& catalog_;
  // These belong to the writer's strand.
  ProducerId next_ = 0;
  ProducerId block_end_ = 0;
  ProducerId planned_block_ = 0;
  MetadataWriter writer_;
};

}  // namespace baton::broker
