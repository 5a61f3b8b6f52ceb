#include "broker/metadata/producer_ids.h"

#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr ProducerId kBlockSize = 10'000;

}  // namespace

Result<ProducerId> ProducerIds::next() {
  while (next_ == block_end_) BATON_TRY(reserve_block());
  return next_++;
}

// Leaves the block empty if another node was quicker.
Status ProducerIds::reserve_block() {
  const std::string key(schema::kProducerIdsKey);
  BATON_ASSIGN(const Entries stored, await(store_, &MetadataStore::read, key));
  ProducerId first = 0;
  Revision seen = kAbsent;
  if (!stored.entries.empty()) {
    seen = stored.entries.front().revision;
    BATON_ASSIGN(first, schema::decode_producer_ids(*stored.entries.front().value));
  }

  const Transaction swap{.guards = {{key, seen}},
                         .writes = {{key, schema::encode_producer_ids(first + kBlockSize)}}};
  BATON_ASSIGN(const std::optional<Revision> reserved, await(store_, &MetadataStore::commit, swap));
  if (reserved) {
    next_ = first;
    block_end_ = first + kBlockSize;
  }
  return {};
}

}  // namespace baton::broker
