#pragma once

#include "broker/metadata/store.h"
#include "proto/ids.h"

namespace baton::broker {

// Hands out producer ids from blocks that it reserves in the store, so that none is given twice, whatever
// restarts. Not thread-safe.
class ProducerIds {
 public:
  explicit ProducerIds(MetadataStore& store) : store_(store) {}

  // Blocks when it needs another block.
  Result<ProducerId> next();

 private:
  Status reserve_block();

  MetadataStore& store_;
  ProducerId next_ = 0;
  ProducerId block_end_ = 0;
};

}  // namespace baton::broker
