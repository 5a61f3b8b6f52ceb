#include "broker/metadata/producer_ids.h"

#include <algorithm>
#include <utility>

#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr ProducerId kBlockSize = 10'000;
constexpr ProducerId kIdsPerMillisecond = 1000;

}  // namespace

void ProducerIds::next(Callback<Result<ProducerId>> done) {
  reserve(answer_with(std::move(done), [this] { return next_++; }));
}

void ProducerIds::reserve(Callback<Status> done) {
  writer_.update([this] { return plan_block(); }, answer_with(std::move(done), [this] {
                   if (next_ == block_end_) {
                     next_ = planned_block_;
                     block_end_ = next_ + kBlockSize;
                   }
                   return Status();
                 }));
}

MetadataWriter::Steps ProducerIds::plan_block() {
  if (next_ != block_end_) return {};
  const ProducerIdBlocks stored = catalog_.producer_ids();
  // A store restored from a backup has forgotten ids that logs remember. A new producer with one of those
  // would have its first batches acknowledged as duplicates, and dropped.
  planned_block_ = std::max(stored.next, wall_now() * kIdsPerMillisecond);
  const std::string key(schema::kProducerIdsKey);
  return {{.guards = {{key, stored.revision}},
           .writes = {{key, schema::encode_producer_ids(planned_block_ + kBlockSize)}}}};
}

}  // namespace baton::broker
