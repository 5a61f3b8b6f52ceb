#pragma once

#include "base/ids.h"
#include "broker/metadata/writer.h"

namespace baton::broker {

// Hands out producer ids from blocks that it reserves in the store, so that none is given twice, whatever
// restarts. Not thread-safe.
class ProducerIds {
 public:
  ProducerIds(MetadataStore& store, MetadataWriter& writer) : store_(store), writer_(writer) {}

  // Blocks when it needs another block.
  Result<ProducerId> next();
  // Takes a new block now, so that next() does without the store until that is spent. Blocks.
  Status reserve_block();

 private:
  MetadataStore& store_;
  MetadataWriter& writer_;
  ProducerId next_ = 0;
  ProducerId block_end_ = 0;
};

}  // namespace baton::broker
