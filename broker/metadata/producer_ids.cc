#include "broker/metadata/producer_ids.h"

#include <algorithm>

#include "base/clock.h"
#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr ProducerId kBlockSize = 10'000;
constexpr ProducerId kIdsPerMillisecond = 1000;

}  // namespace

Result<ProducerId> ProducerIds::next() {
  if (next_ == block_end_) BATON_TRY(reserve_block());
  return next_++;
}

Status ProducerIds::reserve_block() {
  const std::string key(schema::kProducerIdsKey);
  ProducerId first = 0;
  BATON_TRY(writer_.update([&]() -> Result<MetadataWriter::Steps> {
    BATON_ASSIGN(const std::optional<Entry> stored, read_entry(store_, key));
    BATON_ASSIGN(first, stored ? schema::decode_producer_ids(*stored->value) : 0);
    // A store restored from a backup has forgotten ids that logs remember. A new producer with one of those
    // would have its first batches acknowledged as duplicates, and dropped.
    first = std::max(first, wall_now() * kIdsPerMillisecond);
    return MetadataWriter::Steps{{.guards = {{key, stored ? stored->revision : kAbsent}},
                                  .writes = {{key, schema::encode_producer_ids(first + kBlockSize)}}}};
  }));
  next_ = first;
  block_end_ = first + kBlockSize;
  return {};
}

}  // namespace baton::broker
