#include "broker/sessions/refused_batches.h"

#include <optional>

namespace baton::broker {
namespace {

// A batch that has not come again for this long went to another node, or was given up.
constexpr Millis kPatience = std::chrono::seconds(10);
// Forgetting costs a producer one more retry.
constexpr std::size_t kMaxRefusals = 100'000;

std::optional<BatchHeaderView> idempotent_header(const ProducedBatch& produced) {
  const Result<BatchHeaderView> header = BatchHeaderView::parse(produced.bytes);
  if (!header || !header->has_producer() || !check_topic_name(produced.topic)) return std::nullopt;
  return *header;
}

}  // namespace

RefusedBatches::Key RefusedBatches::key_of(const ProducedBatch& produced, const BatchHeaderView& batch) {
  return {std::string(produced.topic), produced.partition, batch.producer_id(), batch.producer_epoch()};
}

void RefusedBatches::note_refused(const ProducedBatch& produced, Instant now) {
  const std::optional<BatchHeaderView> batch = idempotent_header(produced);
  if (!batch) return;
  const Refusal refusal{batch->base_sequence(), now};
  const std::scoped_lock lock(mutex_);
  if (refusals_.size() >= kMaxRefusals) refusals_.clear();
  Refusal& earliest = refusals_.try_emplace(key_of(produced, *batch), refusal).first->second;
  if (refusal.sequence <= earliest.sequence || now - earliest.time > kPatience) earliest = refusal;
  is_empty_ = false;
}

void RefusedBatches::note_stored(const ProducedBatch& produced) {
  const std::optional<BatchHeaderView> batch = is_empty_ ? std::nullopt : idempotent_header(produced);
  if (!batch) return;
  const std::scoped_lock lock(mutex_);
  refusals_.erase(key_of(produced, *batch));
  is_empty_ = refusals_.empty();
}

bool RefusedBatches::is_earliest_refused(const ProducedBatch& produced) const {
  const std::optional<BatchHeaderView> batch = idempotent_header(produced);
  if (!batch) return false;
  const std::scoped_lock lock(mutex_);
  const auto found = refusals_.find(key_of(produced, *batch));
  return found != refusals_.end() && found->second.sequence == batch->base_sequence();
}

}  // namespace baton::broker
